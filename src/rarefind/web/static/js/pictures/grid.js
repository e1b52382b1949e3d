// The grid with endless scroll. It only ever adds below, so nothing moves while someone marks.

import { activity, indexingSummary } from "../activity.js";
import { preference, session } from "../session.js";
import { failure, spinner } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { justify } from "./layout.js";
import { measure } from "./picture.js";
import { Tile } from "./tile.js";

const PAGE = 60;
const GAP = 6;
const ROW_HEIGHTS = [140, 200, 320];
const LOOK_AHEAD_PIXELS = 500;
const PART_IN_VIEW = 0.7;
const GLANCE_MS = 400;

/** Fires "change" when tiles are added or come into view. */
export class Grid extends EventTarget {
  tiles = [];
  /** The tile that keys act on. There is none once they have gone past the last. */
  current = null;
  isExhausted = false;
  #rows = h(".rows");
  #end = h(".grid-end", { tabindex: -1 });
  /** While there is no current tile, the place of the one that would come next. */
  #next = 0;
  #placed = 0;
  #width = 0;
  #loading = null;
  #hasFailed = false;
  #tileOf = new WeakMap();
  #watcher;
  #options;
  #source;

  /** `open(tile)` shows a tile at full size. */
  constructor(options) {
    super();
    this.#options = options;
    const onscroll = () => this.#fillScreen();
    this.element = h("section.grid", { "aria-label": "Pictures", onscroll }, this.#rows, this.#end);
    this.#rows.addEventListener("focusin", ({ target }) =>
      this.#select(this.#tileOf.get(target.closest(".tile"))),
    );
    // Left to itself, the browser would scroll a pressed tile into view, and so from under the pointer.
    this.#rows.addEventListener("mousedown", (event) => {
      event.preventDefault();
      event.target.closest(".tile")?.focus({ preventScroll: true });
    });
    this.#rows.addEventListener("pictureshown", () => this.#changed());
    this.#watcher = new IntersectionObserver((entries) => this.#noteInView(entries), {
      root: this.element,
      threshold: PART_IN_VIEW,
    });
    const resizing = new ResizeObserver(
      () => this.#rows.clientWidth !== this.#width && this.layOut(),
    );
    resizing.observe(this.#rows);
    options.signal.addEventListener("abort", () => {
      resizing.disconnect();
      this.#loading?.abort();
    });
  }

  /**
   * Start again. `source.load(seen, count, signal)` gives the next images, and `source.empty()` what to
   * show if there are none. What is on the screen stays until they have come.
   */
  show(source) {
    this.#loading?.abort();
    this.#source = source;
    this.#rows.inert = true;
    return this.#load({ replace: true });
  }

  /** Look for more, even after the end was reached. */
  async extend() {
    await (this.#loading?.done ?? this.#load({ replace: false }));
  }

  get isReplacing() {
    return this.#rows.inert;
  }

  update() {
    for (const tile of this.tiles) tile.update();
  }

  showEnd() {
    const count = counted(this.tiles.length, "result");
    const closing = this.#isAtLimit
      ? `A list ends at ${count}. Use a filter to see others.`
      : `That is all${indexingSummary(activity.latest) ? " so far" : ""}: ${count}.`;
    fill(
      this.#end,
      this.isExhausted && (this.tiles.length ? h("p", {}, closing) : this.#source.empty()),
    );
  }

  layOut() {
    this.#width = this.#rows.clientWidth;
    const hadFocus = this.#rows.contains(document.activeElement);
    this.#rows.replaceChildren();
    this.#placed = 0;
    this.#placeNewTiles();
    if (hadFocus) this.focus(this.current);
    this.#fillScreen();
  }

  focus(tile) {
    if (!tile?.element.isConnected) return;
    tile.element.focus({ preventScroll: true });
    this.#select(tile);
    tile.element.parentElement.scrollIntoView({ block: "nearest" });
  }

  isInView(tile) {
    const [row, frame] = [tile.element.parentElement, this.element].map((each) =>
      each?.getBoundingClientRect(),
    );
    return (
      Boolean(row) &&
      row.top + row.height / 2 > frame.top &&
      row.top + row.height / 2 < frame.bottom
    );
  }

  step(by) {
    if (this.current) this.focus(this.tiles[this.tiles.indexOf(this.current) + by]);
    else if (by < 0) this.focus(this.tiles[this.#next - 1]);
  }

  /** Move on from a tile that has been answered, to the end if need be, never to stay on it. */
  leave(tile) {
    this.#next = this.tiles.indexOf(tile) + 1;
    if (this.tiles[this.#next]?.element.isConnected) return this.focus(this.tiles[this.#next]);
    this.#select(null);
    this.#end.focus();
  }

  stepRow(by) {
    if (!this.current) return this.step(by);
    const row = this.current?.element.parentElement?.[by > 0 ? "nextSibling" : "previousSibling"];
    const middle = (element) => element.getBoundingClientRect().x + element.offsetWidth / 2;
    const distance = (element) => Math.abs(middle(element) - middle(this.current.element));
    const [nearest] = [...(row?.children ?? [])].sort((a, b) => distance(a) - distance(b));
    this.focus(this.#tileOf.get(nearest));
  }

  #load({ replace }) {
    const loading = (this.#loading = new AbortController());
    this.#hasFailed = false;
    if (!replace || !this.tiles.length) fill(this.#end, spinner());
    loading.done = this.#source
      .load(replace ? [] : this.tiles.map((tile) => tile.image.id), PAGE, loading.signal)
      .then(measure)
      .then((images) => loading.signal.aborted || this.#add(images, replace))
      .catch((error) => {
        if (loading.signal.aborted) return;
        if (replace) this.#clear();
        [this.#loading, this.#hasFailed] = [null, true];
        fill(
          this.#end,
          failure(error, () => this.#load({ replace })),
        );
        this.#changed();
      });
    return loading.done;
  }

  get #isAtLimit() {
    return this.tiles.length > session.most_ids - PAGE;
  }

  #clear() {
    this.#watcher.disconnect();
    this.#rows.replaceChildren();
    this.#rows.inert = false;
    [this.tiles, this.current, this.#next, this.#placed, this.element.scrollTop] = [
      [],
      null,
      0,
      0,
      0,
    ];
  }

  #add(images, replace) {
    const isReopened = this.isExhausted && !replace;
    if (replace) this.#clear();
    for (const image of images) {
      const tile = new Tile(image, this.#options.marks, () => this.#options.open(tile));
      this.tiles.push(tile);
      this.#tileOf.set(tile.element, tile);
      this.#watcher.observe(tile.element);
    }
    this.isExhausted = images.length < PAGE || this.#isAtLimit;
    this.#loading = null;
    this.showEnd();
    if (isReopened) this.layOut();
    else this.#placeNewTiles();
    if (document.activeElement === this.#end) this.focus(this.tiles[this.#next]);
    this.#select(this.current ?? this.tiles[this.#next]);
    this.#changed();
    this.#fillScreen();
  }

  #placeNewTiles() {
    const waiting = this.tiles.slice(this.#placed);
    const width = (this.#width = this.#rows.clientWidth);
    const height = ROW_HEIGHTS[preference("size")] * (width < 600 ? 0.8 : 1);
    const ratios = waiting.map((tile) => tile.ratio);
    for (const row of justify(ratios, { width, height, gap: GAP, isFinal: this.isExhausted })) {
      const tiles = waiting.slice(row.start, row.stop);
      for (const tile of tiles) tile.resize(tile.ratio * row.height, row.height);
      const style = { height: `${row.height}px`, gap: `${GAP}px`, marginBottom: `${GAP}px` };
      this.#rows.append(
        h(
          ".row",
          { style },
          tiles.map((tile) => tile.element),
        ),
      );
      this.#placed += tiles.length;
    }
  }

  #fillScreen() {
    const { scrollHeight, scrollTop, clientHeight, isConnected } = this.element;
    const isNearEnd = scrollHeight - scrollTop - clientHeight < LOOK_AHEAD_PIXELS;
    if (isNearEnd && isConnected && this.#source && !this.isExhausted && !this.#hasFailed)
      this.extend();
  }

  #select(tile) {
    this.current?.element.setAttribute("tabindex", -1);
    tile?.element.setAttribute("tabindex", 0);
    this.current = tile;
  }

  /** A tile that only flashed past, in a fast scroll or between two clicks, has not been seen. */
  #noteInView(entries) {
    const entered = entries.filter(({ intersectionRatio }) => intersectionRatio >= PART_IN_VIEW);
    setTimeout(() => {
      for (const tile of entered.map(({ target }) => this.#tileOf.get(target))) {
        tile.wasInView ||= this.isInView(tile);
      }
      this.#changed();
    }, GLANCE_MS);
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
