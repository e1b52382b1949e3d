// The dialog that exports a search or concepts. It says first what the file will hold.

import { download, post, url } from "../api.js";
import { allBut } from "../export/all-but.js";
import { detections } from "../export/detections.js";
import { matches } from "../export/matches.js";
import { session } from "../session.js";
import { oneOf } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, number, searchName } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { choosePath } from "../upkeep/paths.js";
import { outbox } from "./outbox.js";

/**
 * Each takes the subject and a function that plans again, and gives (or promises): `above` and
 * `below`, its controls; `formats`; `path` and `request(form)`, which plan it; `described(reply,
 * request)`; and perhaps `more`, for each format that asks more before its download.
 */
const KINDS = { matches, detections, allBut };
const KIND_NAMES = { matches: "Matches", detections: "Detections", allBut: "Everything but…" };
const FORMATS = {
  csv: "CSV table",
  xlsx: "Excel",
  zip: "Zip of pictures",
  coco: "COCO boxes",
  camtrapr: "camtrapR",
  "camtrap-dp": "Camtrap DP",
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

export const isFolder = (format) => format in FOLDERS;

export function askForFolder(plan, done) {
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

export function formatChoices(formats) {
  const names = { ...FORMATS, ...(session.is_owner && FOLDERS) };
  return oneOf("Format", "format", Object.fromEntries(formats.map((each) => [each, names[each]])));
}

function open(title, subject, firstKind = "matches") {
  const [summary, body] = [h(".summary", { role: "status" }), h(".sections")];
  const kinds = oneOf("What", "kind", KIND_NAMES);
  kinds.querySelector(`[value=${firstKind}]`).checked = true;
  const form = () => new FormData(dialog.querySelector("form"));
  let shown, planning;

  async function shownKind() {
    const name = form().get("kind");
    if (shown?.name === name) return shown;
    const kind = await KINDS[name](subject, showPlan);
    if (form().get("kind") !== name || shown?.name === name) return shownKind();
    fill(body, kind.above, summary, formatChoices(kind.formats), kind.below);
    return (shown = { name, ...kind });
  }

  async function plan() {
    const kind = await shownKind();
    const format = form().get("format");
    const more = kind.more?.[format];
    const wanted = { ...kind.request(form()), format: more?.plannedAs ?? format };
    dialog.querySelector("footer .primary").textContent =
      more?.action ?? (isFolder(format) ? "Choose the folder" : "Download");
    await outbox.settle();
    return { kind, more, wanted, reply: await post(kind.path, wanted) };
  }

  async function showPlan() {
    fill(summary, h("p.muted", {}, "Waiting for the server to count them…"));
    const own = (planning = plan());
    const lines = await own.then(
      ({ kind, wanted, reply }) => [
        kind.described(reply, wanted),
        reply.skipped &&
          h(
            "p.error",
            {},
            `${number(reply.skipped)} will be left out, such as ${reply.first_skipped}.`,
          ),
      ],
      (error) => h("p.error", {}, error.message),
    );
    if (own === planning) fill(summary, lines);
  }

  async function submit(_, signal) {
    const { more, wanted, reply } = await planning.catch(() => (showPlan(), planning));
    const done = () => dialog.close();
    signal.throwIfAborted();
    if (!reply.count) throw new Error("There is nothing to export.");
    if (more) return (await more.open(wanted, done), false);
    if (isFolder(wanted.format)) return (askForFolder(reply.plan, done), false);
    await download(url(`/exports/${reply.plan}`), signal);
  }

  const isFiltered = Object.keys(subject.filters ?? subject.search?.filters ?? {}).length;
  const note = isFiltered && h("p", {}, "The filters in force apply to the export too.");
  const dialog = openDialog(title, [kinds, fill(body, summary), note], {
    action: "Download",
    submit,
  });
  dialog.addEventListener("change", showPlan);
  showPlan();
}

/**
 * `search` is null for all concepts. `shown` are the unmarked ids that Matches has on the page.
 * `kind` is the one of KINDS to begin with.
 */
export const openExport = (search, { filters, shown = [], kind } = {}) =>
  open(`Export ${search ? searchName(search) : "all concepts"}`, { search, filters, shown }, kind);

/** The same for the concepts with these keys, under a `name` such as that of their sorting. */
export const openConceptsExport = (concepts, { name, filters, kind } = {}) =>
  open(
    `Export ${name ?? counted(concepts.length, "concept")}`,
    { concepts, filters, shown: [] },
    kind,
  );
