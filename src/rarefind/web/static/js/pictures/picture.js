// A picture inside a frame, whole or magnified, with boxes outlined on it.

import { url } from "../api.js";
import { session } from "../session.js";
import { iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

export const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };
const MARGIN_AROUND_BOX = 1.3;
const MEASURING_MS = 2000;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The run keeps the browser's cache from mixing up two collections that use the same ids.
export const pictureUrl = (id, size = "small") =>
  url("/images/picture", { id, size, run: session.run });

/** Give each image its `ratio`. The size of one that came as a vector must be measured. */
export async function measure(images) {
  const deadline = new Promise((resolve) => setTimeout(resolve, MEASURING_MS));
  await Promise.all(
    images.map(async (image) => {
      let { width, height } = image;
      if (!width && image.paths.length) {
        const probe = h("img", { src: pictureUrl(image.id) });
        await Promise.race([
          new Promise((resolve) => (probe.onload = probe.onerror = resolve)),
          deadline,
        ]);
        [width, height] = [probe.naturalWidth, probe.naturalHeight];
      }
      image.ratio = width ? width / height : 4 / 3;
    }),
  );
  return images;
}

const percentages = (left, top, width, height) => ({
  left: `${100 * left}%`,
  top: `${100 * top}%`,
  width: `${100 * width}%`,
  height: `${100 * height}%`,
});

export class Picture {
  #outlines = h(".outlines");
  #outlined;
  #sizes = new Set();
  #frameRatio = 1;
  #camera = WHOLE;
  /** Whether there is something to see. */
  isLoaded = false;

  constructor(image) {
    this.image = image;
    this.canvas = h(".canvas", {}, this.#outlines);
    this.element = h(".picture", {}, this.canvas);
    if (image.paths.length) this.sharpen("small");
    else this.#showAbsence(image.id);
  }

  /** Lay a sharper copy over what is there already. */
  sharpen(size) {
    if (this.#sizes.has(size) || !this.image.paths.length) return;
    this.#sizes.add(size);
    const onload = ({ target }) => {
      this.isLoaded = true;
      target.classList.add("loaded");
      this.image.ratio = target.naturalWidth / target.naturalHeight;
      this.look(this.#camera);
      this.element.dispatchEvent(new Event("pictureshown", { bubbles: true }));
    };
    const onerror = () =>
      size === "small" && this.#showAbsence("The file is offline or unreadable");
    const src = pictureUrl(this.image.id, size);
    this.#outlines.before(
      h("img", { alt: "", loading: "lazy", draggable: "false", onload, onerror, src }),
    );
  }

  /** With `remove(box)`, each has a button for that. */
  outline(boxes, { isDrawn = false, remove } = {}) {
    const state = String([boxes, isDrawn, Boolean(remove)]);
    if (state === this.#outlined) return;
    this.#outlined = state;
    const outline = (box) =>
      h(
        isDrawn ? ".outline.drawn" : ".outline",
        { style: percentages(box[0], box[1], box[2] - box[0], box[3] - box[1]) },
        remove && iconButton("Remove this box", () => remove(box), { symbol: "no", kind: "over" }),
      );
    fill(this.#outlines, boxes.map(outline));
  }

  /** Put the picture's point (x, y) in the middle of the frame, as far as its edges allow. */
  look(camera, frameRatio = this.#frameRatio) {
    this.#frameRatio = frameRatio;
    const [width, height] = this.#fitted().map((side) => side * camera.zoom);
    const centred = (at, side) => (side > 1 ? clamp(at, 0.5 / side, 1 - 0.5 / side) : 0.5);
    const [x, y] = [centred(camera.x, width), centred(camera.y, height)];
    this.#camera = { x, y, zoom: camera.zoom };
    Object.assign(this.canvas.style, percentages(0.5 - x * width, 0.5 - y * height, width, height));
  }

  get camera() {
    return this.#camera;
  }

  /** The camera that fills the frame with some boxes and a little around them. */
  cameraOn(boxes) {
    const [left, top, right, bottom] = [Math.min, Math.min, Math.max, Math.max].map(
      (outermost, side) => outermost(...boxes.map((box) => box[side])),
    );
    const [width, height] = this.#fitted();
    const extent = MARGIN_AROUND_BOX * Math.max(width * (right - left), height * (bottom - top));
    return { x: (left + right) / 2, y: (top + bottom) / 2, zoom: clamp(1 / extent, 1, 24) };
  }

  /** The whole picture's width and height, as fractions of the frame's. */
  #fitted() {
    const excess = this.image.ratio / this.#frameRatio;
    return [Math.min(excess, 1), Math.min(1 / excess, 1)];
  }

  #showAbsence(reason) {
    fill(this.element, h(".absent", {}, icon("picture"), h("span", {}, reason)));
  }
}
