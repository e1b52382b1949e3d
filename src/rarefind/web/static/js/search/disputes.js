// Answers that the server did not take, because someone else's had come first.

import { pictureUrl } from "../pictures/picture.js";
import { markName } from "../pictures/tile.js";
import { currentRoute, go } from "../route.js";
import { button } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { disputed, record } from "./actions.js";
import { outbox } from "./outbox.js";

const described = (answer) =>
  markName(answer?.relevant) +
  (answer?.boxes.length ? `, with ${counted(answer.boxes.length, "box", "boxes")}` : "");

const pictures = (changes) => counted(changes.length, "picture");
const authors = (changes) =>
  [...new Set(changes.map(({ before }) => before?.by ?? "someone else"))].join(" and ");

export const disputeMessage = (changes) =>
  `Left ${pictures(changes)} as ${authors(changes)} had just answered.`;

/** The other person's answer stays, unless the user now replaces it knowingly. */
export function openDisputes(key, done) {
  const settle = (some) => {
    disputed.set(
      key,
      disputed.of(key).filter((each) => !some.includes(each)),
    );
    done();
  };
  const row = (change) => {
    const { id, before, after } = change;
    const insist = () => {
      record(key, "results", [change]);
      settle([change]);
      element.remove();
      if (!dialog.querySelector(".dispute")) dialog.close();
    };
    const theirs = `${before.by}: ${described(before)}`;
    const element = h(
      ".dispute",
      {},
      h("img", { alt: "", loading: "lazy", src: pictureUrl(id) }),
      h("p", {}, theirs, h("br"), `You: ${described(after)}`),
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
  const isSame = (before, after) =>
    before.relevant === after?.relevant && ["", String(before.boxes)].includes(String(after.boxes));
  const refused = changes
    .filter(({ id }) => theirs.has(id))
    .map((change) => ({ ...change, before: theirs.get(change.id) }));
  if (body.undoes) {
    const message = `Undo left ${pictures(refused)} as ${authors(refused)} has answered since.`;
    return refused.length && toast(message, { isError: true });
  }
  // By the time that a lost reply is asked for again, the other answer may have been taken back.
  const unopposed = refused.filter(({ before, after }) => !before && after);
  if (unopposed.length) record(key, body.origin, unopposed);
  const differing = refused.filter(({ before, after }) => before && !isSame(before, after));
  const answered = new Set(changes.map(({ id }) => id)); // A later answer settles an earlier one.
  disputed.set(key, [...disputed.of(key).filter(({ id }) => !answered.has(id)), ...differing]);
  if (differing.length && currentRoute().key !== key)
    toast(disputeMessage(differing), { offer: ["See them", () => go({ page: "search", key })] });
});
