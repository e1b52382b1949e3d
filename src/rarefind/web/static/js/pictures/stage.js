// The full-size picture: drag to draw a box, scroll or double-click to zoom, Shift-drag to pan.

import { fill, h } from "../ui/dom.js";
import { Picture, WHOLE, clamp } from "./picture.js";

const LEAST_DRAG_PIXELS = 8;
const MOST_ZOOM = 24;

/** Fires "change" when a box has been drawn or dropped, and when the zoom changes. */
export class Stage extends EventTarget {
  /** The box that the user has drawn and not yet used. */
  drawn = null;
  #picture;
  #known = {};

  constructor() {
    super();
    this.element = h(".stage", {
      onpointerdown: (event) => this.#drag(event),
      ondblclick: (event) => (this.isZoomed ? this.#look(WHOLE) : this.#zoomAt(event, 4)),
      onwheel: (event) => (event.preventDefault(), this.#zoomAt(event, 2 ** (-event.deltaY / 300))),
    });
    new ResizeObserver(() => this.#picture && this.#look(this.#picture.camera)).observe(
      this.element,
    );
  }

  get isZoomed() {
    return this.#picture.camera.zoom > 1;
  }

  get box() {
    return this.drawn ?? this.#known.box;
  }

  show(image) {
    this.#picture = new Picture(image);
    this.#picture.sharpen("large");
    this.drawn = null;
    fill(this.element, this.#picture.element);
    this.#look(WHOLE);
  }

  /** The box to outline while none is being drawn. */
  outline(box, isDrawn) {
    this.#known = { box, isDrawn };
    this.#picture.outline(this.box, { isDrawn: isDrawn || Boolean(this.drawn) });
  }

  draw(box) {
    this.drawn = box;
    this.dispatchEvent(new Event("change"));
  }

  toggleZoom() {
    if (this.isZoomed) this.#look(WHOLE);
    else this.#look(this.box ? this.#picture.cameraOn(this.box) : { ...WHOLE, zoom: 3 });
  }

  #look(camera) {
    const { clientWidth, clientHeight } = this.element;
    if (!clientHeight) return;
    this.#picture.look(camera, clientWidth / clientHeight);
    if (
      camera.zoom > 2 &&
      Math.max(this.#picture.image.width ?? Infinity, this.#picture.image.height) > 2048
    ) {
      this.#picture.sharpen("full");
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Where the pointer is, in fractions of the picture. */
  #point({ clientX, clientY }) {
    const { x, y, width, height } = this.#picture.canvas.getBoundingClientRect();
    return [clamp((clientX - x) / width, 0, 1), clamp((clientY - y) / height, 0, 1)];
  }

  #zoomAt(event, factor) {
    const [{ x, y, zoom }, [atX, atY]] = [this.#picture.camera, this.#point(event)];
    const next = clamp(zoom * factor, 1, MOST_ZOOM);
    this.#look({
      x: atX + ((x - atX) * zoom) / next,
      y: atY + ((y - atY) * zoom) / next,
      zoom: next,
    });
  }

  #drag(down) {
    if (!this.#picture.isLoaded || down.button === 2 || !down.isPrimary) return;
    const [startX, startY] = this.#point(down);
    const isPanning =
      down.shiftKey || down.button === 1 || (down.pointerType === "touch" && this.isZoomed);
    const move = (event) => {
      const [x, y] = this.#point(event);
      const { width, height } = this.#picture.canvas.getBoundingClientRect();
      const isLarge =
        Math.min(Math.abs(x - startX) * width, Math.abs(y - startY) * height) > LEAST_DRAG_PIXELS;
      const camera = this.#picture.camera;
      if (isPanning) this.#look({ ...camera, x: camera.x + startX - x, y: camera.y + startY - y });
      else if (isLarge)
        this.draw([
          Math.min(x, startX),
          Math.min(y, startY),
          Math.max(x, startX),
          Math.max(y, startY),
        ]);
    };
    if (!isPanning) this.draw(null);
    this.element.setPointerCapture(down.pointerId);
    this.element.addEventListener("pointermove", move);
    const stop = () => this.element.removeEventListener("pointermove", move);
    this.element.addEventListener("lostpointercapture", stop, { once: true });
  }
}
