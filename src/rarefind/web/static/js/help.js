// The list of keys.

import { openDialog } from "./ui/dialog.js";
import { h } from "./ui/dom.js";

const GROUPS = {
  Marking: [
    ["Y N", "Yes or no, and on to the next"],
    ["⌫", "Clear the mark"],
    ["U", "Undo"],
    ["X", "The rest are no, and go on"],
    ["R", "Update the results"],
    ["⇧Y ⇧N", "The whole stack, when it is open"],
  ],
  Looking: [
    ["← ↑ ↓ →", "Move"],
    ["Enter", "Open or close at full size"],
    ["Z", "Zoom to boxes"],
    ["G", "Stack events"],
    ["+ −", "Picture size"],
  ],
  Searching: [
    ["/", "Search"],
    ["M", "More like this"],
    ["F", "Filters"],
    ["1–8", "Views"],
  ],
  Sorting: [
    ["1–9 A B …", "To that class"],
    ["0", "None of these"],
    ["C", "Choose one class or several"],
    ["X", "Confirm the screen"],
  ],
  Concept: [
    ["S", "Save or rename"],
    ["E", "Export"],
  ],
};

export function openHelp() {
  const row = ([keys, action]) =>
    h(
      "p",
      {},
      action,
      h(
        "span",
        {},
        keys.split(" ").map((key) => h("kbd", {}, key)),
      ),
    );
  const group = ([title, rows]) => h("section", {}, h("h3", {}, title), rows.map(row));
  openDialog("Keys", h(".keys", {}, Object.entries(GROUPS).map(group)));
}
