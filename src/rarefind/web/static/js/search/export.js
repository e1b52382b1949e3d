// The dialog that downloads a search's matches.

import { request, searchPath, url } from "../api.js";
import { choice } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { searchName } from "../ui/format.js";
import { outbox } from "./outbox.js";

const FORMATS = {
  csv: "CSV table",
  zip: "Zip of pictures",
  coco: "COCO boxes",
  parquet: "Parquet",
  jsonl: "JSON lines",
};
const IMAGES = { matches: "All matches", yes: "Only those marked yes" };

function oneOf(legend, name, labels) {
  const radio = ([value, label], index) =>
    choice(label, { type: "radio", name, value, checked: !index });
  return h(
    "fieldset",
    {},
    h("legend", {}, legend),
    h(".choices", {}, Object.entries(labels).map(radio)),
  );
}

/** The browser does the download, so that it streams to disk. It would hide an error, so ask first. */
async function download(address) {
  const trial = new AbortController();
  await request(address, { signal: trial.signal });
  trial.abort();
  h("a", { href: address, download: true }).click();
}

export function openExport(search, filters = search.filters) {
  const content = [
    oneOf("Format", "format", FORMATS),
    oneOf("Pictures", "images", IMAGES),
    h(
      "fieldset",
      {},
      h("legend", {}, "Options"),
      h(
        ".choices",
        {},
        choice("Add the no marks", { name: "negatives" }),
        choice("One for each event", { name: "by_event" }),
      ),
    ),
    h("p.muted", {}, "The matches are the yes marks, and the unmarked pictures above the cutoff."),
    Object.keys(filters ?? {}).length &&
      h("p", {}, "The filters in force apply to the export too."),
  ];
  const submit = async (form) => {
    await outbox.flush();
    if (filters) form.set("filters", JSON.stringify(filters));
    await download(url(searchPath(search.key, "/export"), form));
  };
  openDialog(`Export ${searchName(search)}`, content, { action: "Download", submit });
}
