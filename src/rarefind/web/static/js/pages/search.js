// The page of one search: results to mark, and progress. The order changes only when asked to.

import { activity } from "../activity.js";
import { get, post, searchPath, send } from "../api.js";
import { Gallery } from "../pictures/gallery.js";
import { currentRoute, go } from "../route.js";
import { ActionBar } from "../search/action-bar.js";
import { disputed } from "../search/actions.js";
import { isTyping, showQuery } from "../search/box.js";
import { disputeMessage, openDisputes } from "../search/disputes.js";
import { openExport } from "../search/export.js";
import { Marks } from "../search/marks.js";
import { deleteConcept, nameSearch, restoreConcept } from "../search/naming.js";
import { markSeen, showNewTab } from "../search/news.js";
import { outbox } from "../search/outbox.js";
import { Panel } from "../search/panel.js";
import { carryFilters } from "../search/start.js";
import {
  VIEWS,
  canRejectRest,
  emptyView,
  isStacked,
  showTabCounts,
  tabs,
} from "../search/views.js";
import { preference } from "../session.js";
import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted, searchName, undoMessage } from "../ui/format.js";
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
  #deletion = h(".banner", { role: "alert" });
  #disputes = h(".banner", { hidden: true });
  #view = "best";
  #isStale = false;
  /** The progress that came with the results. */
  #ranked = { images: 0 };
  #searchRequests = 0;
  #logLength = activity.latest.log_length;
  #images = activity.latest.images;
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
      export: () =>
        openExport(this.#search, { filters: this.#gallery.filters, shown: this.#shownMatches() }),
      setCutoff: (cutoff) => this.#setCutoff({ cutoff }),
      setRecall: (recall) => this.#setCutoff({ recall }),
      filters: () => this.#gallery.filters,
    };
    const loadFrames = ({ id }) => this.#ask("/event", { id });
    this.#gallery = new Gallery({ marks, signal, loadFrames, restack: actions.update });
    this.#panel = new Panel(search.key, actions);
    this.#bar = new ActionBar(actions);
    const { grid, tools, chips } = this.#gallery;
    const forNarrow = h(
      ".for-narrow",
      {},
      button("Save", actions.name, { kind: "quiet" }),
      button("Export", actions.export, { kind: "quiet" }),
    );
    const restore = () => restoreConcept(this.#search, this.#reloadSearch);
    fill(
      this.#deletion,
      h("p", {}, "This was deleted. Its marks are kept, but it teaches nothing."),
      button("Bring it back", restore),
    );
    const compare = () => openDisputes(search.key, () => this.#showBar());
    fill(this.#disputes, h("p"), button("Compare", compare));
    this.#showSearch(search);
    const results = h(
      ".results",
      {},
      h(".toolbar", {}, this.#tabs, forNarrow, tools),
      chips,
      grid.element,
      this.#deletion,
      this.#disputes,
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
    signal.addEventListener("abort", () => (this.#searchRequests++, carryFilters(undefined)));
  }

  show({ view, filters }) {
    this.#view = Object.hasOwn(VIEWS, view) ? view : "best";
    this.#gallery.setFilters(filters ?? this.#search.filters);
    fill(this.#tabs, tabs(this.#view));
    this.#tabs.querySelector("[aria-current]").scrollIntoView({ block: "nearest" });
    this.#update({ isLook: true });
  }

  #shortcuts(actions) {
    const answer = (relevant) => () => {
      const { current, grid } = this.#gallery;
      if (!current) return;
      // After scrolling, the first press only moves to what can be seen.
      if (!grid.isInView(current))
        return grid.focus(grid.tiles.find((tile) => grid.isInView(tile)));
      if (current.answer(relevant) && relevant !== null) grid.leave(current);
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
  async #update({ takeFocus = true, isLook = false } = {}) {
    const [view, { grid }] = [this.#view, this.#gallery];
    const byEvent = preference("stacks") && isStacked(view);
    const load = async (seen, count, signal) => {
      const isFirst = !seen.length;
      if (isFirst) await outbox.settle().catch(() => {});
      if (isFirst && view === "new" && isLook) await markSeen(this.#search.key);
      const reply = await this.#ask(
        "/results",
        { view, seen, count, by_event: byEvent, progress: isFirst },
        signal,
      );
      if (isFirst) {
        [this.#isStale, this.#ranked] = [false, reply.progress];
        this.#marks.origin = { teach: "suggestions", audit: "audit" }[view] ?? "results";
        this.#showProgress(reply.progress);
      }
      // The model's opinion would sway an audit's answers.
      return reply.results.map((hit) => (view === "audit" ? { ...hit, probability: null } : hit));
    };
    const empty = () => (this.#ranked.images ? emptyView(view, this.#ranked) : emptyCollection());
    await grid.show({ load, empty });
    // Taking the focus from someone who is typing would turn their letters into marks.
    const isBusy = isTyping() || document.querySelector("dialog[open]");
    if (takeFocus && !isBusy) grid.focus(grid.current);
  }

  /** The unmarked tiles that have been seen, or null in a view where they cannot be rejected. */
  #rest() {
    if (!canRejectRest(this.#view)) return null;
    const { tiles, isReplacing } = this.#gallery.grid;
    return isReplacing ? [] : tiles.filter((tile) => tile.wasSeen && tile.verdict === null);
  }

  #rejectRest() {
    const ids = this.#rest()?.flatMap((tile) => tile.frames.filter((id) => !this.#marks.of(id)));
    if (!ids?.length || !this.#marks.rejectRest(ids)) return;
    toast(`Marked ${counted(ids.length, "picture")} no.`);
    if (!outbox.error) this.#update();
  }

  /** The unmarked pictures that Matches is showing: those that a person has let stand. */
  #shownMatches() {
    const { tiles, isReplacing } = this.#gallery.grid;
    if (this.#view !== "matches" || isReplacing) return [];
    const standing = tiles.filter((tile) => tile.verdict === null);
    return standing.flatMap((tile) => tile.frames.filter((id) => !this.#marks.of(id)));
  }

  #undo() {
    const ids = this.#marks.undo();
    const [{ grid }, changed] = [this.#gallery, new Set(ids)];
    const tile =
      !grid.isReplacing && grid.tiles.find(({ frames }) => frames.some((id) => changed.has(id)));
    if (!tile || ids.length > tile.frames.length) toast(undoMessage(ids));
    if (tile) grid.focus(tile);
    else if (ids.length) this.#update();
  }

  #setCutoff = reporting(async (change) => {
    await send("PATCH", searchPath(this.#search.key), change).catch((error) => {
      this.#panel.revertCutoff();
      throw new Error(`The cutoff was not saved. ${error.message}`);
    });
    await this.#reloadSearch();
    this.#loadProgress();
    if (this.#view === "matches") await this.#update({ takeFocus: false });
  });

  /** Its name, its cutoff and whether it is deleted, which anyone may have changed. */
  #reloadSearch = async () => {
    const request = ++this.#searchRequests;
    const search = await get(searchPath(this.#search.key));
    if (request !== this.#searchRequests || JSON.stringify(search) === JSON.stringify(this.#search))
      return;
    this.#isStale ||= search.cutoff !== this.#search.cutoff;
    this.#showSearch(search);
    this.#loadProgress();
  };

  /** Keep up with other people's changes, and with the indexer. */
  async #follow() {
    if (activity.error) return;
    const { images, log_length: logLength } = activity.latest;
    const { grid } = this.#gallery;
    const isEmpty = grid.isExhausted && !grid.isReplacing && !grid.tiles.length;
    if (isEmpty && images > this.#ranked.images) this.#update({ takeFocus: false });
    if (this.#images !== (this.#images = images)) showNewTab(this.#tabs, this.#search.key);
    this.#showBar();
    this.#reloadSearch().catch(() => {});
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
    this.#deletion.hidden = !search.deleted;
    carryFilters(search.filters);
    document.title = `${searchName(search)} · rarefind`;
  }

  #showProgress(progress) {
    this.#progressRequest?.abort();
    this.#panel.showProgress(progress);
    showTabCounts(this.#tabs, progress);
    showNewTab(this.#tabs, this.#search.key);
  }

  #showBar() {
    const disputes = disputed.of(this.#search.key);
    this.#disputes.hidden = !disputes.length;
    fill(this.#disputes.firstChild, disputeMessage(disputes));
    this.#bar.show({
      disputes: disputes.length,
      canUndo: this.#marks.canUndo,
      rest: this.#rest()?.length ?? null,
      isStale: this.#isStale,
      newImages: this.#gallery.grid.isReplacing ? 0 : activity.latest.images - this.#ranked.images,
    });
  }
}
