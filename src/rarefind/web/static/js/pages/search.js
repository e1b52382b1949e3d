// The page of one search: results to mark, and progress. The order changes only when asked to.

import { activity } from "../activity.js";
import { get, post, searchPath, send } from "../api.js";
import { Gallery } from "../pictures/gallery.js";
import { currentRoute, go } from "../route.js";
import { ActionBar } from "../search/action-bar.js";
import { isTyping, showQuery } from "../search/box.js";
import { openExport } from "../search/export.js";
import { Marks } from "../search/marks.js";
import { deleteConcept, nameSearch } from "../search/naming.js";
import { outbox } from "../search/outbox.js";
import { Panel } from "../search/panel.js";
import { VIEWS, emptyView, isStacked, showTabCounts, tabs } from "../search/views.js";
import { preference } from "../session.js";
import { fill, h } from "../ui/dom.js";
import { counted, searchName } from "../ui/format.js";
import { reporting, toast } from "../ui/toast.js";
import { emptyCollection } from "./browse.js";

export async function searchPage({ key }, signal) {
  const search = await get(searchPath(key));
  const marks = new Marks(search.key, signal);
  await marks.sync();
  signal.throwIfAborted();
  showQuery(search.text);
  return new SearchPage(search, marks, signal);
}

class SearchPage {
  #search;
  #marks;
  #gallery;
  #panel;
  #bar;
  #tabs = h("nav.tabs", { "aria-label": "Views" });
  #view = "best";
  #isStale = false;
  #imagesRanked = 0;
  #logLength = activity.latest.log_length;
  #progressRequest;

  constructor(search, marks, signal) {
    this.#marks = marks;
    const actions = {
      undo: () => this.#undo(),
      update: () => this.#update(),
      rejectRest: () => this.#rejectRest(),
      togglePanel: () => this.#panel.toggle(),
      name: () => nameSearch(this.#search, this.#reloadSearch, this.#gallery.filters),
      remove: () => deleteConcept(this.#search, this.#reloadSearch),
      export: () => openExport(this.#search, this.#gallery.filters),
      setCutoff: this.#setCutoff,
    };
    const loadFrames = ({ id }) => this.#ask("/event", { id });
    this.#gallery = new Gallery({ marks, signal, loadFrames, restack: actions.update });
    this.#panel = new Panel(actions);
    this.#bar = new ActionBar(actions);
    this.#showSearch(search);
    const { grid, tools, chips } = this.#gallery;
    const results = h(
      ".results",
      {},
      h(".toolbar", {}, this.#tabs, tools),
      chips,
      grid.element,
      this.#bar.element,
    );
    this.element = h("main.workspace", {}, results, this.#panel.element);
    this.shortcuts = this.#shortcuts(actions);

    grid.addEventListener("change", () => this.#showBar());
    marks.addEventListener("change", () => (grid.update(), this.#showBar()));
    outbox.addEventListener("change", () => ((this.#isStale = true), this.#showBar()), { signal });
    outbox.addEventListener("saved", () => this.#loadProgress(), { signal });
    outbox.addEventListener("refused", () => (this.#logLength = null), { signal });
    activity.addEventListener("change", () => this.#follow(), { signal });
  }

  show({ view, filters }) {
    this.#view = Object.hasOwn(VIEWS, view) ? view : "best";
    this.#gallery.setFilters(filters ?? this.#search.filters);
    fill(this.#tabs, tabs(this.#view));
    this.#tabs.querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
    this.#update();
  }

  #shortcuts(actions) {
    const answer = (relevant) => () => {
      const { current, grid } = this.#gallery;
      if (!current) return;
      // After scrolling, the first press only moves to what can be seen.
      if (!grid.isInView(current))
        return grid.focus(grid.tiles.find((tile) => grid.isInView(tile)));
      this.#marks.set(current.frames, relevant);
      grid.step(relevant === null ? 0 : 1);
    };
    const views = Object.keys(VIEWS).map((view, index) => [
      index + 1,
      () => go({ ...currentRoute(), view }),
    ]);
    return {
      ...this.#gallery.shortcuts,
      ...Object.fromEntries(views),
      y: answer(true),
      n: answer(false),
      Backspace: answer(null),
      Delete: answer(null),
      u: actions.undo,
      "Ctrl+z": actions.undo,
      x: actions.rejectRest,
      r: actions.update,
      s: actions.name,
      e: actions.export,
    };
  }

  #ask(path, body, signal) {
    return post(
      searchPath(this.#search.key, path),
      { ...body, filters: this.#gallery.filters },
      signal,
    );
  }

  /** Rank again, with every mark made so far. */
  async #update({ takeFocus = true } = {}) {
    const [view, { grid }] = [this.#view, this.#gallery];
    const byEvent = preference("stacks") && isStacked(view);
    const load = async (seen, count, signal) => {
      const isFirst = !seen.length;
      if (isFirst && !outbox.error) await outbox.flush();
      const reply = await this.#ask(
        "/results",
        { view, seen, count, by_event: byEvent, progress: isFirst },
        signal,
      );
      if (isFirst) {
        [this.#isStale, this.#imagesRanked] = [false, reply.progress.images];
        this.#showProgress(reply.progress);
      }
      return reply.results;
    };
    const empty = () =>
      activity.latest.images ? emptyView(view, this.#gallery.isFiltered) : emptyCollection();
    await grid.show({ load, empty });
    // Taking the focus from someone who is typing would turn their letters into marks.
    const isBusy = isTyping() || document.querySelector("dialog[open]");
    if (takeFocus && !isBusy) grid.focus(grid.current);
  }

  /** The unmarked tiles that have been seen, or null in a view where they cannot be rejected. */
  #rest() {
    if (!isStacked(this.#view)) return null;
    const { tiles, isReplacing } = this.#gallery.grid;
    return isReplacing ? [] : tiles.filter((tile) => tile.wasSeen && tile.verdict === null);
  }

  #rejectRest() {
    const ids = this.#rest()?.flatMap((tile) => tile.frames.filter((id) => !this.#marks.of(id)));
    if (!ids?.length) return;
    this.#marks.set(ids, false);
    toast(`Marked ${counted(ids.length, "picture")} no.`);
    if (!outbox.error) this.#update();
  }

  #undo() {
    const ids = new Set(this.#marks.undo());
    const { grid } = this.#gallery;
    const tile =
      !grid.isReplacing && grid.tiles.find(({ frames }) => frames.some((id) => ids.has(id)));
    if (tile) grid.focus(tile);
    else if (ids.size) (toast(`Took back ${counted(ids.size, "mark")}.`), this.#update());
  }

  #setCutoff = reporting(async (cutoff) => {
    await send("PATCH", searchPath(this.#search.key), { cutoff });
    await (this.#view === "matches" ? this.#update({ takeFocus: false }) : this.#loadProgress());
  });

  #reloadSearch = async () => this.#showSearch(await get(searchPath(this.#search.key)));

  /** Keep up with other people's marks, and with the indexer. */
  async #follow() {
    if (activity.error) return;
    const { images, log_length: logLength } = activity.latest;
    const { grid } = this.#gallery;
    const isEmpty = grid.isExhausted && !grid.isReplacing && !grid.tiles.length;
    if (isEmpty && images > this.#imagesRanked) this.#update({ takeFocus: false });
    this.#showBar();
    if (logLength !== this.#logLength && (await this.#marks.sync().catch(() => false))) {
      this.#logLength = logLength;
      this.#loadProgress();
    }
  }

  /** A failure here is not news: the header says when the server is away, and a later call mends it. */
  async #loadProgress() {
    this.#progressRequest?.abort();
    const { signal } = (this.#progressRequest = new AbortController());
    const progress = await this.#ask("/progress", {}, signal).catch(() => null);
    if (progress) this.#showProgress(progress);
  }

  #showSearch(search) {
    this.#search = search;
    this.#panel.showSearch(search);
    document.title = `${searchName(search)} · rarefind`;
  }

  #showProgress(progress) {
    this.#progressRequest?.abort();
    this.#panel.showProgress(progress);
    showTabCounts(this.#tabs, progress.marked);
  }

  #showBar() {
    this.#bar.show({
      canUndo: this.#marks.canUndo,
      rest: this.#rest()?.length ?? null,
      isStale: this.#isStale,
      newImages: this.#gallery.grid.isReplacing ? 0 : activity.latest.images - this.#imagesRanked,
    });
  }
}
