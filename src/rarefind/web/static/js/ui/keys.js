// Keyboard shortcuts.

/** Such as "y", "Shift+y", "Ctrl+z" or "ArrowLeft". Command counts as Ctrl. */
function nameOf(event) {
  // On a keyboard without Latin letters, a key goes by its place.
  const placed = /^[^\0-\u024f]$/.test(event.key) && /^Key(.)$/.exec(event.code)?.[1];
  const key = placed || event.key;
  const isLetter = /^[a-z]$/i.test(key);
  const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  return (
    control + (isLetter && event.shiftKey ? "Shift+" : "") + (isLetter ? key.toLowerCase() : key)
  );
}

/** Run the action that `shortcuts` has for this key, unless the key is meant for a control. */
export function dispatch(event, shortcuts) {
  const name = nameOf(event);
  const isForControl =
    event.target.matches("input:not([type=range]), textarea, select") ||
    (event.target.matches("input") && name.length > 1) ||
    (event.target.matches("button, a, summary") && ["Enter", " "].includes(name));
  if (isForControl || event.altKey || !Object.hasOwn(shortcuts, name)) return;
  event.preventDefault();
  // A key that is held down may move on, but must never mark pictures unseen.
  if (!event.repeat || name.startsWith("Arrow")) shortcuts[name]();
}

// A control keeps the keys only if Tab led to it. Or else Enter would press the last button again.
addEventListener("pointerup", () => {
  const control = document.activeElement;
  if (control.matches(":is(button, a, [type=range]):not(.sheet *)")) {
    control.blur();
    control.closest("dialog")?.focus();
  }
});
