// What browsing and searching share: the grid, its viewer, the filters and the display options.

import { filterChips, openFilters } from "../search/filters.js";
import { searchLike } from "../search/start.js";
import { prefer, preference } from "../session.js";
import { button, iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { Grid } from "./grid.js";
import { Viewer } from "./viewer.js";

export class Gallery {
  filters = {};
  chips = h(".chips");

  /** In a search or a sorting, `options` also has `restack` and those of the viewer. */
  constructor(options) {
    const open = (tile) => new Viewer(this.grid, tile, options);
    this.grid = new Grid({ ...options, open });
    const withCurrent = (action) => () => this.current && action(this.current);
    const stacks = this.#switch("stacks", "Stack events", "stack", "G", options.restack);
    const zoom = this.#switch("zoom", "Zoom to boxes", "zoom", "Z", () => this.grid.update());
    const resize = (size) => (prefer("size", size), this.grid.layOut());
    const filter = () => openFilters(this.filters, options.marks?.key);
    this.tools = h(
      ".tools",
      {},
      button("Filters", filter, { symbol: "filter", kind: "quiet" }),
      options.restack && [stacks, zoom],
      iconButton("Picture size", () => resize((preference("size") + 1) % 3), {
        symbol: "size",
        key: "+ and −",
        repeats: true,
      }),
    );
    const larger = () => resize(Math.min(preference("size") + 1, 2));
    this.shortcuts = {
      ArrowLeft: () => this.grid.step(-1),
      ArrowRight: () => this.grid.step(1),
      ArrowUp: () => this.grid.stepRow(-1),
      ArrowDown: () => this.grid.stepRow(1),
      Enter: withCurrent(open),
      " ": withCurrent(open),
      m: withCurrent((tile) => searchLike(tile.image)),
      f: filter,
      "+": larger,
      "=": larger,
      "-": () => resize(Math.max(preference("size") - 1, 0)),
      ...(options.restack && { g: () => stacks.click(), z: () => zoom.click() }),
    };
  }

  /** The tile that keys act on. There is none while new results are on their way. */
  get current() {
    return this.grid.isReplacing ? null : this.grid.current;
  }

  setFilters(filters) {
    this.filters = filters;
    fill(this.chips, filterChips(filters));
  }

  #switch(name, label, symbol, key, apply) {
    const flip = () => {
      prefer(name, !preference(name));
      element.setAttribute("aria-pressed", preference(name));
      apply();
    };
    const element = iconButton(label, flip, {
      symbol,
      key,
      repeats: true,
      "aria-pressed": String(preference(name)),
    });
    return element;
  }
}
