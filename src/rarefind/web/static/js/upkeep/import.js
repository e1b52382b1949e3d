// Importing a file, after its questions and a preview; undoing that; and restoring a backup.

import { activity } from "../activity.js";
import { get, post } from "../api.js";
import { go } from "../route.js";
import { session, userName } from "../session.js";
import { button, choice, facts, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, lastName, number } from "../ui/format.js";
import { reporting, toast } from "../ui/toast.js";
import { choosePath } from "./paths.js";

const NAMES_SHOWN = 5;
const RESTART_POLL_MS = 300;

/** What each kind is called, what it counts, and which of the fields it takes. */
const KINDS = {
  labels: ["Labels: a table, folders, keywords or a tool's file", "mark", "concept"],
  metadata: ["Metadata: a table of sites or the like", "value", ""],
  boxes: ["Boxes: from a detector or a labelling tool", "region", "min_confidence start_concepts"],
  concept: ["A concept file", "concept", "concept"],
  log: ["A log of searches", "mark", ""],
  vectors: ["Vectors", "vector", "ids"],
};

const optional = (label, name, attributes) =>
  field(
    label,
    h("input", { name, placeholder: "Only if needed", autocomplete: "off", ...attributes }),
  );

const kindFields = () => [
  optional("Concept's name", "concept"),
  optional("Path of a file of ids", "ids"),
  optional("Least confidence", "min_confidence", { type: "number", min: 0, max: 1, step: "any" }),
  choice("Start a concept for each detected name", { name: "start_concepts", value: "true" }),
];

const some = (names) =>
  names.slice(0, NAMES_SHOWN).join(", ") +
  (names.length > NAMES_SHOWN ? ` and ${number(names.length - NAMES_SHOWN)} more` : "");

const lines = (texts) =>
  texts.length && [
    texts.slice(0, NAMES_SHOWN).map((text) => h("p", {}, text)),
    texts.length > NAMES_SHOWN && h("p", {}, `and ${number(texts.length - NAMES_SHOWN)} more`),
  ];

function reportFacts(report, noun) {
  const { added, unchanged, replaced, concepts, unknown, problems, notes } = report;
  return facts([
    ["New", noun ? counted(added, noun) : number(added)],
    ["Replacing earlier ones", replaced && number(replaced)],
    ["Already there", unchanged && number(unchanged)],
    ["Concepts", some(concepts)],
    [
      "Passed over",
      unknown.length && `${counted(unknown.length, "unknown picture")}: ${some(unknown)}`,
    ],
    ["Left out", lines(problems)],
    ["Notes", lines(notes)],
    ["Columns not used", some(report.ignored_columns)],
  ]);
}

let showWayBack = () => {};

/** What an import did, with a way back for as long as it stands. */
export function importFacts(report) {
  const wayBack = h("div");
  showWayBack = reporting(async () => {
    const { undone } = (await get("/imports")).find((each) => each.number === report.number);
    const undo = () => offerUndo(report.number);
    fill(wayBack, undone ? "It was undone." : button("Undo this import", undo, { symbol: "undo" }));
  });
  if (report.number && session.is_owner) showWayBack();
  return [reportFacts(report), wayBack];
}

const unchangedYet = () => h("p.muted", {}, "Nothing has been changed yet.");

const offerUndo = reporting(async (importNumber, onundone) => {
  const undo = (preview) => post(`/imports/${importNumber}/undo`, { preview });
  const { marks, values, concepts, remains } = await undo(true);
  const summary = facts([
    ["Marks taken back", marks && number(marks)],
    ["Values taken back", values && number(values)],
    ["Concepts deleted", some(concepts)],
    ["What stays", lines(remains)],
  ]);
  openDialog("Undo this import?", [summary, unchangedYet()], {
    action: "Undo",
    async submit() {
      await undo(false);
      await activity.poll();
      showWayBack();
      onundone?.();
      toast("The import was undone.");
    },
  });
});

const openEarlierImports = reporting(async () => {
  const row = ({ number: importNumber, kind, source, time, added }) =>
    h(
      ".pair",
      {},
      h("p", {}, `${lastName(source)}: ${counted(added, KINDS[kind][1])}, ${time.slice(0, 10)}`),
      button("Undo", () => offerUndo(importNumber, () => dialog.close()), {
        symbol: "undo",
        "aria-label": `Undo ${lastName(source)}`,
      }),
    );
  const standing = (await get("/imports")).filter(({ undone }) => !undone).reverse();
  const none = h("p.muted", {}, "There is no import to undo.");
  const dialog = openDialog("Earlier imports", standing.length ? standing.map(row) : none);
});

/** `answer(options, signal)` gets the options that the chosen answers stand for. */
function ask({ text, choices, several }, answer) {
  const control = ({ value, meaning }, index) =>
    value === null
      ? field(meaning, h("input", { name: "typed", required: true, autocomplete: "off" }))
      : choice(meaning, {
          type: several ? "checkbox" : "radio",
          name: "chosen",
          value: index,
          required: !several,
        });
  const controls = choices.map(control);
  const onchange = ({ target }) =>
    controls.forEach((each, index) => {
      if (several && choices[index].option !== choices[target.value].option)
        each.control.checked = false;
    });
  const content = h("fieldset", { onchange }, h("legend", {}, text), h(".lines", {}, controls));
  return openDialog("One question", content, {
    action: "Continue",
    cancel: "Back",
    submit(form, signal) {
      const options = form.has("typed") ? { [choices[0].option]: form.get("typed") } : {};
      for (const { option, value } of form.getAll("chosen").map((index) => choices[index]))
        options[option] = several ? [...(options[option] ?? []), value] : value;
      if (!Object.keys(options).length) throw new Error("Choose at least one.");
      return answer(options, signal);
    },
  });
}

export function openImport() {
  const fields = kindFields();
  const showFields = () =>
    fields.forEach((each) => {
      each.hidden = each.control.disabled = !KINDS[kind.value][2]
        .split(" ")
        .includes(each.control.name);
    });
  const kind = h(
    "select",
    { name: "kind", onchange: showFields },
    Object.entries(KINDS).map(([value, [label]]) => h("option", { value }, label)),
  );
  showFields();

  // Each step stays open beneath the next, so that Back returns to it.
  const steps = [];
  async function preview(wanted, signal) {
    const reply = await post("/imports/preview", wanted, signal);
    const goOn = (options, next) => preview({ ...wanted, ...options }, next);
    steps.push(reply.question ? ask(reply.question, goOn) : confirm(wanted, reply));
    return false;
  }

  function confirm(wanted, report) {
    const content = [reportFacts(report, KINDS[wanted.kind][1]), unchangedYet()];
    return openDialog(`Import ${lastName(wanted.path)}?`, content, {
      action: "Import",
      cancel: "Back",
      async submit() {
        await post("/imports", wanted);
        await activity.poll();
        steps.forEach((step) => step.close());
        go({ page: "collection" });
      },
    });
  }

  const filled = (form) => Object.fromEntries([...form].filter(([, value]) => value));
  steps.push(
    choosePath("Import", {
      action: "Preview",
      withFiles: true,
      more: [field("It holds", kind), h(".pair", {}, fields)],
      extra: button("Earlier imports", openEarlierImports, { kind: "quiet" }),
      submit: (_, form, signal) => preview({ ...filled(form), by: userName() }, signal),
    }),
  );
}

export function openRestore() {
  const meaning =
    "The backup takes this collection's place, for everyone, without any marks made since. The collection as it is now is kept in a folder beside it.";
  choosePath("Restore a backup", {
    action: "Restore",
    withFiles: true,
    more: h("p", {}, meaning),
    async submit(path) {
      await post("/restore", { path });
      while ((await get("/session").catch(() => session)).run === session.run)
        await new Promise((resume) => setTimeout(resume, RESTART_POLL_MS));
      location.reload();
    },
  });
}
