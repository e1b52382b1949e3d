// Controls that the export and clock dialogs share.

import { h } from "../ui/dom.js";

/** `labels` are pairs of a value and its text. */
export const select = (attributes, labels, selected) =>
  h(
    "select",
    attributes,
    labels.map(([value, label]) => h("option", { value, selected: value === selected }, label)),
  );
