// The pages of a document and the frames of a clip: their names, and a bar that steps through them.

import { get } from "../api.js";
import { iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { imageName, number } from "../ui/format.js";
import { reporting } from "../ui/toast.js";
import { measure } from "./picture.js";

/** Such as "1:07.5" or "Page 3", and "" for a file of one picture. */
export function placeName({ place: { page, time } }) {
  if (time === null) return page ? `Page ${number(page)}` : "";
  const tenths = Math.round(10 * time);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export const fullName = (image) => [imageName(image), placeName(image)].filter(Boolean).join(", ");

export class PartBar {
  #show;
  #image;
  /** Counts the requests, so that only the latest one's reply is used. */
  #asked = 0;
  #label = h("span");
  #slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Place in the file",
    oninput: () => this.#go(),
  });

  /** `show(image)` is called with the page or frame to go to. */
  constructor(show) {
    this.#show = show;
    const stepper = (label, by, symbol, key) =>
      iconButton(label, () => this.step(by), { symbol, key, repeats: true });
    this.element = h(
      ".parts",
      { hidden: true },
      stepper("Earlier in the file", -1, "previous", "Page Up"),
      this.#slider,
      stepper("Later in the file", 1, "next", "Page Down"),
      this.#label,
    );
  }

  /** Follow the viewer to an image. */
  follow = reporting(async (image) => {
    if (image.id === this.#image?.id) return;
    this.#image = image;
    this.#asked++;
    this.element.inert = true;
    if (!placeName(image)) return void (this.element.hidden = true);
    const part = await this.#ask({});
    if (part) this.#update(part);
  });

  step(by) {
    if (this.element.inert) return;
    this.#slider.stepUp(by);
    this.#go();
  }

  #go = reporting(async () => {
    const part = await this.#ask({ position: this.#slider.value });
    if (!part) return;
    this.#image = part.image;
    this.#update(part);
    this.#show(part.image);
  });

  async #ask(query) {
    const turn = ++this.#asked;
    const part = await get("/images/part", { id: this.#image.id, ...query });
    await measure([part.image]);
    return turn === this.#asked ? part : null;
  }

  #update({ position, count, image }) {
    Object.assign(this.#slider, { max: count - 1, value: position });
    Object.assign(this.element, { hidden: count === 1, inert: count === 1 });
    const name = placeName(image);
    this.#label.textContent = `${name} (${number(position + 1)} of ${number(count)})`;
    this.#slider.setAttribute("aria-valuetext", name);
  }
}
