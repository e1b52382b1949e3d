// The panel of a sorting: its classes with their keys and counts, and how much is still wrong.

import { currentRoute, href } from "../route.js";
import { button, iconButton, statistic } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number } from "../ui/format.js";

/** The keys that move a picture to the first classes. Other letters have other work. */
export const CLASS_KEYS = [..."123456789abdhijklnopqtvwy"];

export class ClassPanel {
  #summary = h("section", { "aria-label": "Progress" });
  #list = h("nav.classes", { "aria-label": "Classes" });
  #change;

  /** `actions` has add, change, exportClasses and exportDetections. */
  constructor({ name }, actions) {
    this.#change = actions.change;
    this.element = h(
      "aside.panel",
      { "aria-label": "This sorting" },
      iconButton("Close the panel", () => this.toggle(), { symbol: "no", kind: "quiet.close" }),
      h("section.query", {}, h("h1", {}, name)),
      this.#summary,
      h("section", {}, this.#list, button("Add classes", actions.add, { symbol: "add" })),
      h(
        "section.actions",
        {},
        button("Export", actions.exportClasses, { symbol: "download" }),
        button("Detections", actions.exportDetections, { symbol: "download" }),
      ),
    );
    this.#list.addEventListener("click", () => this.element.classList.remove("open"));
  }

  toggle() {
    this.element.classList.toggle("open");
  }

  show(counts, view) {
    const sum = (field) => counts.reduce((total, each) => total + each[field], 0);
    fill(
      this.#summary,
      h(
        ".pair",
        {},
        statistic(`≈ ${number(sum("wrong"))}`, "probably wrong"),
        statistic(number(sum("named")), "named by people"),
      ),
    );
    const link = (own, ...content) =>
      h(
        "a",
        { href: href({ ...currentRoute(), view: own }), "aria-current": own === view && "page" },
        content,
      );
    const row = (each, place) =>
      h(
        "div",
        {},
        link(
          each.key ?? "unsorted",
          h("kbd", {}, each.key ? CLASS_KEYS[place]?.toUpperCase() : "0"),
          h("span.name", {}, each.name ?? "Unsorted"),
          each.wrong >= 0.5 &&
            h("span.muted", { title: "Probably wrong" }, `${number(each.wrong)}?`),
          h("span", {}, number(each.images)),
        ),
        each.key &&
          iconButton(`Change ${each.name}`, () => this.#change(each), { symbol: "rename" }),
      );
    fill(
      this.#list,
      h("div", {}, link("teach", h("span.name", {}, "Most useful"))),
      counts.map(row),
    );
  }
}
