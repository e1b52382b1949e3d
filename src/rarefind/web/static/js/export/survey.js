// The dialog that asks for what a Camtrap DP package needs and only the survey's owner knows.

import { download, post, url } from "../api.js";
import { prefer, preference, session } from "../session.js";
import { choice, choices, field, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { select } from "./controls.js";

const REMEMBERED = `survey ${session.collection}`;
const UNANSWERED = ["", "Choose…"];
const DESIGNS = [
  ["simpleRandom", "At random"],
  ["systematicRandom", "At random, on a regular grid"],
  ["clusteredRandom", "At random, in clusters"],
  ["experimental", "For an experiment"],
  ["targeted", "To catch certain species"],
  ["opportunistic", "As opportunity offered"],
];
const INDIVIDUALS = [
  ["false", "No"],
  ["true", "Yes"],
];
const CAPTURES = { activityDetection: "Movement", timeLapse: "Time-lapse" };
const COLUMNS = { latitude: "Latitude", longitude: "Longitude", start: "Start", end: "End" };

const text = (name, value, more) =>
  h("input", { name, value, required: true, autocomplete: "off", ...more });

/** Cells copied from a spreadsheet fill the grid, rightwards and down from where they are pasted. */
function pasteCells(event) {
  const lines = event.clipboardData.getData("text").trimEnd().split(/\r?\n/);
  if (lines.length === 1 && !lines[0].includes("\t")) return;
  event.preventDefault();
  const grid = [...event.currentTarget.rows].map((row) => [...row.querySelectorAll("input")]);
  const top = grid.findIndex((inputs) => inputs.includes(event.target));
  const left = grid[top].indexOf(event.target);
  for (const [down, line] of lines.entries())
    for (const [across, cell] of line.split("\t").entries()) {
      const input = grid[top + down]?.[left + across];
      if (input) input.value = cell.trim();
    }
}

function deploymentRow(span, given = {}, isExtra = false) {
  const cell = ([name, label]) =>
    h(
      "td",
      {},
      text(name, given[name], {
        "aria-label": `${label} of ${span.station}`,
        required: name.endsWith("itude"),
      }),
    );
  const control = isExtra
    ? iconButton(`Remove this deployment of ${span.station}`, () => row.remove(), { symbol: "no" })
    : iconButton(
        `Add a deployment of ${span.station}`,
        () => row.after(deploymentRow(span, {}, true)),
        { symbol: "add" },
      );
  const pictured = `${span.first.slice(0, 10)} to ${span.last.slice(0, 10)}`;
  const row = h(
    "tr",
    { "data-station": span.station },
    h("th", { scope: "row" }, span.station, h("small.muted", {}, pictured)),
    Object.entries(COLUMNS).map(cell),
    h("td", {}, control),
  );
  return row;
}

function deploymentRows(stations, earlier) {
  const rowsOf = (span) => {
    const own = earlier.filter(({ station }) => station === span.station);
    return own.length
      ? own.map((given, index) => deploymentRow(span, given, index > 0))
      : deploymentRow(span);
  };
  return h("tbody", { onpaste: pasteCells }, stations.map(rowsOf));
}

function answers(form, rows, concepts) {
  const deployment = (row) => ({
    station: row.dataset.station,
    ...Object.fromEntries(
      [...row.querySelectorAll("input")].map(({ name, value }) => [
        name,
        name.endsWith("itude") ? value.replace(",", ".") : value,
      ]),
    ),
  });
  const plain = ["title", "contact", "sampling_design", "individual_animals", "time_zone"];
  return {
    ...Object.fromEntries(plain.map((name) => [name, form.get(name)])),
    capture_method: form.getAll("capture_method"),
    dates_from_pictures: form.has("dates_from_pictures"),
    deployments: [...rows.rows].map(deployment),
    species: Object.fromEntries(form.getAll("species").map((name, at) => [concepts[at], name])),
  };
}

/** `wanted` is a request for detections. This browser keeps the answers for the next time. */
export async function openSurvey(wanted, done) {
  const { stations, concepts } = await post("/exports/survey-questions", wanted);
  const earlier = preference(REMEMBERED) ?? {};
  const rows = deploymentRows(stations, earlier.deployments ?? []);
  const current = () => answers(new FormData(dialog.querySelector("form")), rows, concepts);
  const asked = (label, name, more) => field(label, text(name, earlier[name], more));
  const picked = (label, name, labels) =>
    field(label, select({ name, required: true }, [UNANSWERED, ...labels], earlier[name]));
  const headings = ["Station and its pictures", ...Object.values(COLUMNS)];
  const content = [
    h(
      ".questions",
      {},
      asked("Project title", "title"),
      asked("Contact: a person or organisation", "contact"),
      picked("How were the cameras placed?", "sampling_design", DESIGNS),
      picked("Can you tell individuals apart?", "individual_animals", INDIVIDUALS),
      asked("Time zone of the cameras' clocks", "time_zone", { placeholder: "Such as +01:00" }),
      choices(
        "What set the cameras off?",
        Object.entries(CAPTURES).map(([value, label]) =>
          choice(label, {
            name: "capture_method",
            value,
            checked: earlier.capture_method?.includes(value),
          }),
        ),
      ),
    ),
    h("h3", {}, "Scientific names"),
    h("p.muted", {}, "For what is no animal, write human, vehicle, blank or unknown."),
    h(
      ".questions",
      {},
      concepts.map((concept) => field(concept, text("species", earlier.species?.[concept]))),
    ),
    h("h3", {}, "Deployments"),
    h(
      "p.muted",
      {},
      "Degrees such as 51.496, and dates such as 2024-05-01 or 2024-05-01 14:30. " +
        "You can paste a block of cells from a spreadsheet.",
    ),
    h(
      ".deployments",
      {},
      h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            headings.map((each) => h("th", {}, each)),
          ),
        ),
        rows,
      ),
    ),
    choice("Where a date is empty, take that of the station's first or last picture", {
      name: "dates_from_pictures",
      checked: earlier.dates_from_pictures,
    }),
  ];

  async function submit(_, signal) {
    const request = { ...wanted, format: "camtrap-dp", survey: current() };
    const { plan } = await post("/exports/detections", request, signal);
    await download(url(`/exports/${plan}`), signal);
    done();
  }

  /** Answers about stations and concepts that this export lacks are kept too. */
  function remember() {
    const now = current();
    const isAsked = ({ station }) => stations.some((span) => span.station === station);
    now.deployments.push(...(earlier.deployments ?? []).filter((each) => !isAsked(each)));
    prefer(REMEMBERED, { ...now, species: { ...earlier.species, ...now.species } });
  }

  const dialog = openDialog("About the survey", content, { action: "Download", submit });
  for (const event of ["change", "close"]) dialog.addEventListener(event, remember);
}
