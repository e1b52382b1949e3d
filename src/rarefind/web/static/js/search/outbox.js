// Marks on their way to the server. They go in order, are tried until the server has them, and
// are kept in this browser meanwhile, so that neither a reload nor a restart loses one.

import { post, searchPath } from "../api.js";
import { session } from "../session.js";
import { toast } from "../ui/toast.js";

const PREFIX = `outbox ${session.collection} `;
const REFUSALS = [400, 404, 413, 422];
const TIMEOUT_MS = 90000;
const LONGEST_PAUSE_MS = 5000;

/** Fires "change" always, "taken" with each batch that the server has taken and what it `left`,
 * "saved" when it has been emptied, and "refused" when it gives up. */
class Outbox extends EventTarget {
  /** Why a batch could not be saved. It stands until those that waited behind it are saved too. */
  error = null;
  /** Each is {slot, key, base, body, changes}: where it is kept, whose, the request and its effect. */
  batches = Object.keys(localStorage)
    .filter((slot) => slot.startsWith(PREFIX))
    .sort()
    .map((slot) => JSON.parse(localStorage.getItem(slot)));
  #sending = null;
  #clock = 0;

  /** `base` is the address under which its marks and their undo go. */
  add(key, body, changes, base = searchPath(key)) {
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const batch = { slot: `${PREFIX}${this.#clock} ${body.action}`, key, base, body, changes };
    this.batches.push(batch);
    this.flush();
    this.#tell("change");
    localStorage.setItem(batch.slot, JSON.stringify(batch));
  }

  /** Resolves when every mark has been saved or refused. */
  async flush() {
    if (this.batches.length) await (this.#sending ??= this.#sendAll());
  }

  /** Like `flush`, but it rejects rather than wait for a server that is away. */
  async settle() {
    while (this.batches.length && !this.error)
      await new Promise((resume) => this.addEventListener("change", resume, { once: true }));
    if (this.error) throw new Error(`Your latest marks are not saved yet. ${this.error.message}`);
  }

  get waiting() {
    return this.batches.flatMap(({ changes = [] }) => changes).length;
  }

  async #sendAll() {
    for (let pause = 250; this.batches.length;) {
      const [batch] = this.batches;
      const { slot, base, body } = batch;
      const path = base + (body.undoes ? "/undo" : "/marks");
      const { left, error } = await post(path, body, AbortSignal.timeout(TIMEOUT_MS)).catch(
        (error) => ({ error }),
      );
      const mustRetry = error && !REFUSALS.includes(error.status);
      if (mustRetry) this.error = error;
      else {
        this.batches.shift();
        localStorage.removeItem(slot);
        if (!this.batches.length) this.error = null;
      }
      if (left) this.#tell("taken", { ...batch, left });
      this.#tell("change");
      if (mustRetry) {
        await new Promise((resume) => setTimeout(resume, pause));
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
      } else if (error) {
        toast(`A mark was not saved. ${error.message}`, { isError: true });
        this.#tell("refused");
      }
    }
    this.#sending = null;
    this.#tell("saved");
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

export const outbox = new Outbox();
