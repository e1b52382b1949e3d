// The search box: type a text, or drop, paste or upload pictures.

import { session } from "../session.js";
import { iconButton, spinner } from "../ui/controls.js";
import { h, submitted } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { startSearch } from "./start.js";

const input = h("input", {
  type: "search",
  "aria-label": "Search",
  placeholder: session.reads_text
    ? "Describe it, or drop a picture"
    : "Drop or paste an example picture",
  readonly: !session.reads_text,
  autocomplete: "off",
  enterkeyhint: "search",
  maxlength: 10000,
  onkeydown: (event) => event.key === "Escape" && (event.preventDefault(), input.blur()),
});

const picker = h("input", {
  type: "file",
  accept: "image/*,.heic,.heif,.avif,.tif,.tiff",
  multiple: true,
  hidden: true,
  onchange: () => (searchFiles(picker.files), (picker.value = "")),
});

/** A text that has just been typed goes with the pictures; that of the last search does not. */
function searchFiles(files) {
  const text = input.value === input.defaultValue ? null : input.value;
  if (files.length) submit({ text, files: [...files] });
}

/** From here on, keys are for the results. */
function submit(query) {
  input.blur();
  startSearch(query);
}

export const choosePictures = () => picker.click();

export const focusSearchBox = () => (input.focus(), input.select());

export const isTyping = () => document.activeElement === input;

export function showQuery(text) {
  if (!isTyping()) input.value = input.defaultValue = text ?? "";
}

export const searchBox = h(
  "form.search-box",
  {
    role: "search",
    onsubmit: submitted(() => input.value.trim() && submit({ text: input.value })),
  },
  icon("search"),
  spinner("Searching"),
  input,
  picker,
  iconButton("Search by picture", choosePictures, { symbol: "picture" }),
);

document.addEventListener("paste", ({ clipboardData, target }) => {
  if (!target.closest?.("dialog.sheet")) searchFiles(clipboardData.files);
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});

document.addEventListener("dragleave", ({ relatedTarget }) => {
  if (!relatedTarget) document.body.classList.remove("dropping");
});

document.addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  if (event.dataTransfer.files.length) searchFiles(event.dataTransfer.files);
  else toast("That is a link or a text. Copy the picture itself and paste it, or save it first.");
});
