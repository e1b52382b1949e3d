// Naming, renaming and deleting a concept. `done` is called after each change, and after its undo.

import { searchPath, send } from "../api.js";
import { choice } from "../ui/controls.js";
import { askForName } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { searchName } from "../ui/format.js";
import { reporting, toast } from "../ui/toast.js";

const change = (search, changes) => send("PATCH", searchPath(search.key), changes);

/** `filters` are those in force, which the concept can keep as its own. */
export function nameSearch(search, done, filters = search.filters) {
  const advice =
    "Your marks are saved either way. A name lets you and the command line find them again.";
  const differ = JSON.stringify(filters) !== JSON.stringify(search.filters);
  askForName(search.name ? "Rename the concept" : "Save as a concept", {
    label: "Name",
    value: search.name ?? search.latest_name ?? search.text?.slice(0, 200),
    more: [
      differ && choice("Keep the filters as they are now", { name: "keep", checked: !search.name }),
      !search.name && h("p.muted", {}, advice),
    ],
    async submit(name, form) {
      await change(search, { name, filters: form.has("keep") ? filters : null });
      await done();
    },
  });
}

export const deleteConcept = reporting(async (search, done) => {
  await send("DELETE", searchPath(search.key));
  toast(`Deleted ${searchName(search)}.`, { offer: ["Undo", () => restoreConcept(search, done)] });
  await done();
});

export const restoreConcept = reporting(async (search, done) => {
  try {
    await change(search, { deleted: false });
    await done();
  } catch (error) {
    if (error.status !== 409) throw error;
    nameSearch(search, done);
    toast(error.message, { isError: true });
  }
});
