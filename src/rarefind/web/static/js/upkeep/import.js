// Importing a file, after a preview of what it will do, and restoring a backup.

import { activity } from "../activity.js";
import { get, post } from "../api.js";
import { go } from "../route.js";
import { session, userName } from "../session.js";
import { facts, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, lastName, number } from "../ui/format.js";
import { choosePath } from "./paths.js";

const NAMES_SHOWN = 5;
const RESTART_POLL_MS = 300;

/** What each kind is called, what it counts, and which of the fields it takes. */
const KINDS = {
  labels: ["Labels: a table, or a folder for each class", "mark", "concept column image_column"],
  metadata: ["Metadata: a table of sites or the like", "value", "image_column"],
  boxes: ["Boxes: COCO or MegaDetector", "region", ""],
  concept: ["A concept file", "concept", "concept"],
  log: ["A log of searches", "mark", "image_column"],
  vectors: ["Vectors", "vector", "ids"],
};
const FIELDS = {
  concept: "Concept's name",
  column: "Column of concepts",
  image_column: "Column of pictures",
  ids: "Path of a file of ids",
};

const some = (names) =>
  names.slice(0, NAMES_SHOWN).join(", ") +
  (names.length > NAMES_SHOWN ? ` and ${number(names.length - NAMES_SHOWN)} more` : "");

/** An import's report, as a list of facts. */
export function importFacts(report, noun) {
  const { added, unchanged, replaced, concepts, unknown, ignored_columns: ignored } = report;
  return facts([
    ["New", noun ? counted(added, noun) : number(added)],
    ["Replacing earlier ones", replaced && number(replaced)],
    ["Already there", unchanged && number(unchanged)],
    ["Concepts", some(concepts)],
    [
      "Passed over",
      unknown.length && `${counted(unknown.length, "unknown picture")}: ${some(unknown)}`,
    ],
    ["Columns not used", some(ignored)],
  ]);
}

export function openImport() {
  const fields = Object.entries(FIELDS).map(([name, label]) =>
    field(label, h("input", { name, placeholder: "Only if needed", autocomplete: "off" })),
  );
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

  async function preview(path, form, signal) {
    const wanted = {
      ...Object.fromEntries([...form].filter(([, value]) => value)),
      by: userName(),
    };
    const report = await post("/imports/preview", wanted, signal);
    const promise = h("p.muted", {}, "Nothing has been changed yet.");
    openDialog(`Import ${lastName(path)}?`, [importFacts(report, KINDS[wanted.kind][1]), promise], {
      action: "Import",
      cancel: "Back",
      async submit() {
        await post("/imports", wanted);
        await activity.poll();
        dialog.close();
        go({ page: "collection" });
      },
    });
    return false;
  }

  const dialog = choosePath("Import", {
    action: "Preview",
    withFiles: true,
    more: [field("It holds", kind), h(".pair", {}, fields)],
    submit: preview,
  });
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
