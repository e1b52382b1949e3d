// Marks on their way to the server. They go in order, are tried until the server has them, and
// are kept in this browser meanwhile, so that neither a reload nor a restart loses one.

import { post, searchPath } from "../api.js";
import { session } from "../session.js";
import { toast } from "../ui/toast.js";

const PREFIX = `outbox ${session.collection} `;
const REFUSALS = [400, 404, 413, 422];
const TIMEOUT_MS = 90000;
const LONGEST_PAUSE_MS = 5000;

/** Fires "change" always, "saved" when it has been emptied, and "refused" when it gives up. */
class Outbox extends EventTarget {
  /** Why the first batch could not be saved, if it could not. */
  error = null;
  /** Each is {slot, key, body}: where it is kept, the search, and the body of POST /marks. */
  batches = Object.keys(localStorage)
    .filter((slot) => slot.startsWith(PREFIX))
    .sort()
    .map((slot) => JSON.parse(localStorage.getItem(slot)));
  #sending = null;
  #clock = 0;

  add(key, body) {
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const batch = { slot: `${PREFIX}${this.#clock} ${key}`, key, body };
    this.batches.push(batch);
    this.flush();
    localStorage.setItem(batch.slot, JSON.stringify(batch));
    this.#tell("change");
  }

  /** Resolves when every mark has been saved or refused. */
  async flush() {
    if (this.batches.length) await (this.#sending ??= this.#sendAll());
  }

  async #sendAll() {
    for (let pause = 250; this.batches.length;) {
      const { slot, key, body } = this.batches[0];
      const error = await post(
        searchPath(key, "/marks"),
        body,
        AbortSignal.timeout(TIMEOUT_MS),
      ).then(
        () => null,
        (failure) => failure,
      );
      this.error = error && !REFUSALS.includes(error.status) ? error : null;
      if (!this.error) {
        this.batches.shift();
        localStorage.removeItem(slot);
      }
      this.#tell("change");
      if (this.error) {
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

  #tell(type) {
    this.dispatchEvent(new Event(type));
  }
}

export const outbox = new Outbox();

export const idsOf = ({ yes = [], no = [], clear = [] }) => [...yes, ...no, ...clear];
