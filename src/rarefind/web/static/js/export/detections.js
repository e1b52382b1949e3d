// Exporting a row for each independent record of a concept at a station.

import { get } from "../api.js";
import { button, field, oneOf } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { openClocks } from "./clocks.js";
import { select } from "./controls.js";
import { chosen, emptyNote, RARER_TABLES } from "./matches.js";
import { openSurvey } from "./survey.js";

const STATIONS_SHOWN = 6;
const LEVELS = [
  [1, "First folder down"],
  [2, "Second folder down"],
  [3, "Third folder down"],
  [0, "The added folder itself"],
];

function stationChoice(columns) {
  const rules = [...LEVELS, ...columns.map((name) => [name, `Column: ${name}`])];
  const labels = rules.map(([rule, label]) => [JSON.stringify(rule), label]);
  const column = columns.find((name) => name.toLowerCase() === "station");
  return field("A station is", select({ name: "station" }, labels, JSON.stringify(column)));
}

function described({ count, stations, unchecked, undated }) {
  if (!count) return emptyNote();
  const more = stations.length > STATIONS_SHOWN ? ", …" : ".";
  const names = stations.slice(0, STATIONS_SHOWN).join(", ") + more;
  return [
    h(
      "p",
      {},
      h("strong", {}, counted(count, "detection")),
      stations.length ? ` at ${counted(stations.length, "station")}: ${names}` : ".",
    ),
    unchecked && h("p.muted", {}, `Nobody has checked ${number(unchecked)} of them.`),
    undated &&
      h(
        "p.error",
        {},
        `${number(undated)} have no date, so the gap cannot tell whether they are independent.`,
      ),
  ];
}

export async function detections(subject, planAgain) {
  const { columns } = await get("/choices");
  const gap = h("input", { name: "gap", type: "number", min: 0, step: "any", value: 30 });
  gap.required = true;
  const undated = oneOf("Pictures without a date", "undated", {
    event: "A row for each event",
    folder: "A row for each folder",
  });
  undated.hidden = true;
  return {
    path: "/exports/detections",
    formats: ["csv", "xlsx", "camtrapr", "camtrap-dp", ...RARER_TABLES],
    above: [
      oneOf("Pictures", "images", {
        shown: subject.shown.length && "The matches as shown",
        matches: "All matches, checked or not",
        yes: "Only those marked yes",
      }),
      h(".pair", {}, field("Gap, in minutes", gap), stationChoice(Object.keys(columns))),
    ],
    below: [
      undated,
      h(
        "p.muted",
        {},
        "A new detection starts after a pause longer than the gap. Was a camera's time wrong? ",
        button("Camera clocks", () => openClocks({ changed: planAgain }), { kind: "link" }),
      ),
    ],
    request: (form) => ({
      ...chosen(subject, form),
      gap: Number(form.get("gap")),
      station: JSON.parse(form.get("station")),
      undated: form.get("undated"),
    }),
    described(reply) {
      undated.hidden = !reply.undated;
      return described(reply);
    },
    // Its detections are those of camtrapR's table, which needs no answers to be counted.
    more: { "camtrap-dp": { plannedAs: "camtrapr", action: "Next", open: openSurvey } },
  };
}
