// The marks of one search as this page shows them: the server's, with those still on their way.

import { get, searchPath } from "../api.js";
import { session, userName } from "../session.js";
import { idsOf, outbox } from "./outbox.js";

/** An answer is {relevant, by, box}, or undefined for none. Fires "change". */
export class Marks extends EventTarget {
  #answers = new Map();
  #history = [];
  #unsaved = new Set();
  #edits = 0;

  constructor(key, signal) {
    super();
    this.key = key;
    outbox.addEventListener("change", () => this.#changed(), { signal });
  }

  of = (id) => this.#answers.get(id);

  isUnsaved = (id) => this.#unsaved.has(id);

  get canUndo() {
    return this.#history.length > 0;
  }

  /** A stack is a yes if any of its frames is, and a no only if all are. */
  verdict(ids) {
    if (ids.some((id) => this.of(id)?.relevant)) return true;
    return ids.every(this.of) ? false : null;
  }

  /** Take in what others have marked. */
  async sync() {
    const [edits, pending] = [this.#edits, this.#pending()];
    const saved = await get(searchPath(this.key, "/marks"));
    if (edits !== this.#edits) return false; // The reply may be older than this page.
    this.#answers = new Map(saved.map((answer) => [answer.id, answer]));
    for (const { body } of pending) this.#show(body);
    this.#changed();
    return true;
  }

  /** `relevant` is true, false or null. Frames that were judged one by one keep their marks. */
  set(ids, relevant, box = null) {
    const unmarked = ids.filter((id) => !this.of(id));
    const targets = relevant !== null && unmarked.length ? unmarked : ids;
    const changed = targets.filter((id) => box || (this.of(id)?.relevant ?? null) !== relevant);
    if (!changed.length) return;
    this.#history.push(changed.map((id) => [id, this.of(id)]));
    this.#write(changed.map((id) => [id, relevant === null ? undefined : { relevant, box }]));
  }

  /** Like `set`, but a second press takes the mark back. */
  toggle(ids, relevant) {
    this.set(ids, ids.every((id) => this.of(id)?.relevant === relevant) ? null : relevant);
  }

  /** Returns the ids that it changed. */
  undo() {
    const before = this.#history.pop() ?? [];
    this.#write(before);
    return before.map(([id]) => id);
  }

  #write(changes) {
    this.#edits++;
    for (let start = 0; start < changes.length; start += session.most_ids) {
      const body = { yes: [], no: [], clear: [], boxes: Object.create(null), by: userName() };
      for (const [id, answer] of changes.slice(start, start + session.most_ids)) {
        body[answer ? (answer.relevant ? "yes" : "no") : "clear"].push(id);
        if (answer?.box) body.boxes[id] = answer.box;
      }
      this.#show(body);
      outbox.add(this.key, body);
    }
  }

  #show({ yes, no, clear, boxes, by }) {
    for (const id of yes) this.#answers.set(id, { relevant: true, by, box: boxes[id] });
    for (const id of no) this.#answers.set(id, { relevant: false, by });
    for (const id of clear) this.#answers.delete(id);
  }

  #pending() {
    return outbox.batches.filter((batch) => batch.key === this.key);
  }

  #changed() {
    this.#unsaved = new Set(outbox.error ? this.#pending().flatMap(({ body }) => idsOf(body)) : []);
    this.dispatchEvent(new Event("change"));
  }
}
