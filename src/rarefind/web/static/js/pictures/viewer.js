// The full-size view. It walks through the grid, and through the frames of each stack.

import { searchLike } from "../search/start.js";
import { preference } from "../session.js";
import { button, iconButton } from "../ui/controls.js";
import { showModal } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { imageName } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { dispatch } from "../ui/keys.js";
import { reporting } from "../ui/toast.js";
import { details } from "./details.js";
import { measure, pictureUrl } from "./picture.js";
import { Stage } from "./stage.js";
import { markName } from "./tile.js";

export class Viewer {
  #grid;
  #marks;
  #loadFrames;
  #tile;
  #image;
  #frames = [];
  #stage = new Stage();
  #title = h("h2");
  #details = h(".details");
  #hint = h("p.hint");
  #strip = h(".frames", { role: "group", "aria-label": "Frames" });
  #stackBar = h(".stack-bar");
  #buttons;
  #dialog;

  /** `marks` and `loadFrames(image)` are there only in a search. */
  constructor(grid, tile, { marks, loadFrames, signal }) {
    [this.#grid, this.#marks, this.#loadFrames] = [grid, marks, loadFrames];
    this.#dialog = showModal(this.#build());
    const open = new AbortController();
    signal.addEventListener("abort", () => this.#dialog.close(), { signal: open.signal });
    marks?.addEventListener("change", () => this.#updateMarks(), { signal: open.signal });
    this.#stage.addEventListener("change", () => this.#updateControls());
    this.#dialog.addEventListener("close", () => (open.abort(), grid.focus(this.#tile)));
    this.#dialog.focus();
    this.#showTile(tile);
  }

  #build() {
    const toggle = (relevant) => () => this.#answer(relevant, { isToggle: true });
    const all = (relevant) => () => this.#marks.set(this.#tile.frames, relevant);
    const buttons = (this.#buttons = {
      yes: button("Yes", toggle(true), { symbol: "yes", kind: "plain.yes", key: "Y" }),
      no: button("No", toggle(false), { symbol: "no", kind: "plain.no", key: "N" }),
      similar: button("More like this", () => this.#searchSimilar(), {
        symbol: "similar",
        key: "M",
      }),
      zoom: button("Zoom", () => this.#stage.toggleZoom(), { symbol: "zoom", key: "Z" }),
    });
    fill(
      this.#stackBar,
      this.#strip,
      h(".all", {}, button("All yes", all(true)), button("All no", all(false))),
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
        }),
        iconButton("Next", () => this.#step(1), { symbol: "next", kind: "over.next", key: "→" }),
      ),
      this.#stackBar,
      h(
        ".controls",
        {},
        this.#marks && [buttons.yes, buttons.no],
        buttons.similar,
        buttons.zoom,
        this.#hint,
      ),
      h(
        "header",
        {},
        this.#title,
        iconButton("Close", () => this.#dialog.close(), { symbol: "no", key: "Esc" }),
      ),
      this.#details,
    );
  }

  #shortcuts() {
    const all = (relevant) => () => (
      this.#marks.set(this.#tile.frames, relevant),
      this.#stepTile(1)
    );
    const undo = () => this.#reveal(this.#marks.undo()[0]);
    const clear = () => this.#answer(null);
    const marking = this.#marks && {
      y: () => (this.#answer(true), this.#step(1)),
      n: () => (this.#answer(false), this.#step(1)),
      "Shift+y": all(true),
      "Shift+n": all(false),
      Backspace: clear,
      Delete: clear,
      u: undo,
      "Ctrl+z": undo,
    };
    return {
      ...marking,
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      m: () => this.#searchSimilar(),
      z: () => this.#stage.toggleZoom(),
      Enter: () => this.#dialog.close(),
      " ": () => this.#dialog.close(),
      Escape: () => (this.#stage.drawn ? this.#stage.draw(null) : this.#dialog.close()),
    };
  }

  #answer(relevant, { isToggle = false } = {}) {
    const box = relevant ? this.#stage.drawn : null;
    if (isToggle && !box) this.#marks.toggle([this.#image.id], relevant);
    else this.#marks.set([this.#image.id], relevant, box);
    this.#stage.draw(null);
  }

  #searchSimilar() {
    searchLike(this.#image, this.#stage.drawn);
    this.#dialog.close();
  }

  #step(by) {
    const frame = this.#frames[this.#frames.indexOf(this.#image) + by];
    if (frame) this.#showFrame(frame);
    else this.#stepTile(by, by > 0 ? 0 : -1);
  }

  #stepTile(by, place = null) {
    const { tiles, isExhausted } = this.#grid;
    const index = tiles.indexOf(this.#tile) + by;
    if (index > tiles.length - 10 && !isExhausted) this.#grid.extend();
    if (tiles[index])
      this.#showTile(tiles[index], place === null ? undefined : (frames) => frames.at(place));
  }

  #reveal(id) {
    const tile = this.#grid.tiles.find(({ frames }) => frames.includes(id));
    if (tile) this.#showTile(tile, (frames) => frames.find((frame) => frame.id === id));
  }

  /** `choose` picks the frame to start at. The default is the one on top of the stack. */
  #showTile = reporting(
    async (tile, choose = (frames) => frames.find(({ id }) => id === tile.image.id)) => {
      this.#tile = tile;
      this.#showFrames([tile.image], tile.image);
      if (tile.frames.length === 1) return;
      const frames = await measure(await this.#loadFrames(tile.image));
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
          onclick: () => this.#showFrame(frame),
        },
        h("img", { alt: "", loading: "lazy", src: pictureUrl(frame.id) }),
        h("span.yes", {}, icon("yes")),
        h("span.no", {}, icon("no")),
      );
    fill(this.#strip, this.#stackBar.hidden ? [] : frames.map(thumbnail));
    this.#showFrame(first);
  }

  #showFrame(image) {
    this.#image = image;
    this.#title.textContent = imageName(image);
    this.#stage.show(image);
    this.#updateMarks();
    if (preference("zoom") && this.#stage.box) this.#stage.toggleZoom();
    this.#strip
      .querySelector("[aria-current=true]")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
    // Keys must still reach the dialog when the focused control has just been replaced.
    if (!this.#dialog.contains(document.activeElement)) this.#dialog.focus();
  }

  #updateMarks() {
    fill(this.#details, details(this.#image, this.#marks?.of(this.#image.id)));
    [...this.#strip.children].forEach((element, index) => {
      element.dataset.mark = markName(this.#marks.of(this.#frames[index].id)?.relevant);
      element.setAttribute("aria-current", this.#frames[index] === this.#image);
    });
    this.#updateControls();
  }

  #updateControls() {
    const { yes, no, similar, zoom } = this.#buttons;
    const [answer, { drawn }] = [this.#marks?.of(this.#image.id), this.#stage];
    this.#stage.outline(answer?.box ?? this.#image.box, Boolean(answer?.box));
    yes.setAttribute("aria-pressed", answer?.relevant === true && !drawn);
    no.setAttribute("aria-pressed", answer?.relevant === false);
    zoom.setAttribute("aria-pressed", this.#stage.isZoomed);
    similar.classList.toggle("primary", Boolean(drawn));
    const isUnsaved = Boolean(this.#marks?.isUnsaved(this.#image.id));
    const uses = this.#marks ? "“Yes” and “More like this” now mean" : "“More like this” now means";
    const advice = drawn ? `${uses} this part.` : "Drag a box around a part. Scroll to zoom.";
    this.#hint.textContent = isUnsaved ? "This mark is not saved yet. Trying again…" : advice;
    this.#hint.classList.toggle("error", isUnsaved);
  }
}
