// One short message at a time, above everything else.

import { button } from "./controls.js";
import { h } from "./dom.js";

let shown;

/** `undo` adds a button. The message stays for as long as the pointer or focus is on it. */
export function toast(message, { undo, isError = false } = {}) {
  shown?.remove();
  const undoButton =
    undo &&
    button(
      "Undo",
      reporting(() => (element.remove(), undo())),
    );
  const element = h(
    ".toast",
    { role: isError ? "alert" : "status" },
    h("span", {}, message),
    undoButton,
  );
  (document.querySelector("dialog[open]") ?? document.body).append((shown = element));
  const timer = setInterval(
    () => element.matches(":hover, :focus-within") || (element.remove(), clearInterval(timer)),
    undo || isError ? 10000 : 3000,
  );
}

/** The same action, but with any failure shown to the user. */
export const reporting =
  (action) =>
  async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, { isError: true });
    }
  };
