// The dialog that exports a search, or all concepts. It says first what the file will hold.

import { download, post, searchPath, url } from "../api.js";
import { session } from "../session.js";
import { button, choice, choices, field, oneOf } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, number, searchName } from "../ui/format.js";
import { reporting, toast } from "../ui/toast.js";
import { choosePath } from "../upkeep/paths.js";
import { outbox } from "./outbox.js";

const FILES = {
  csv: "CSV table",
  zip: "Zip of pictures",
  coco: "COCO boxes",
  parquet: "Parquet",
  tsv: "TSV table",
  jsonl: "JSON lines",
};
const FOLDERS = {
  copies: "Copies in a folder",
  links: "Links in a folder",
  xmp: "digiKam keywords",
  "xmp-short": "Lightroom keywords",
};

const total = ({ yes, no, unmarked, skipped }) => yes + no + unmarked - skipped;

function described(contents, { by_event: byEvent, search }) {
  const { yes, no, unmarked, other_matches: others, skipped, first_skipped: first } = contents;
  const noun = byEvent ? "event" : search ? "picture" : "tag";
  const kinds = Object.entries({ "marked yes": yes, unmarked, "marked no": no })
    .filter(([, count]) => count)
    .map(([kind, count]) => `${number(count)} ${kind}`);
  return [
    kinds.length
      ? h("p", {}, h("strong", {}, counted(yes + no + unmarked, noun)), `: ${kinds.join(", ")}.`)
      : h("p.error", {}, "This export would be empty."),
    others &&
      h("p.muted", {}, `The model would add ${number(others)} more that nobody has checked.`),
    skipped && h("p.error", {}, `${number(skipped)} will be left out, such as ${first}.`),
  ];
}

function askForFolder(plan, done) {
  choosePath("Export to a folder", {
    action: "Export here",
    more: h("p.muted", {}, "To make a new folder, add its name to the path. No file is replaced."),
    async submit(folder) {
      const { count, skipped } = await post(`/exports/${plan}/folder`, { folder });
      done();
      const missing = skipped.length ? ` ${number(skipped.length)} were left out.` : "";
      toast(`Exported ${counted(count, "file")} to ${folder}.${missing}`);
    },
  });
}

const saveConceptFile = reporting(async ({ key }) => {
  await outbox.settle();
  await download(url(searchPath(key, "/file")));
});

/** `search` is null for all concepts. `shown` are the unmarked ids that Matches has on the page. */
export function openExport(search, { filters, shown = [] } = {}) {
  const summary = h(".summary", { role: "status" });
  const images = {
    shown: shown.length && "The matches as shown",
    yes: "Only those marked yes",
    matches: "All matches, checked or not",
    top: "The best, by number",
    no: "Only those marked no",
  };
  const top = field("How many", h("input", { name: "top", type: "number", min: 1, value: 100 }));
  const content = [
    oneOf("Pictures", "images", images),
    top,
    summary,
    oneOf("Format", "format", { ...FILES, ...(session.is_owner && FOLDERS) }),
    choices(
      "Options",
      choice("Add the no marks", { name: "negatives" }),
      choice("One for each event", { name: "by_event" }),
    ),
    Object.keys(filters ?? search?.filters ?? {}).length &&
      h("p", {}, "The filters in force apply to the export too."),
    search &&
      h(
        "p.muted",
        {},
        button("Concept file", () => saveConceptFile(search), { kind: "link" }),
        ": to apply it to another collection.",
      ),
  ];

  async function plan(form) {
    const chosen = form.get("images");
    const wanted = {
      search: search?.key,
      filters,
      format: form.get("format"),
      marked: { yes: true, no: false }[chosen],
      top: chosen === "top" ? Number(form.get("top")) : null,
      unmarked: chosen === "shown" ? shown : null,
      negatives: form.has("negatives"),
      by_event: form.has("by_event"),
    };
    await outbox.settle();
    return { wanted, ...(await post("/exports", wanted)) };
  }

  let planning;
  async function showPlan() {
    const form = new FormData(dialog.querySelector("form"));
    top.hidden = form.get("images") !== "top";
    dialog.querySelector("footer .primary").textContent =
      form.get("format") in FOLDERS ? "Choose the folder" : "Download";
    fill(summary, h("p.muted", {}, "Waiting for the server to count them…"));
    const own = (planning = plan(form));
    const lines = await own.then(
      ({ contents, wanted }) => described(contents, wanted),
      (error) => h("p.error", {}, error.message),
    );
    if (own === planning) fill(summary, lines);
  }

  async function submit(form, signal) {
    const { plan, contents, wanted } = await planning.catch(() => (showPlan(), planning));
    signal.throwIfAborted();
    if (total(contents) <= 0) throw new Error("There is nothing to export.");
    if (wanted.format in FOLDERS) return (askForFolder(plan, () => dialog.close()), false);
    await download(url(`/exports/${plan}`), signal);
  }

  const dialog = openDialog(`Export ${search ? searchName(search) : "all concepts"}`, content, {
    action: "Download",
    submit,
  });
  dialog.addEventListener("change", showPlan);
  showPlan();
}
