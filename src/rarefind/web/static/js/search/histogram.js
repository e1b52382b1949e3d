// The unmarked images' scores, with the cutoff as a slider that lies over them.

import { fill, h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { clamp } from "../pictures/picture.js";

export class Histogram {
  #bars = h(".bars");
  #line = h(".cutoff");
  #caption = h("p.muted");
  #slider;
  #data;
  #isDragged = false;

  /** `choose(score)` is called when the slider is let go. */
  constructor(choose) {
    this.#slider = h("input", {
      type: "range",
      step: 0.01,
      "aria-label": "Cutoff",
      oninput: () => this.#showCutoff(this.#slider.valueAsNumber),
      onchange: () => choose(this.#slider.valueAsNumber),
      onpointerdown: () => (this.#isDragged = true),
      onlostpointercapture: () => (this.#isDragged = false),
      onpointerup: () => (this.#isDragged = false),
    });
    this.element = h(
      ".histogram",
      {},
      h(".plot", {}, this.#bars, this.#slider, this.#line),
      h(".axis", { "aria-hidden": "true" }, h("span", {}, "unlike"), h("span", {}, "alike")),
      this.#caption,
    );
  }

  /** With no `data`, it goes back from where it was dragged. */
  show(data = this.#data) {
    if (this.#isDragged) return;
    const { edges, counts, cutoff } = (this.#data = data);
    // A log scale, since the few matches would vanish beside the many others.
    const tallest = Math.log1p(Math.max(...counts, 1));
    fill(
      this.#bars,
      counts.map((count) =>
        h("div", { style: { height: `${(100 * Math.log1p(count)) / tallest}%` } }),
      ),
    );
    Object.assign(this.#slider, {
      min: edges[0].toFixed(2),
      max: edges.at(-1).toFixed(2),
      value: cutoff,
    });
    this.#showCutoff(cutoff);
  }

  #showCutoff(cutoff) {
    const { edges, counts } = this.#data;
    let above = 0;
    counts.forEach((count, bin) => {
      const share = clamp((edges[bin + 1] - cutoff) / (edges[bin + 1] - edges[bin]), 0, 1);
      this.#bars.children[bin].classList.toggle("above", share > 0.5);
      above += count * (bin === counts.length - 1 ? 1 : share); // The last bin has no upper end.
    });
    this.#line.style.left = `${100 * clamp((cutoff - edges[0]) / (edges.at(-1) - edges[0]), 0, 1)}%`;
    const reach =
      above < 0.5 ? "Hardly any unmarked picture is" : `About ${number(above)} unmarked are`;
    this.#caption.textContent = `${reach} above the cutoff of ${cutoff.toFixed(2)}. Drag it to take more or fewer as matches.`;
  }
}
