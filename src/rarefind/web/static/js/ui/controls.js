// The small parts that every view is made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** The second click of a double click does nothing: by then another button may be under it. */
const listener = (onclick, repeats) => (event) => (repeats || event.detail < 2) && onclick();

/** `kind` is one or more CSS classes joined by dots, and `key` the shortcut to show. */
export function button(
  label,
  onclick,
  { symbol, kind = "plain", key, repeats, ...attributes } = {},
) {
  return h(
    `button.button.${kind}`,
    { type: "button", onclick: listener(onclick, repeats), "aria-label": label, ...attributes },
    symbol && icon(symbol),
    h("span.label", {}, label),
    key && h("kbd", { "aria-hidden": "true" }, key),
  );
}

export function iconButton(
  label,
  onclick,
  { symbol, kind = "quiet", key, repeats, ...attributes },
) {
  const title = key ? `${label} (${key})` : label;
  const described = { type: "button", title, "aria-label": label, ...attributes };
  return h(
    `button.button.square.${kind}`,
    { onclick: listener(onclick, repeats), ...described },
    icon(symbol),
  );
}

export const field = (label, ...controls) => h("label.field", {}, label, ...controls);

export const choice = (label, attributes) =>
  h("label.choice", {}, h("input", { type: "checkbox", ...attributes }), h("span", {}, label));

export const choices = (legend, ...content) =>
  h("fieldset", {}, h("legend", {}, legend), h(".choices", {}, content));

/** Radio buttons for `labels`, by their values. Those without a label are left out. */
export const oneOf = (legend, name, labels) =>
  choices(
    legend,
    Object.entries(labels)
      .filter(([, label]) => label)
      .map(([value, label], index) =>
        choice(label, { type: "radio", name, value, checked: !index }),
      ),
  );

export const statistic = (value, label) =>
  h(".statistic", {}, h("strong", {}, value), h("span", {}, label));

/** A list of terms and values. Those without a value are left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.map(([term, value]) => value && [h("dt", {}, term), h("dd", {}, value)]),
  );

/** What stands in place of content that is empty or has failed. */
export const notice = (symbol, title, ...details) =>
  h(
    ".notice",
    {},
    icon(symbol),
    h("h2", {}, title),
    details.map((detail) => h("p", {}, detail)),
  );

export const failure = (error, retry) =>
  notice("warning", "That did not work", error.message, button("Try again", retry));

export const spinner = (label = "Loading") =>
  h(".spinner", { role: "status", "aria-label": label });
