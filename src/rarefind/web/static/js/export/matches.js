// Exporting the pictures of a search or of concepts.

import { download, searchPath, url } from "../api.js";
import { outbox } from "../search/outbox.js";
import { button, choice, choices, field, oneOf } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { reporting } from "../ui/toast.js";

export const RARER_TABLES = ["parquet", "tsv", "jsonl"];

/** The part of a request that says which pictures, from the control named "images". */
export const chosen = ({ search, concepts, filters, shown }, form) => ({
  search: search?.key,
  concepts,
  filters,
  marked: { yes: true, no: false }[form.get("images")],
  unmarked: form.get("images") === "shown" ? shown : null,
});

export const emptyNote = () => h("p.error", {}, "This export would be empty.");

function described({ yes, no, unmarked, other_matches: others }, { by_event: byEvent, search }) {
  const noun = byEvent ? "event" : search ? "picture" : "tag";
  const kinds = Object.entries({ "marked yes": yes, unmarked, "marked no": no })
    .filter(([, count]) => count)
    .map(([kind, count]) => `${number(count)} ${kind}`);
  return [
    kinds.length
      ? h("p", {}, h("strong", {}, counted(yes + no + unmarked, noun)), `: ${kinds.join(", ")}.`)
      : emptyNote(),
    others &&
      h("p.muted", {}, `The model would add ${number(others)} more that nobody has checked.`),
    byEvent &&
      h("p", {}, "An event is one burst, and a visit often has several. Detections counts visits."),
  ];
}

const saveConceptFile = reporting(async ({ key }) => {
  await outbox.settle();
  await download(url(searchPath(key, "/file")));
});

export function matches(subject) {
  const { search, shown } = subject;
  const top = field("How many", h("input", { name: "top", type: "number", min: 1, value: 100 }));
  return {
    path: "/exports",
    formats: ["csv", "xlsx", "zip", "coco", ...RARER_TABLES, "copies", "links", "xmp", "xmp-short"],
    above: [
      oneOf("Pictures", "images", {
        shown: shown.length && "The matches as shown",
        yes: "Only those marked yes",
        matches: "All matches, checked or not",
        top: "The best, by number",
        no: "Only those marked no",
      }),
      top,
    ],
    below: [
      choices(
        "Options",
        choice("Add the no marks", { name: "negatives" }),
        choice("One for each event", { name: "by_event" }),
      ),
      search &&
        h(
          "p.muted",
          {},
          button("Concept file", () => saveConceptFile(search), { kind: "link" }),
          ": to apply it to another collection.",
        ),
    ],
    request(form) {
      top.hidden = form.get("images") !== "top";
      return {
        ...chosen(subject, form),
        top: top.hidden ? null : Number(form.get("top")),
        negatives: form.has("negatives"),
        by_event: form.has("by_event"),
      };
    },
    described,
  };
}
