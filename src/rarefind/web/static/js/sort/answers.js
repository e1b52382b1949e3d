// The classes that this tab's user has given to pictures. They go to the server like marks.

import { newAction, undoable } from "../search/actions.js";
import { outbox } from "../search/outbox.js";
import { userName } from "../session.js";

const MOST_UNDOS = 100;

export const sortingPath = (key, rest = "") => `/sortings/${encodeURIComponent(key)}${rest}`;

/** An answer is a list of classes' keys, and an empty one says that the picture fits none. */
export class Answers {
  /** Those made since the grid was loaded, by id. */
  given = new Map();
  #key;

  constructor(key) {
    this.#key = key;
  }

  get canUndo() {
    return undoable.of(this.#key).length > 0;
  }

  /** `answers` are pairs of an id and its answer. */
  give(answers, origin) {
    const action = newAction();
    const changes = answers.map(([id]) => ({ id, before: this.given.get(id) }));
    for (const [id, classes] of answers) this.given.set(id, classes);
    undoable.set(this.#key, [...undoable.of(this.#key), { action, changes }].slice(-MOST_UNDOS));
    const body = { answers: Object.fromEntries(answers), by: userName(), origin, action };
    outbox.add(this.#key, body, changes, sortingPath(this.#key));
  }

  /** Returns the ids whose answers were taken back. */
  undo() {
    if (!this.canUndo) return [];
    const { action, changes } = undoable.of(this.#key).at(-1);
    undoable.set(this.#key, undoable.of(this.#key).slice(0, -1));
    for (const { id, before } of changes)
      if (before) this.given.set(id, before);
      else this.given.delete(id);
    outbox.add(this.#key, { undoes: action, action: newAction() }, changes, sortingPath(this.#key));
    return changes.map(({ id }) => id);
  }
}
