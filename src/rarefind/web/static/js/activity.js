// Follows what the server is doing, and fires "change" with each answer.

import { get } from "./api.js";
import { duration, number } from "./ui/format.js";

const BUSY_MS = 1000;
const IDLE_MS = 3000;

class Activity extends EventTarget {
  /** The latest answer of /activity. */
  latest = null;
  /** Why the latest request failed, if it did. */
  error = null;
  #timer;

  async poll() {
    try {
      this.latest = await get("/activity");
      this.error = null;
    } catch (error) {
      this.error = error;
    }
    this.dispatchEvent(new Event("change"));
    const isBusy = this.latest?.indexing.running || this.latest?.learning.running;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => document.hidden || this.poll(), isBusy ? BUSY_MS : IDLE_MS);
  }
}

export const activity = new Activity();
document.addEventListener("visibilitychange", () => document.hidden || activity.poll());

export function indexingSummary({ stage, done, total, seconds_left: left }) {
  if (stage === "finishing") return "Grouping events";
  if (!total || stage === "scanning")
    return `Looking for pictures${done ? `: ${number(done)}` : ""}`;
  if (!done) return "Preparing the model";
  const verb = stage === "tiling" ? "Tiling" : "Indexing";
  return `${verb} ${number(done)} of ${number(total)}${left ? `, ${duration(left)} left` : ""}`;
}
