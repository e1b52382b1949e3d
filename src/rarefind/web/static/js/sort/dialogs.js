// Making a sorting, changing its classes, and choosing the classes of a picture.

import { download, get, post, searchPath, send, url } from "../api.js";
import { go, href } from "../route.js";
import { askForFolder, formatChoices, isFolder } from "../search/export.js";
import { outbox } from "../search/outbox.js";
import { session } from "../session.js";
import { button, choice, choices, field, oneOf } from "../ui/controls.js";
import { askForName, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { reporting } from "../ui/toast.js";
import { sortingPath } from "./answers.js";

const USUAL_NAME = "classes";

/** A class a line, perhaps as "name = description". A single line may hold several, with commas. */
function typedClasses(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const parts = lines.length === 1 && !text.includes("=") ? lines[0].split(/[,;]/) : lines;
  return parts
    .filter((part) => part.trim())
    .map((part) => {
      const [name, ...description] = part.split("=");
      return { name: name.trim(), description: description.join("=").trim() || null };
    });
}

const classesField = () => [
  field(
    "Classes, one a line",
    h("textarea", { name: "classes", rows: 8, required: true, autofocus: true }),
  ),
  h(
    "p.muted",
    {},
    session.reads_text && "For a name that says little, add words: “VUVU = a red fox”. ",
    "A concept of the same name becomes the class, with its marks.",
  ),
];

export function startSorting(value = USUAL_NAME) {
  const name = h("input", { name: "name", value, required: true, maxlength: 200 });
  openDialog("Sort into classes", [classesField(), field("Name of this sorting", name)], {
    action: "Sort",
    async submit(form) {
      const classes = typedClasses(form.get("classes"));
      const { key } = await post("/sortings", { name: form.get("name"), classes });
      go({ page: "sort", key });
    },
  });
}

export function openSortings(sortings) {
  const row = ({ key, name, classes }) =>
    h(
      "p",
      {},
      h("a", { href: href({ page: "sort", key }) }, name),
      h("span.muted", {}, ` ${counted(classes.length, "class", "classes")}`),
    );
  const another = () => (dialog.close(), startSorting(`${USUAL_NAME} ${sortings.length + 1}`));
  const dialog = openDialog("Sort into classes", [
    sortings.map(row),
    button("Begin another", another, { symbol: "add" }),
  ]);
}

export function addClasses({ key }, done) {
  openDialog("Add classes", classesField(), {
    action: "Add",
    async submit(form) {
      await outbox.settle();
      await post("/sortings", { name: key, classes: typedClasses(form.get("classes")) });
      await done();
    },
  });
}

/** `like` are the ids of some pictures that show it. */
export const makeClass = reporting(async (like) => {
  const sortings = await get("/sortings");
  const names = Object.fromEntries(sortings.map(({ key, name }) => [key, name]));
  askForName("Make this a class", {
    label: "Name",
    more: sortings.length > 1 && oneOf("In the sorting", "sorting", names),
    async submit(name, form) {
      const sorting = form.get("sorting") ?? sortings[0]?.key ?? USUAL_NAME;
      const description = session.reads_text ? name : null;
      const classes = [{ name, description, like }];
      go({ page: "sort", key: (await post("/sortings", { name: sorting, classes })).key });
    },
  });
});

export function changeClass(sorting, own, classes, done) {
  const others = classes.filter((each) => each.key && each.key !== own.key);
  const name = h("input", { name: "name", value: own.name, required: true, maxlength: 200 });
  const options = [{ key: "", name: "No other class" }, ...others].map((each) =>
    h("option", { value: each.key }, each.name),
  );
  const remove = reporting(async () => {
    await outbox.settle();
    await send("DELETE", sortingPath(sorting.key, `/classes/${own.key}`));
    dialog.close();
    await done("teach");
  });
  const content = [
    field("Name", name),
    field("Merge it into", h("select", { name: "into" }, options)),
    h("p.muted", {}, "A class that is taken out stays a concept, with its marks."),
  ];
  const dialog = openDialog(`Change ${own.name}`, content, {
    action: "Save",
    extra: others.length > 0 && button("Take it out", remove),
    async submit(form) {
      const into = form.get("into");
      await outbox.settle();
      if (into) await post(sortingPath(sorting.key, "/merge"), { classes: [own.key], into });
      else await send("PATCH", searchPath(own.key), { name: form.get("name") });
      await done(into || own.key);
    },
  });
}

/** Typing narrows the list, and Enter then takes its first class unless some are ticked. */
export function chooseClasses(classes, chosen) {
  const boxes = classes.map(({ key, name }) => choice(name, { name: "class", value: key }));
  const oninput = ({ target }) => {
    for (const box of boxes)
      box.hidden = !box.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  };
  const typed = h("input", { oninput, autofocus: true, autocomplete: "off" });
  const none = () => (dialog.close(), chosen([]));
  const dialog = openDialog("What is it?", [field("Find", typed), choices("One or more", boxes)], {
    action: "Name it",
    extra: button("None of these", none),
    submit(form) {
      const first = typed.value.trim() && boxes.find((box) => !box.hidden)?.control.value;
      const keys = form.has("class") ? form.getAll("class") : [first];
      if (!keys[0]) throw new Error("Tick at least one class.");
      dialog.close();
      chosen(keys);
    },
  });
}

export function exportSorting({ key, name }, filters) {
  const which = { all: "Every picture, with its class", unsorted: "Only the unsorted" };
  const formats = formatChoices(["csv", "xlsx", "zip", "parquet", "copies", "links"]);
  const dialog = openDialog(`Export ${name}`, [oneOf("Pictures", "which", which), formats], {
    action: "Export",
    async submit(form, signal) {
      await outbox.settle();
      const [format, unsorted] = [form.get("format"), form.get("which") === "unsorted"];
      const { plan, count } = await post(sortingPath(key, "/export"), {
        format,
        unsorted,
        filters,
      });
      if (!count) throw new Error("There is nothing to export.");
      if (isFolder(format)) return (askForFolder(plan, () => dialog.close()), false);
      await download(url(`/exports/${plan}`), signal);
    },
  });
}
