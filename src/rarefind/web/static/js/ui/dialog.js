// Modal dialogs.

import { button, field, iconButton } from "./controls.js";
import { h, submitted } from "./dom.js";

export function showModal(dialog) {
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** With `submit`, it is a form that stays open, showing the error, until `submit` succeeds. */
export function openDialog(title, content, { action, submit, extra } = {}) {
  const error = h("p.error", { role: "alert" });
  const confirm = submit && h("button.button.primary", {}, action);
  const close = () => dialog.close();
  const onsubmit = submitted(async (form) => {
    confirm.disabled = true;
    try {
      await submit(new FormData(form));
      close();
    } catch (failure) {
      error.textContent = failure.message;
      confirm.disabled = false;
    }
  });
  const dialog = h(
    "dialog.sheet",
    { "aria-label": title, onpointerdown: (event) => event.target === dialog && close() },
    h(
      "form",
      { onsubmit },
      h("h2", {}, title),
      h(".content", {}, content),
      submit && h("footer", {}, error, extra, h(".spacer"), button("Cancel", close), confirm),
      iconButton("Close", close, { symbol: "no", kind: "quiet.close" }),
    ),
  );
  return showModal(dialog);
}

export function askForName(title, { label, value, more, submit }) {
  const input = h("input", {
    name: "name",
    value,
    required: true,
    maxlength: 200,
    autocomplete: "off",
  });
  const content = [field(label, input), more];
  openDialog(title, content, {
    action: "Save",
    submit: (form) => submit(form.get("name").trim(), form),
  });
  input.select();
}
