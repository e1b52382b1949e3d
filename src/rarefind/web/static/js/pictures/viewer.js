// The full-size view. It walks through the grid, each stack's frames, and each file's parts.

import { searchLike } from "../search/start.js";
import { preference } from "../session.js";
import { button, iconButton } from "../ui/controls.js";
import { showModal } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, undoMessage } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { dispatch } from "../ui/keys.js";
import { reporting, toast } from "../ui/toast.js";
import { details } from "./details.js";
import { PartBar, fullName } from "./parts.js";
import { measure, pictureUrl } from "./picture.js";
import { Stage } from "./stage.js";
import { markName, ownBoxes } from "./tile.js";

/** A box that overlaps an earlier one this much, as intersection over union, redraws it. */
const REDRAWING_OVERLAP = 0.4;

function overlap(a, b) {
  const area = ([left, top, right, bottom]) =>
    Math.max(right - left, 0) * Math.max(bottom - top, 0);
  const shared = area(a.map((edge, side) => (side < 2 ? Math.max : Math.min)(edge, b[side])));
  return shared / (area(a) + area(b) - shared);
}

export class Viewer {
  #grid;
  #marks;
  #loadFrames;
  #namingKeys;
  #tile;
  #image;
  #frames = [];
  /** The latest box drawn on this picture, which is what "More like this" means. */
  #part = null;
  #stage = new Stage({
    draw: (box) => this.#draw(box),
    remove: (box) =>
      this.#setBoxes(
        this.#outlined.boxes.filter((each) => String(each) !== String(box)),
        null,
      ),
    swipe: (by) => this.#step(by),
  });
  #title = h("h2");
  #details = h(".details");
  #hint = h("p.hint");
  #strip = h(".frames", { role: "group", "aria-label": "Frames" });
  #stackBar = h(".stack-bar");
  #parts = new PartBar((image) =>
    this.#showFrame(this.#frames.find(({ id }) => id === image.id) ?? image),
  );
  #buttons;
  #dialog;

  /** A search has `marks`, a sorting has `namingKeys(ids, next)`, and both `loadFrames(image)`. */
  constructor(grid, tile, { marks, loadFrames, namingKeys, signal }) {
    this.#namingKeys = namingKeys;
    [this.#grid, this.#marks, this.#loadFrames] = [grid, marks, loadFrames];
    this.#dialog = showModal(this.#build());
    const open = new AbortController();
    signal.addEventListener("abort", () => this.#dialog.close(), { signal: open.signal });
    marks?.addEventListener("change", () => this.#updateMarks(), { signal: open.signal });
    this.#stage.addEventListener("change", () => this.#updateControls());
    this.#dialog.addEventListener("close", () => open.abort());
    this.#dialog.focus();
    this.#showTile(tile);
  }

  #build() {
    const answer = (relevant) => () => this.#isWaiting || this.#marks.mark(this.#image, relevant);
    const all = (relevant) => () => this.#tile.answer(relevant);
    const letFingerDraw = () => {
      this.#stage.fingerDraws = !this.#stage.fingerDraws;
      this.#updateControls();
    };
    const buttons = (this.#buttons = {
      yes: button("Yes", answer(true), { symbol: "yes", kind: "plain.yes", key: "Y" }),
      no: button("No", answer(false), { symbol: "no", kind: "plain.no", key: "N" }),
      clear: button("Clear", answer(null), { symbol: "clear" }),
      box: button("Draw a box", letFingerDraw, { symbol: "box", kind: "plain.for-fingers" }),
      similar: button("More like this", () => this.#searchSimilar(), {
        symbol: "similar",
        key: "M",
      }),
      zoom: button("Zoom", () => this.#stage.toggleZoom(), { symbol: "zoom", key: "Z" }),
    });
    fill(
      this.#stackBar,
      this.#strip,
      this.#marks && h(".all", {}, button("All yes", all(true)), button("All no", all(false))),
    );
    return h(
      "dialog.viewer",
      {
        "aria-label": "Full-size view",
        tabindex: -1,
        onkeydown: (event) => dispatch(event, this.#shortcuts()),
      },
      h(
        ".showing",
        {},
        this.#stage.element,
        iconButton("Previous", () => this.#step(-1), {
          symbol: "previous",
          kind: "over.previous",
          key: "←",
          repeats: true,
        }),
        iconButton("Next", () => this.#step(1), {
          symbol: "next",
          kind: "over.next",
          key: "→",
          repeats: true,
        }),
      ),
      this.#parts.element,
      this.#stackBar,
      h(
        ".controls",
        {},
        this.#marks && h(".group", {}, buttons.yes, buttons.no, buttons.clear),
        h(".group", {}, buttons.box, buttons.similar, buttons.zoom),
        this.#hint,
      ),
      h(
        "header",
        {},
        this.#title,
        iconButton("Close", () => this.#close(), { symbol: "no", key: "Esc" }),
      ),
      this.#details,
    );
  }

  #shortcuts() {
    const answer = (relevant) => () =>
      this.#marks.mark(this.#image, relevant) && (this.#step(1) || this.#showEnd());
    const all = (relevant) => () =>
      this.#tile.answer(relevant) && (this.#stepTile(1) || this.#showEnd());
    const undo = () => {
      const ids = this.#marks.undo();
      if (!this.#reveal(ids[0]) || ids.length > 1) toast(undoMessage(ids));
    };
    const clear = () => this.#marks.mark(this.#image, null);
    const close = () => this.#close();
    const closing = { Enter: close, " ": close, Escape: close };
    const undoing = this.#marks && { u: undo, "Ctrl+z": undo };
    if (this.#isWaiting) return { ...closing, ...undoing };
    const marking = this.#marks && {
      y: answer(true),
      n: answer(false),
      "Shift+y": all(true),
      "Shift+n": all(false),
      Backspace: clear,
      Delete: clear,
    };
    return {
      ...closing,
      ...undoing,
      ...marking,
      ...this.#namingKeys?.([this.#image.id], () => this.#step(1) || this.#showEnd()),
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      PageUp: () => this.#parts.step(-1),
      PageDown: () => this.#parts.step(1),
      m: () => this.#searchSimilar(),
      z: () => this.#stage.toggleZoom(),
    };
  }

  /** For a stack's frames. Until then an answer could go to another frame, and a step skip some. */
  get #isWaiting() {
    return this.#dialog.ariaBusy === "true";
  }

  get #outlined() {
    const drawn = this.#part && { boxes: [this.#part], isDrawn: true };
    return this.#marks?.boxesOf(this.#image) ?? drawn ?? ownBoxes(this.#image);
  }

  #draw(box) {
    const { boxes, isDrawn } = this.#outlined;
    const others = boxes.filter((other) => isDrawn && overlap(box, other) < REDRAWING_OVERLAP);
    this.#stage.fingerDraws = false;
    this.#setBoxes([...others, box], box);
  }

  #setBoxes(boxes, part) {
    this.#part = part;
    this.#marks?.draw(this.#image, boxes);
    this.#updateControls();
  }

  /** Or the next key would answer for the last picture again. */
  #showEnd() {
    this.#close();
    this.#grid.leave(this.#tile);
  }

  /** The "close" event would come too late for a quick key, which must find the right tile. */
  #close() {
    this.#dialog.close();
    this.#grid.focus(this.#tile);
  }

  #searchSimilar() {
    searchLike(this.#image, this.#part);
    this.#close();
  }

  /** This and the next two return whether there was a picture to go to. */
  #step(by) {
    if (this.#isWaiting) return true;
    const index = this.#frames.indexOf(this.#image); // A part of the file may be outside the stack.
    const frame = index >= 0 && this.#frames[index + by];
    if (frame) this.#showFrame(frame);
    return Boolean(frame) || this.#stepTile(by, by > 0 ? 0 : -1);
  }

  #stepTile(by, place = null) {
    const { tiles, isExhausted } = this.#grid;
    const index = tiles.indexOf(this.#tile) + by;
    if (index > tiles.length - 10 && !isExhausted) this.#grid.extend();
    if (tiles[index])
      this.#showTile(tiles[index], place === null ? undefined : (frames) => frames.at(place));
    return Boolean(tiles[index]);
  }

  #reveal(id) {
    const tile = this.#grid.tiles.find(({ frames }) => frames.includes(id));
    if (tile) this.#showTile(tile, (frames) => frames.find((frame) => frame.id === id));
    return Boolean(tile);
  }

  /** `choose` picks the frame to start at. The default is the one on top of the stack. */
  #showTile = reporting(
    async (tile, choose = (frames) => frames.find(({ id }) => id === tile.image.id)) => {
      [this.#tile, this.#dialog.ariaBusy] = [tile, String(tile.frames.length > 1)];
      this.#showFrames([], tile.image);
      if (!this.#isWaiting) return;
      const frames = await this.#loadFrames(tile.image)
        .then(measure)
        .finally(() => tile === this.#tile && (this.#dialog.ariaBusy = "false"));
      if (tile === this.#tile && frames.length)
        this.#showFrames(frames, choose(frames) ?? frames[0]);
    },
  );

  #showFrames(frames, first) {
    this.#frames = frames;
    this.#stackBar.hidden = this.#tile.frames.length === 1;
    const thumbnail = (frame, index) =>
      h(
        "button.frame",
        {
          type: "button",
          "aria-label": `Frame ${index + 1}`,
          title: fullName(frame),
          onclick: () => this.#showFrame(frame),
        },
        h("img", { alt: "", loading: "lazy", src: pictureUrl(frame.id) }),
        h("span.yes", {}, icon("yes")),
        h("span.no", {}, icon("no")),
      );
    fill(this.#strip, frames.map(thumbnail));
    this.#showFrame(first);
  }

  #showFrame(image) {
    [this.#image, this.#part] = [image, null];
    this.#title.textContent = fullName(image);
    this.#stage.show(image);
    this.#parts.follow(image);
    this.#updateMarks();
    if (preference("zoom") && this.#outlined.boxes.length) this.#stage.toggleZoom();
    this.#strip
      .querySelector("[aria-current=true]")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
    // Keys must still reach the dialog when the focused control has just been replaced.
    if (!this.#dialog.contains(document.activeElement)) this.#dialog.focus();
  }

  #updateMarks() {
    fill(this.#details, details(this.#image, this.#marks?.of(this.#image.id)));
    [...this.#strip.children].forEach((element, index) => {
      element.dataset.mark = markName(this.#marks?.of(this.#frames[index].id)?.relevant);
      element.setAttribute("aria-current", this.#frames[index] === this.#image);
    });
    this.#updateControls();
  }

  #updateControls() {
    const { yes, no, clear, box, similar, zoom } = this.#buttons;
    const answer = this.#marks?.of(this.#image.id);
    this.#stage.outline(this.#outlined);
    yes.setAttribute("aria-pressed", answer?.relevant === true);
    no.setAttribute("aria-pressed", answer?.relevant === false);
    clear.setAttribute("aria-disabled", !answer);
    box.setAttribute("aria-pressed", this.#stage.fingerDraws);
    zoom.setAttribute("aria-pressed", this.#stage.isZoomed);
    similar.classList.toggle("primary", Boolean(this.#part));
    const isUnsaved = Boolean(this.#marks?.isUnsaved(this.#image.id));
    this.#hint.textContent = isUnsaved
      ? "This mark is not saved yet. Trying again…"
      : this.#advice(answer);
    this.#hint.classList.toggle("error", isUnsaved);
  }

  #advice(answer) {
    const count = this.#outlined.boxes.length;
    const boxes = counted(count, "box", "boxes");
    if (this.#stage.fingerDraws) return "Drag a box around a part.";
    if (answer?.boxes.length) return `The yes has ${boxes}.`;
    if (count && (this.#marks || this.#part))
      return this.#marks
        ? `Press “Yes” to save ${boxes}.`
        : "“More like this” now means this part.";
    return matchMedia("(hover: none)").matches
      ? "Swipe to move on, and pinch to zoom."
      : "Drag a box around a part. Scroll to zoom.";
  }
}
