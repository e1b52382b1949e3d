// Modal dialogs.

import { button, field, iconButton } from "./controls.js";
import { h, submitted } from "./dom.js";

export function showModal(dialog) {
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * With `submit(data, signal)`, it is a form that stays open, showing any error, until that succeeds
 * and gives anything but false. The signal aborts when the dialog is closed.
 */
export function openDialog(title, content, { action, submit, extra, cancel = "Cancel" } = {}) {
  const open = new AbortController();
  const error = h("p.error", { role: "alert" });
  const confirm = submit && h("button.button.primary", {}, action);
  const close = () => dialog.close();
  const onsubmit = submitted(async (form) => {
    confirm.disabled = true;
    error.textContent = "";
    try {
      if ((await submit(new FormData(form), open.signal)) !== false) close();
    } catch (failure) {
      error.textContent = failure.message;
    }
    confirm.disabled = false;
  });
  const dialog = h(
    "dialog.sheet",
    {
      "aria-label": title,
      onclose: () => open.abort(),
      onmousedown: (event) => event.target === dialog && event.detail < 2 && close(),
    },
    h(
      "form",
      { onsubmit },
      h("h2", {}, title),
      h(".content", {}, content),
      submit && h("footer", {}, error, extra, h(".spacer"), button(cancel, close), confirm),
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
    pattern: ".*\\S.*",
    autocomplete: "off",
  });
  const content = [field(label, input), more];
  openDialog(title, content, {
    action: "Save",
    submit: (form) => submit(form.get("name").trim(), form),
  });
  input.select();
}
