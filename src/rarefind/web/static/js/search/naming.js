// Naming, renaming and deleting a concept. `done` is called after each change, and after its undo.

import { searchPath, send } from "../api.js";
import { askForName } from "../ui/dialog.js";
import { reporting, toast } from "../ui/toast.js";

const setName = (search, name) => send("PATCH", searchPath(search.key), { name });

export function nameSearch(search, done) {
  askForName(search.name ? "Rename the concept" : "Save as a concept", {
    label: "Name",
    value: search.name ?? search.text?.slice(0, 200),
    hint:
      !search.name &&
      "Your marks are saved either way. A name lets you and the command line find them again.",
    submit: async (name) => (await setName(search, name), done()),
  });
}

export const deleteConcept = reporting(async (search, done) => {
  await send("DELETE", searchPath(search.key));
  toast(`Deleted ${search.name}.`, {
    undo: async () => (await setName(search, search.name), done()),
  });
  await done();
});
