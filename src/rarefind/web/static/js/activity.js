// Follows what the server is doing, and fires "change" with each answer.

import { get } from "./api.js";
import { duration, number } from "./ui/format.js";

const BUSY_MS = 1000;
const IDLE_MS = 3000;

const VERBS = { tiling: "Tiling", upgrading: "Upgrading", comparing: "Comparing frames:" };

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
    const isBusy = ["indexing", "importing", "learning"].some((job) => this.latest?.[job].running);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => document.hidden || this.poll(), isBusy ? BUSY_MS : IDLE_MS);
  }
}

export const activity = new Activity();
document.addEventListener("visibilitychange", () => document.hidden || activity.poll());

/** What indexing is doing by an answer of /activity, or null if there is none. */
export function indexingSummary({ indexing, indexing_elsewhere: isElsewhere }) {
  const { running, stage, done, total, seconds_left: left } = indexing;
  const time = left ? `, ${duration(left)} left` : "";
  if (!running) return isElsewhere ? "A command is indexing" : null;
  if (stage === "downloading" && done < total)
    return `Downloading the model: ${number(done / 1e6)} of ${number(total / 1e6)} MB${time}`;
  if (stage === "downloading" || stage === "preparing") return "Preparing the model";
  if (stage === "finishing") return "Grouping events";
  if (!total || stage === "scanning")
    return `Looking for pictures${done ? `: ${number(done)}` : ""}`;
  if (!done) return "Preparing the model";
  return `${VERBS[stage] ?? "Indexing"} ${number(done)} of ${number(total)}${time}`;
}
