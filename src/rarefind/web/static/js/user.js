// Who is marking.

import { prefer, userName } from "./session.js";
import { button } from "./ui/controls.js";
import { askForName } from "./ui/dialog.js";
import { fill, h } from "./ui/dom.js";

export const userButton = h("span");

/** `then` is called once there is a name. */
export function askWhoMarks(then) {
  askForName("Who is marking?", {
    label: "Your name",
    value: userName(),
    more: h("p.muted", {}, "Each mark records it, so that several people can work on one concept."),
    submit(name) {
      prefer("name", name);
      showUser();
      then?.();
    },
  });
}

function showUser() {
  const options = { symbol: "person", kind: "quiet.shrinks.user", title: "Who is marking" };
  fill(
    userButton,
    button(userName() ?? "Your name", () => askWhoMarks(), options),
  );
}

showUser();
