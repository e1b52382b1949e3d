// The dialog that chooses filters, and the chips that show those in force.

import { get, post, searchPath } from "../api.js";
import { currentRoute, go } from "../route.js";
import { button, choice, choices, field, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, lastName, searchName } from "../ui/format.js";
import { reporting } from "../ui/toast.js";

const day = (time) => time?.slice(0, 10);

const isSet = (value) => (typeof value === "object" && value ? Object.keys(value).length : value);
const withoutEmpty = (object) =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => isSet(value)));

const apply = (filters) => go({ ...currentRoute(), filters: withoutEmpty(filters) });

export function filterChips(filters) {
  const chip = (label, value, rest) =>
    h(
      "span.chip",
      {},
      h("span.muted", {}, label),
      h("span.value", {}, value),
      iconButton(`Remove the filter ${label}`, () => apply({ ...filters, ...rest }), {
        symbol: "no",
      }),
    );
  const conceptName = (key) => {
    const name = h("span", {}, "a concept");
    reporting(async () => fill(name, searchName(await get(searchPath(key)))))();
    return name;
  };
  const {
    folder,
    taken_from: from,
    taken_to: to,
    camera,
    where = {},
    without,
    without_concepts: others = [],
  } = filters;
  return [
    folder && chip("Folder", lastName(folder), { folder: null }),
    from && chip("From", day(from), { taken_from: null }),
    to && chip("Until", day(to), { taken_to: null }),
    camera && chip("Camera", camera, { camera: null }),
    Object.entries(where).map(([column, values]) =>
      chip(column, values.join(", "), { where: withoutEmpty({ ...where, [column]: null }) }),
    ),
    without && chip("Without", counted(without.length, "id"), { without: null }),
    others.map((key) =>
      chip("Not", conceptName(key), { without_concepts: others.filter((other) => other !== key) }),
    ),
  ];
}

const options = (none, values, chosen, label = String) => [
  h("option", { value: "" }, none),
  values.map((value) => h("option", { value, selected: value === chosen }, label(value))),
];

/** One list for each level of folders. Choosing in one opens the next. */
async function folderLevels(within, chosen, onchoose) {
  const folders = await get("/folders", within && { within });
  if (!folders.length) return null;
  const deeper = h(".levels");
  const descend = async (folder, goal) =>
    fill(deeper, folder && (await folderLevels(folder, goal, onchoose)));
  const onchange = reporting(({ target }) => {
    const folder = folders[target.selectedIndex - 1];
    onchoose(folder ?? within);
    return descend(folder, null);
  });
  const onPath = folders.find((folder) => chosen?.startsWith(folder));
  await descend(onPath, chosen);
  const [label, none] = within
    ? [`Folder in ${lastName(within)}`, "All of it"]
    : ["Folder", "All folders"];
  return [
    h("select", { "aria-label": label, onchange }, options(none, folders, onPath, lastName)),
    deeper,
  ];
}

function columnChoices(column, values, chosen = []) {
  const listed = [...new Set([...values, ...chosen])];
  const name = `where ${column}`;
  return h(
    "details",
    { open: chosen.length > 0 || listed.length <= 12 },
    h("summary", {}, column),
    h(
      ".choices",
      {},
      listed.map((value) => choice(value, { name, value, checked: chosen.includes(value) })),
    ),
    listed.length > 12 &&
      h("input", { name, "aria-label": `Another ${column}`, placeholder: "Or type a value" }),
  );
}

/** `ownKey` is that of the open search, which cannot leave out its own matches. */
export const openFilters = reporting(async (filters, ownKey) => {
  let { folder } = filters;
  const [{ cameras, columns }, searches, folders] = await Promise.all([
    get("/choices"),
    get("/searches"),
    folderLevels(null, folder, (chosen) => (folder = chosen)),
  ]);
  const [where, others] = [
    new Map(Object.entries(filters.where ?? {})),
    filters.without_concepts ?? [],
  ];
  const concepts = searches.filter(({ name, key }) => name && key !== ownKey);
  const date = (label, name) =>
    field(label, h("input", { type: "date", name, value: day(filters[name]) }));
  const ids = h(
    "textarea",
    { name: "without", rows: 2, placeholder: "One id a line" },
    filters.without?.join("\n"),
  );
  const content = [
    folders && h("fieldset", {}, h("legend", {}, "Folder"), h(".levels", {}, folders)),
    h(".pair", {}, date("Taken from", "taken_from"), date("Taken until", "taken_to")),
    cameras.length &&
      field(
        "Camera",
        h("select", { name: "camera" }, options("Any camera", cameras, filters.camera)),
      ),
    Object.entries(columns).map(([column, values]) =>
      columnChoices(column, values, where.get(column)),
    ),
    concepts.length &&
      choices(
        "Leave out the matches of",
        concepts.map(({ name, key }) =>
          choice(name, { name: "not", value: key, checked: others.includes(key) }),
        ),
      ),
    field("Leave out these ids", ids),
  ];
  const submit = async (form) => {
    // A concept's own filter may hold a time of day, which the field cannot show.
    const time = (name) => (form.get(name) === day(filters[name]) ? filters[name] : form.get(name));
    const values = (column) => [column, form.getAll(`where ${column}`).filter(Boolean)];
    const chosen = withoutEmpty({
      folder,
      taken_from: time("taken_from"),
      taken_to: time("taken_to"),
      camera: form.get("camera"),
      where: withoutEmpty(Object.fromEntries(Object.keys(columns).map(values))),
      without: form
        .get("without")
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
      without_concepts: form.getAll("not"),
    });
    // So that a fault shows here.
    await post(ownKey ? searchPath(ownKey, "/results") : "/images/browse", {
      count: 0,
      filters: chosen,
    });
    apply(chosen);
  };
  const extra = button("Clear all", () => (apply({}), dialog.close()), { kind: "quiet" });
  const dialog = openDialog("Filters", content, { action: "Apply", submit, extra });
});
