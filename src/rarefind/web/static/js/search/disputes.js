// Answers that the server did not take, because someone else's had come first.

import { pictureUrl } from "../pictures/picture.js";
import { markName } from "../pictures/tile.js";
import { button } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { disputed, record, undoable } from "./actions.js";
import { outbox } from "./outbox.js";

/** The other person's answer stays, unless the user now replaces it knowingly. */
export function openDisputes(key, done) {
  const settle = (some) => {
    disputed.set(
      key,
      disputed.of(key).filter((each) => !some.includes(each)),
    );
    done?.();
  };
  const row = (change) => {
    const { id, before, after } = change;
    const insist = () => {
      record(key, "results", [change]);
      settle([change]);
      element.remove();
      if (!dialog.querySelector(".dispute")) dialog.close();
    };
    const theirs = `${before.by}: ${markName(before.relevant)}`;
    const element = h(
      ".dispute",
      {},
      h("img", { alt: "", loading: "lazy", src: pictureUrl(id) }),
      h("p", {}, theirs, h("br"), `You: ${markName(after?.relevant)}`),
      button("Use mine", insist),
    );
    return element;
  };
  const listed = disputed.of(key);
  const dialog = openDialog("Someone else answered first", listed.map(row), {
    action: "Keep theirs",
    cancel: "Later",
    submit: () => settle(listed),
  });
}

outbox.addEventListener("taken", ({ detail: { key, body, changes = [], left } }) => {
  const theirs = new Map(left.map(({ id, answer }) => [id, answer]));
  const isSame = (before, after) => before?.relevant === after?.relevant && !after?.boxes.length;
  const differing = changes
    .filter(({ id }) => theirs.has(id))
    .map((change) => ({ ...change, before: theirs.get(change.id) }))
    .filter(({ before, after }) => body.undoes || (before && !isSame(before, after)));
  if (left.length === changes.length)
    undoable.set(
      key,
      undoable.of(key).filter(({ action }) => action !== body.action),
    );
  if (!differing.length) return;
  const names = new Set(differing.map(({ before }) => before?.by ?? "someone else"));
  const those = `${counted(differing.length, "picture")} as ${[...names].join(" and ")}`;
  if (body.undoes) return toast(`Undo left ${those} has answered since.`, { isError: true });
  disputed.set(key, [...disputed.of(key).filter(({ id }) => !theirs.has(id)), ...differing]);
  toast(`Left ${those} had just answered.`, { offer: ["Compare", () => openDisputes(key)] });
});
