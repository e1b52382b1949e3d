// What this tab's user has done to each search, kept through a reload.
//
// A change is {id, before, after}: an image, and its answer as the user saw it and as they want it.
// The server makes a change only if `before` still stands. Those that it left are "disputed".

import { session, userName } from "../session.js";
import { outbox } from "./outbox.js";

const MOST_UNDOS = 100;

/** Lists, one for each search. */
class Kept {
  #lists = new Map();
  #name;

  constructor(name) {
    this.#name = `${name} ${session.collection}`;
  }

  of(key) {
    if (!this.#lists.has(key))
      this.#lists.set(key, JSON.parse(sessionStorage.getItem(`${this.#name} ${key}`)) ?? []);
    return this.#lists.get(key);
  }

  set(key, list) {
    this.#lists.set(key, list);
    sessionStorage.setItem(`${this.#name} ${key}`, JSON.stringify(list));
  }
}

export const undoable = new Kept("undoable");
export const disputed = new Kept("disputed");

// Unlike randomUUID, this also works on a page that comes from another machine unencrypted.
export const newAction = () =>
  `a${crypto.getRandomValues(new Uint32Array(6)).join("").slice(0, 40)}`;

/** Each `after` is {relevant, boxes}, or undefined to clear the mark. */
export function record(key, origin, wanted) {
  const [action, by] = [newAction(), userName()];
  const changes = wanted.map(({ id, before, after }) => ({
    id,
    before,
    after: after && { ...after, by, origin, version: action },
  }));
  const ids = (relevant) =>
    changes.filter(({ after }) => after?.relevant === relevant).map(({ id }) => id);
  const byId = (valueOf) =>
    Object.fromEntries(changes.filter(valueOf).map((change) => [change.id, valueOf(change)]));
  const body = {
    yes: ids(true),
    no: ids(false),
    clear: ids(undefined),
    boxes: byId(({ after }) => after?.boxes.length && after.boxes),
    seen: byId(({ before }) => before?.version),
    by,
    origin,
    action,
  };
  outbox.add(key, body, changes);
  undoable.set(key, [...undoable.of(key), { action, changes }].slice(-MOST_UNDOS));
}

export function undoLast(key) {
  const { action, changes } = undoable.of(key).at(-1);
  const reversed = changes.map(({ id, before, after }) => ({ id, before: after, after: before }));
  undoable.set(key, undoable.of(key).slice(0, -1));
  outbox.add(key, { undoes: action, action: newAction() }, reversed);
}
