// The dialog that corrects a camera's clock for a folder.

import { get, post, send } from "../api.js";
import { outbox } from "../search/outbox.js";
import { pictureUrl } from "../pictures/picture.js";
import { button, field, iconButton, oneOf } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, imageName, lastName, moment } from "../ui/format.js";
import { reporting } from "../ui/toast.js";
import { select } from "./controls.js";

const UNITS = { day: 86400, hour: 3600, minute: 60, second: 1 };
const DIRECTIONS = [
  ["1", "Later"],
  ["-1", "Earlier"],
];

function spelled(seconds) {
  let rest = Math.abs(seconds);
  const parts = Object.entries(UNITS).flatMap(([unit, length]) => {
    const count = Math.floor(rest / length);
    rest %= length;
    return count ? counted(count, unit) : [];
  });
  return seconds ? `${parts.join(" ")} ${seconds > 0 ? "later" : "earlier"}` : "as recorded";
}

/** A folder's path from the name of the outermost one around it. */
function shortName(folder, folders) {
  const root = folders.find((each) => folder.startsWith(each));
  return root ? folder.slice(root.lastIndexOf(lastName(root)), -1) : folder;
}

function shiftInputs() {
  const count = (unit) =>
    field(
      `${unit[0].toUpperCase()}${unit.slice(1)}s`,
      h("input", { name: unit, type: "number", min: 0, placeholder: 0 }),
    );
  const direction = field("Direction", select({ name: "direction" }, DIRECTIONS));
  return h(".shift", {}, Object.keys(UNITS).map(count), direction);
}

const shiftOf = (form) =>
  form.get("direction") *
  Object.entries(UNITS).reduce((sum, [unit, length]) => sum + form.get(unit) * length, 0);

/** `image` is a picture whose true time is known. `changed` is called after each change. */
export const openClocks = reporting(async ({ image, changed } = {}) => {
  const all = await get("/clocks/folders");
  const folders = image ? all.filter((each) => image.paths[0].startsWith(each)) : all;
  if (!folders.length) throw new Error("No folder of pictures has been added.");
  const named = folders.map((each) => [each, shortName(each, all)]);
  const folder = select(
    { name: "folder", required: true },
    image ? named : [["", "Choose…"], ...named],
    image && folders.at(-1),
  );
  const [list, witness, shift] = [h(".corrections"), h(".witness"), shiftInputs()];
  const taken = h("input", { name: "taken", type: "datetime-local", step: 1, required: true });
  const how = oneOf("I know", "how", {
    picture: "When a picture was taken",
    shift: "How far off it was",
  });
  let [shown, position] = [null, 0];

  /** The first and last pictures of a card often show its owner, at a time that they noted. */
  async function showPicture(start = 0) {
    const asked = { folder: folder.value, position: start };
    const found = image ?? (asked.folder && (await get("/clocks/picture", asked)));
    if (asked.folder !== folder.value) return;
    [shown, position] = [found, start];
    if (!shown) return fill(witness, folder.value && h("p.muted", {}, "No picture has a date."));
    taken.value = shown.taken;
    const step = (label, symbol, by) =>
      iconButton(
        label,
        reporting(() => showPicture(start + by)),
        { symbol, kind: "plain", repeats: true },
      );
    fill(
      witness,
      h("img", { alt: "", src: pictureUrl(shown.id) }),
      h(
        ".sections",
        {},
        h("p", {}, `${imageName(shown)} is dated ${moment(shown.taken)}.`),
        field("It was really taken at", taken),
        !image &&
          h(
            ".buttons",
            {},
            step("Previous picture", "previous", -1),
            step("Next picture", "next", 1),
          ),
      ),
    );
  }

  async function showCorrections() {
    const row = ({ folder: path, seconds, images }) => {
      const remove = reporting(() => change(post("/clocks/reset", { folder: path })));
      const name = shortName(path, all);
      return h(
        ".correction",
        {},
        h("p", {}, h("strong", {}, name), `: ${counted(images, "picture")}, ${spelled(seconds)}`),
        iconButton(`Remove the correction of ${name}`, remove, { symbol: "trash" }),
      );
    };
    const corrections = await get("/clocks");
    fill(list, corrections.length ? corrections.map(row) : h("p", {}, "No clock is corrected."));
  }

  async function change(request) {
    await request;
    // In the viewer, every picture on the page came with its date.
    if (image) return outbox.settle().then(() => location.reload());
    changed?.();
    await Promise.all([showCorrections(), showPicture(position)]);
    return false;
  }

  function submit(form) {
    if (!witness.hidden && !shown) throw new Error("No picture in this folder has a date.");
    const measure = witness.hidden
      ? { seconds: shiftOf(form) }
      : { image: shown.id, taken: form.get("taken") };
    return change(send("PUT", "/clocks", { folder: folder.value, ...measure }));
  }

  function showMeasure() {
    shift.hidden = how.querySelector(":checked").value !== "shift";
    witness.hidden = taken.disabled = !shift.hidden;
  }

  const note =
    "It holds for all pictures in the folder and for later ones, in place of any earlier " +
    "correction. No file is changed.";
  const content = [
    h(".summary", { role: "status" }, list),
    field("The camera's folder", folder),
    how,
    witness,
    shift,
    h("p.muted", {}, note),
  ];
  showMeasure();
  await Promise.all([showCorrections(), showPicture()]);
  const dialog = openDialog("Camera clocks", content, {
    action: "Correct",
    cancel: "Done",
    submit,
  });
  how.addEventListener("change", showMeasure);
  folder.addEventListener(
    "change",
    reporting(() => showPicture()),
  );
});

export const clockLink = (image) =>
  h(
    "p",
    {},
    button("Correct the clock", () => openClocks({ image }), { kind: "link" }),
  );
