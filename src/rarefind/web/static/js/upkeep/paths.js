// The dialog in which the server's owner chooses one of its folders or files.

import { get } from "../api.js";
import { button, field, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";

let lastFolder;

/** `submit(path, form, signal)` and `extra` are as in `openDialog`, and `more` is shown under the list. */
export function choosePath(title, { action, withFiles = false, more, extra, submit }) {
  const input = h("input", { name: "path", required: true, autocomplete: "off" });
  const [places, entries] = [
    h(".places"),
    h(".entries", { role: "group", "aria-label": "Contents", tabindex: -1, autofocus: true }),
  ];
  const entry =
    (symbol, choose) =>
    ({ name, path }) =>
      button(name, () => choose(path), { symbol, kind: "quiet" });
  const pick = (path) => (input.value = path);
  const open = (path) => list(pick(path));
  let latest;

  async function list(folder) {
    const own = (latest = get("/disk", folder && { folder }));
    const found = await own.catch((error) => ({ error }));
    if (own !== latest) return;
    if (found.error) return fill(entries, h("p.error", {}, found.error.message));
    const { path, parent, folders, files, pictures } = found;
    lastFolder = path;
    if (!input.value) pick(path);
    const up = iconButton("Up one folder", () => open(parent), {
      symbol: "up",
      kind: "plain",
      repeats: true,
      disabled: !parent,
    });
    fill(
      places,
      up,
      found.places.map(({ name, path }) => button(name, () => open(path))),
    );
    fill(
      entries,
      folders.map(entry("folder", open)),
      withFiles && files.map(entry("file", pick)),
      h("p.muted", {}, `${counted(pictures, "picture")} here, apart from any in folders`),
    );
    entries.scrollTop = 0;
  }

  const content = [
    h(".chooser", {}, places, entries),
    field(withFiles ? "Path" : "Folder", input),
    more,
  ];
  list(lastFolder);
  lastFolder = undefined; // In case it has gone.
  return openDialog(title, content, {
    action,
    extra,
    submit: (form, signal) => submit(form.get("path"), form, signal),
  });
}
