// One short message at a time, above everything else.

import { button } from "./controls.js";
import { h } from "./dom.js";

let shown;

function dismiss(element) {
  element?.remove();
  if (element === shown) shown = null;
}

/** `offer` is a button's label and action. The message stays while the pointer or focus is on it. */
export function toast(message, { offer, isError = false } = {}) {
  dismiss(shown);
  const offered =
    offer &&
    button(
      offer[0],
      reporting(() => (dismiss(element), offer[1]())),
    );
  const element = h(
    ".toast",
    { role: isError ? "alert" : "status" },
    h("span", {}, message),
    offered,
  );
  // Only the topmost dialog can be seen and pressed, and the message outlasts it.
  const place = () => {
    const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
    dialog?.addEventListener("close", () => shown === element && place());
    (dialog ?? document.body).append(element);
  };
  shown = element;
  place();
  const timer = setInterval(
    () => element.matches(":hover, :focus-within") || (dismiss(element), clearInterval(timer)),
    offer || isError ? 10000 : 3000,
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
