// Exporting every picture but those that may show some concepts.

import { get } from "../api.js";
import { choice, choices, field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, number, searchName } from "../ui/format.js";
import { select } from "./controls.js";
import { emptyNote, RARER_TABLES } from "./matches.js";

const DOUBTS = [
  ["0.005", "1 in 200: the most careful"],
  ["0.02", "1 in 50"],
  ["0.1", "1 in 10: keeps more"],
];

function leftOut({ concept, matches, doubtful, related, remaining: { estimate, low, high } }) {
  const reasons = `${number(matches)} matching, ${number(doubtful)} doubtful and ${number(related)} of the same events or files`;
  const about = estimate < 0.5 ? "Probably none" : `About ${number(estimate)}`;
  const range = high ? ` (90% sure: ${number(low)} to ${number(high)})` : "";
  return [
    h("p", {}, `Left out for ${concept}: ${reasons}.`),
    h(estimate < 0.5 ? "p" : "p.error", {}, `${about} of those exported show it${range}.`),
  ];
}

const described = ({ count, left_out: concepts }) => [
  count ? h("p", {}, h("strong", {}, counted(count, "picture")), ".") : emptyNote(),
  concepts.length ? concepts.map(leftOut) : h("p.error", {}, "Nothing is left out yet."),
];

export async function allBut({ search, filters }) {
  const named = (await get("/searches")).filter(({ name, key }) => name && key !== search?.key);
  const box = (each) =>
    choice(searchName(each), { name: "but", value: each.key, checked: each === search });
  return {
    path: "/exports/all",
    formats: ["zip", "copies", "links", "csv", "xlsx", ...RARER_TABLES],
    above: [
      choices("Leave out", search && box(search), named.map(box)),
      field("From a chance of", select({ name: "doubt" }, DOUBTS, "0.02")),
    ],
    below: h(
      "p.muted",
      {},
      "The pictures keep their folders. More marks make the estimate surer and bring back " +
        "doubtful pictures. Look through the export before you publish it.",
    ),
    request: (form) => ({
      concepts: form.getAll("but"),
      doubt: Number(form.get("doubt")),
      filters: filters ?? search?.filters,
    }),
    described,
  };
}
