// The marks of one search as this page shows them: the server's, with those still on their way.

import { get, searchPath } from "../api.js";
import { session, userName } from "../session.js";
import { toast } from "../ui/toast.js";
import { askWhoMarks } from "../user.js";
import { record, undoLast, undoable } from "./actions.js";
import { outbox } from "./outbox.js";

const isOneByOne = (answer) => Boolean(answer) && !["stack", "rest"].includes(answer.origin);

/**
 * An answer is {relevant, boxes, by, origin, version}, or undefined for none. Fires "change".
 *
 * The methods that mark take true, false or null, and return whether the user may move on.
 */
export class Marks extends EventTarget {
  /** How the pictures on the screen were chosen. */
  origin = "results";
  #saved = new Map();
  #pending = new Map();
  /** Boxes on pictures that are not marked yes yet. */
  #drafts = new Map();
  #batchesTaken = 0;

  constructor(key, signal) {
    super();
    this.key = key;
    outbox.addEventListener("change", () => this.#changed(), { signal });
    outbox.addEventListener("taken", ({ detail }) => this.#noteTaken(detail), { signal });
  }

  of = (id) => (this.#pending.has(id) ? this.#pending : this.#saved).get(id);

  isUnsaved = (id) => Boolean(outbox.error) && this.#pending.has(id);

  get canUndo() {
    return undoable.of(this.key).length > 0;
  }

  /** A stack is a yes if any of its frames is, and a no only if all are. */
  verdict(ids) {
    if (ids.some((id) => this.of(id)?.relevant)) return true;
    return ids.every(this.of) ? false : null;
  }

  /** What is outlined on a picture, and so what a yes confirms: a person's boxes, or the model's. */
  boxesOf(image) {
    const saved = this.of(image.id)?.boxes;
    const drawn = saved?.length ? saved : this.#drafts.get(image.id);
    const found = image.box && !image.boxes.length ? [image.box] : [];
    return { boxes: drawn ?? found, isDrawn: Boolean(drawn) };
  }

  /** Take in what others have marked. */
  async sync() {
    const taken = this.#batchesTaken;
    const saved = await get(searchPath(this.key, "/marks"));
    if (taken !== this.#batchesTaken) return false; // The reply may be older than this page.
    this.#saved = new Map(saved.map((answer) => [answer.id, answer]));
    this.#changed();
    return true;
  }

  /** Giving one's own answer again changes nothing. */
  mark(image, relevant, boxes = relevant ? this.boxesOf(image).boxes : []) {
    const before = this.of(image.id);
    const isOwn = isOneByOne(before) && before.by === userName();
    const isSame = isOwn && before.relevant === relevant && String(before.boxes) === String(boxes);
    if (isSame || (!before && relevant === null)) return true;
    if (boxes.length && userName()) this.#drafts.delete(image.id);
    return this.#record(this.origin, [image.id], relevant, () => boxes);
  }

  /** Frames that were judged one by one keep their marks, and so do all of a stack that agrees. */
  markStack(ids, top, relevant) {
    const agrees = relevant !== null && this.verdict(ids) === relevant;
    const mayChange = (answer) => !answer || !(agrees || isOneByOne(answer));
    const targets = ids.filter(
      (id) => mayChange(this.of(id)) && (this.of(id)?.relevant ?? null) !== relevant,
    );
    const boxesFor = (id) => (relevant && id === top.id ? this.boxesOf(top).boxes : []);
    const canMoveOn = this.#record("stack", targets, relevant, boxesFor);
    if (canMoveOn && this.verdict(ids) !== relevant)
      toast("Frames that were marked one by one keep their marks. Change them one by one.");
    return canMoveOn;
  }

  rejectRest(ids) {
    return this.#record("rest", ids, false, () => []);
  }

  /** The boxes of a yes are saved at once. Any others wait for one. */
  draw(image, boxes) {
    this.#drafts.set(image.id, boxes);
    if (this.of(image.id)?.relevant) this.mark(image, true, boxes);
    this.#changed();
  }

  /** Returns the ids that it changed. */
  undo() {
    if (!this.canUndo) return [];
    const { changes } = undoable.of(this.key).at(-1);
    const own = changes.filter(({ id, after }) => this.of(id)?.version === after?.version);
    undoLast(this.key);
    return own.map(({ id }) => id);
  }

  #record(origin, ids, relevant, boxesFor) {
    const changes = ids.map((id) => ({
      id,
      before: this.of(id),
      after: relevant === null ? undefined : { relevant, boxes: boxesFor(id) },
    }));
    const send = () => {
      for (let start = 0; start < changes.length; start += session.most_ids)
        record(this.key, origin, changes.slice(start, start + session.most_ids));
      this.#changed();
    };
    if (userName()) send();
    else askWhoMarks(send);
    return Boolean(userName());
  }

  /** As the server will: a change is made only to the answer that its user saw. */
  #apply(changes = [], from, to) {
    for (const { id, before, after } of changes)
      if (!from(id) || from(id).version === before?.version) to.set(id, after ?? undefined);
  }

  #noteTaken({ key, changes, left }) {
    if (key !== this.key) return;
    this.#batchesTaken++;
    this.#apply(changes, (id) => this.#saved.get(id), this.#saved);
    for (const { id, answer } of left) this.#saved.set(id, answer ?? undefined);
  }

  #changed() {
    this.#pending = new Map();
    for (const { key, changes } of outbox.batches)
      if (key === this.key) this.#apply(changes, this.of, this.#pending);
    this.dispatchEvent(new Event("change"));
  }
}
