// The page of a sorting: a class at a time, least sure first. One key moves a picture or an event,
// and one confirms the screen.

import { get, post } from "../api.js";
import { Gallery } from "../pictures/gallery.js";
import { currentRoute, go } from "../route.js";
import { ActionBar } from "../search/action-bar.js";
import { isTyping } from "../search/box.js";
import { openConceptsExport } from "../search/export.js";
import { outbox } from "../search/outbox.js";
import { preference } from "../session.js";
import { Answers, sortingPath } from "../sort/answers.js";
import { addClasses, changeClass, chooseClasses, exportSorting } from "../sort/dialogs.js";
import { CLASS_KEYS, ClassPanel } from "../sort/panel.js";
import { button, choice, notice } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { toast } from "../ui/toast.js";

const WORDS = {
  rest: "Confirm the screen",
  restTitle: "Every picture that has been on the screen is of the class that it shows",
  restSymbol: "yes",
  start: "Move what is wrong with a class's key, then confirm the screen",
};

export const sortPage = async ({ key }, signal) =>
  new SortPage(await get(sortingPath(key)), signal);

class SortPage {
  #sorting;
  #answers;
  #gallery;
  #panel;
  #bar;
  #title = h("h1");
  #named = choice("Show those already named", { onchange: () => this.#update() });
  #view = "teach";
  #counts = [];
  #labels = new WeakMap();
  #countsRequest;

  constructor(sorting, signal) {
    [this.#sorting, this.#answers] = [sorting, new Answers(sorting.key)];
    document.title = `${sorting.name} · rarefind`;
    const filters = () => this.#gallery.filters;
    const open = (view) => (view === this.#view ? this.#update() : go({ ...currentRoute(), view }));
    this.actions = {
      undo: () => this.#undo(),
      update: () => this.#update(),
      rejectRest: () => this.#confirm(),
      togglePanel: () => this.#panel.toggle(),
      add: () => addClasses(sorting, () => this.#update()),
      change: (own) => changeClass(sorting, own, this.#counts, open),
      exportClasses: () => exportSorting(sorting, filters()),
      exportDetections: () =>
        openConceptsExport(
          this.#classes.map(({ key }) => key),
          { name: sorting.name, filters: filters(), kind: "detections" },
        ),
    };
    this.#gallery = new Gallery({
      marks: null,
      signal,
      restack: this.actions.update,
      loadFrames: ({ frames }) => post(sortingPath(sorting.key, "/images"), { ids: frames }),
      namingKeys: (ids, next) => this.#namingKeys(() => ids, next),
    });
    this.#panel = new ClassPanel(sorting, this.actions);
    this.#bar = new ActionBar(this.actions, WORDS);
    const { grid, tools, chips } = this.#gallery;
    const toolbar = h(".toolbar", {}, h(".welcome", {}, this.#title, this.#named), tools);
    const results = h(".results.sorting", {}, toolbar, chips, grid.element, this.#bar.element);
    this.element = h("main.workspace", {}, results, this.#panel.element);
    grid.addEventListener("change", () => this.#showAnswers());
    outbox.addEventListener("change", () => this.#showAnswers(), { signal });
    outbox.addEventListener("saved", () => this.#loadCounts().catch(() => {}), { signal });
    outbox.addEventListener("refused", this.actions.update, { signal });
  }

  get shortcuts() {
    const { current, grid } = this.#gallery;
    // After scrolling, the first press only moves to what can be seen.
    const frames = () =>
      current && grid.isInView(current)
        ? current.frames
        : grid.focus(current && grid.tiles.find((tile) => grid.isInView(tile)));
    return {
      ...this.#gallery.shortcuts,
      ...this.#namingKeys(frames, () => grid.leave(current)),
      u: this.actions.undo,
      "Ctrl+z": this.actions.undo,
      x: this.actions.rejectRest,
      r: this.actions.update,
      e: this.actions.exportClasses,
    };
  }

  show({ view, filters }) {
    this.#view = view ?? "teach";
    this.#gallery.setFilters(filters ?? {});
    this.#update();
  }

  get #classes() {
    return this.#counts.filter(({ key }) => key);
  }

  /** `ids()` gives the pictures that a key is about, if any, and `next()` moves on from them. */
  #namingKeys(ids, next) {
    const naming = (choose) => () => {
      const own = ids();
      if (own) choose((classes) => (this.#name(own, classes), next()));
    };
    const keys = this.#classes
      .slice(0, CLASS_KEYS.length)
      .map(({ key }, place) => [CLASS_KEYS[place], naming((name) => name([key]))]);
    return {
      ...Object.fromEntries(keys),
      0: naming((name) => name([])),
      c: naming((name) => chooseClasses(this.#classes, name)),
    };
  }

  #name(ids, classes) {
    const origin = this.#view === "teach" ? "suggestions" : "results";
    this.#answers.give(
      ids.map((id) => [id, classes]),
      ids.length > 1 ? "stack" : origin,
    );
  }

  #ask(path, body, signal) {
    const { filters } = this.#gallery;
    return post(sortingPath(this.#sorting.key, path), { ...body, filters }, signal);
  }

  async #update() {
    const [view, { grid }] = [this.#view, this.#gallery];
    const wanted = { view, named: this.#named.control.checked, by_event: preference("stacks") };
    const load = async (seen, count, signal) => {
      if (!seen.length) await outbox.settle().catch(() => {});
      const images = await this.#ask("/results", { ...wanted, seen, count }, signal);
      if (!seen.length) {
        await this.#loadCounts(signal);
        if (!outbox.waiting) this.#answers.given.clear();
      }
      return images;
    };
    const empty = () =>
      wanted.named
        ? notice("picture", "Nothing here has been named yet")
        : notice("yes", "Nothing is left to check here", "Choose another class.");
    await grid.show({ load, empty });
    if (!isTyping() && !document.querySelector("dialog[open]")) grid.focus(grid.current);
  }

  async #loadCounts(signal) {
    const request = (this.#countsRequest = this.#ask("/counts", {}, signal));
    const counts = await request;
    if (request !== this.#countsRequest && this.#counts.length) return;
    this.#counts = counts;
    this.#panel.show(counts, this.#view);
    const own = counts.find(({ key }) => (key ?? "unsorted") === this.#view);
    fill(this.#title, own ? (own.name ?? "Unsorted") : "Most useful to name");
  }

  /** The keys of the classes that the server gave a tile. */
  #guessed({ image }) {
    const names = [image.label ?? []].flat();
    return this.#classes.filter(({ name }) => names.includes(name)).map(({ key }) => key);
  }

  /** The tiles that have been seen, and that hold a picture with no answer. */
  #rest() {
    const { tiles, isReplacing } = this.#gallery.grid;
    const isOpen = ({ frames }) => frames.some((id) => !this.#answers.given.has(id));
    return isReplacing
      ? []
      : tiles.filter((tile) => tile.wasSeen && !tile.image.mark && isOpen(tile));
  }

  #confirm() {
    const answers = this.#rest().flatMap((tile) =>
      tile.frames
        .filter((id) => !this.#answers.given.has(id))
        .map((id) => [id, this.#labels.get(tile).guessed]),
    );
    if (!answers.length) return;
    this.#answers.give(answers, "rest");
    toast(`Confirmed ${counted(answers.length, "picture")}.`);
    if (!outbox.error) this.#update();
  }

  #undo() {
    const [ids, { grid }] = [this.#answers.undo(), this.#gallery];
    const tile = !grid.isReplacing && grid.tiles.find(({ frames }) => frames.includes(ids[0]));
    if (tile) return grid.focus(tile);
    toast(`Took back ${counted(ids.length, "answer")}.`);
    if (ids.length) this.#update();
  }

  #showAnswers() {
    const { given } = this.#answers;
    for (const tile of this.#gallery.grid.tiles) {
      if (!this.#labels.has(tile)) this.#addLabel(tile);
      const { element, guessed } = this.#labels.get(tile);
      const keys = tile.frames.flatMap((id) => given.get(id) ?? guessed);
      const names = this.#classes.filter(({ key }) => keys.includes(key)).map(({ name }) => name);
      const isNamed = tile.image.mark || tile.frames.every((id) => given.has(id));
      const text = names.join(" + ") || "None of these";
      if (element.ariaLabel !== text) fill(element, h("span.label", {}, text)).ariaLabel = text;
      tile.element.classList.toggle("named", Boolean(isNamed));
    }
    this.#bar.show({
      canUndo: this.#answers.canUndo,
      rest: this.#named.control.checked ? null : this.#rest().length,
      isStale: given.size > 0,
    });
  }

  #addLabel(tile) {
    const choose = () => chooseClasses(this.#classes, (keys) => this.#name(tile.frames, keys));
    const element = button("", choose, { kind: "over.class", tabindex: -1, title: "Name it (C)" });
    this.#labels.set(tile, { element, guessed: this.#guessed(tile) });
    tile.element.append(h(".answers", {}, element));
  }
}
