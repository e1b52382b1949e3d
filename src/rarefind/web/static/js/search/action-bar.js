// The bar under the results: undo, the state of saving, and the two ways to the next round.

import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { outbox } from "./outbox.js";

const WORDS = {
  rest: "The rest are no",
  restTitle: "Mark no on every unmarked picture that has been on the screen, and go on",
  restSymbol: "no",
  start: "Press Y or N, or use the buttons on a picture",
};

export class ActionBar {
  #words;
  #state = h("p.state", { role: "status" });
  #restCount = h("span.count");
  #undo;
  #rest;
  #update;

  /** `actions` has undo, rejectRest, update and togglePanel. */
  constructor(actions, words = WORDS) {
    this.#words = words;
    this.#undo = button("Undo", actions.undo, {
      symbol: "undo",
      kind: "plain.shrinks",
      key: "U",
      repeats: true,
    });
    this.#update = button("Update results", actions.update, {
      symbol: "refresh",
      kind: "plain.shrinks",
      key: "R",
    });
    this.#rest = button(words.rest, actions.rejectRest, {
      symbol: words.restSymbol,
      kind: "plain.rest",
      key: "X",
      title: words.restTitle,
    });
    this.#rest.querySelector("kbd").before(this.#restCount);
    const progress = button("Progress", actions.togglePanel, {
      symbol: "chart",
      kind: "plain.shrinks.opens-panel",
    });
    this.element = h(
      "footer.action-bar",
      {},
      this.#undo,
      this.#state,
      this.#rest,
      this.#update,
      progress,
    );
  }

  /** `rest` is how many tiles "The rest are no" would mark, or null in a view without it. */
  show({ canUndo, rest, isStale, newImages, disputes }) {
    this.#undo.disabled = !canUndo;
    this.#rest.hidden = rest === null;
    this.#rest.disabled = !rest;
    this.#restCount.textContent = number(rest);
    this.#update.classList.toggle("primary", isStale || newImages > 0);
    const { waiting } = outbox;
    let state = canUndo ? "All marks saved" : this.#words.start;
    if (newImages > 0) state = `${counted(newImages, "new picture")} since these results`;
    if (disputes) state = `${counted(disputes, "answer")} of yours not taken`;
    if (waiting)
      state = outbox.error ? `${counted(waiting, "mark")} not saved. Trying again…` : "Saving…";
    if (state !== this.#state.textContent) this.#state.textContent = state;
    this.#state.title = outbox.error?.message ?? "";
    this.#state.classList.toggle("error", Boolean(outbox.error));
  }
}
