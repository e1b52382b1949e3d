// One result in the grid: a picture or a stack, with its mark and the buttons to change it.

import { searchLike } from "../search/start.js";
import { preference, userName } from "../session.js";
import { iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { fullName, placeName } from "./parts.js";
import { Picture, WHOLE, clamp } from "./picture.js";

export const markName = (relevant) => ({ true: "yes", false: "no" })[relevant] ?? "none";

/** Outside a search, a picture may still have a close-up. */
export const ownBoxes = ({ box }) => ({ boxes: box ? [box] : [] });

export class Tile {
  #picture;
  #marks;
  #shown;
  #frameRatio = 1;
  #count = h("span");
  #author = h("span.badge.author");
  #buttons = new Map();
  /** Whether it has been on the screen. */
  wasInView = false;

  /** `marks` is null outside a search. */
  constructor(image, marks, open) {
    this.image = image;
    this.frames = image.frames ?? [image.id];
    this.ratio = clamp(image.ratio, 0.66, 3);
    this.#marks = marks;
    this.#picture = new Picture(image);
    this.#picture.element.addEventListener("click", open);
    const isStack = this.frames.length > 1;
    const stackButton = {
      type: "button",
      tabindex: -1,
      "aria-label": "Open the stack",
      onclick: open,
    };
    const likeness =
      image.probability != null && (image.mark === null || image.probability % 1 > 0);
    this.element = h(
      isStack ? ".tile.stack" : ".tile",
      { role: "group", tabindex: -1, "data-id": image.id },
      this.#picture.element,
      h(
        ".badges",
        {},
        isStack && h("button.badge", stackButton, icon("stack"), this.#count),
        placeName(image) && h("span.badge.place", {}, placeName(image)),
        likeness &&
          h("span.badge.chance", { title: "Chance of a match" }, percent(image.probability)),
        this.#author,
        h("span.badge.unsaved", {}, icon("warning"), "Not saved"),
      ),
      this.#action("More like this", "M", "similar", () => searchLike(image)),
      marks && h(".answers", {}, this.#button("Yes", true), this.#button("No", false)),
    );
    this.element.classList.toggle("reviewed", image.mark === false);
  }

  get verdict() {
    return this.#marks?.verdict(this.frames) ?? null;
  }

  get wasSeen() {
    return this.wasInView && this.#picture.isLoaded;
  }

  /** Returns whether the user may move on. */
  answer(relevant) {
    if (this.frames.length === 1) return this.#marks.mark(this.image, relevant);
    return this.#marks.markStack(this.frames, this.image, relevant);
  }

  resize(width, height) {
    this.#frameRatio = width / height;
    this.element.style.width = `${width}px`;
    this.update();
  }

  update() {
    const { boxes, isDrawn } = this.#marks?.boxesOf(this.image) ?? ownBoxes(this.image);
    const authors = new Set(this.frames.map((id) => this.#marks?.of(id)?.by));
    const others = [...authors].filter((name) => name && name !== userName()).join(", ");
    const finds = this.frames.filter((id) => this.#marks?.of(id)?.relevant).length;
    const isUnsaved = Boolean(this.#marks) && this.frames.some(this.#marks.isUnsaved);
    const [verdict, isZoomed] = [this.verdict, boxes.length > 0 && preference("zoom")];
    const state = String([
      verdict,
      finds,
      isUnsaved,
      boxes,
      isDrawn,
      others,
      isZoomed,
      this.#frameRatio,
    ]);
    if (state === this.#shown) return;
    this.#shown = state;

    const marked = verdict === null ? "" : `, marked ${markName(verdict)}`;
    this.element.setAttribute("aria-label", fullName(this.image) + marked);
    this.element.dataset.mark = markName(verdict);
    this.element.classList.toggle("is-unsaved", isUnsaved);
    for (const [answer, button] of this.#buttons)
      button.setAttribute("aria-pressed", answer === verdict);
    const total = this.frames.length;
    this.#count.textContent = finds && finds < total ? `${finds} of ${total}` : total;
    this.#author.textContent = others;
    this.#picture.outline(boxes, { isDrawn });
    this.#picture.look(WHOLE, this.#frameRatio);
    if (isZoomed) {
      this.#picture.sharpen("large");
      this.#picture.look(this.#picture.cameraOn(boxes));
    }
  }

  #button(label, relevant) {
    const answer = () => this.answer(relevant);
    this.#buttons.set(relevant, this.#action(label, label[0], markName(relevant), answer));
    return this.#buttons.get(relevant);
  }

  /** The keys do all that these buttons do, so Tab passes them by. */
  #action(label, key, symbol, action) {
    return iconButton(label, action, { symbol, key, kind: `over.${symbol}`, tabindex: -1 });
  }
}
