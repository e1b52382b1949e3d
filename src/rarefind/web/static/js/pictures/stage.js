// The full-size picture. A mouse or pen draws a box; the wheel or a double click zooms, and
// Shift pans. Fingers pinch, pan and swipe, and draw only when asked to.

import { fill, h } from "../ui/dom.js";
import { Picture, WHOLE, clamp } from "./picture.js";

const LEAST_DRAG_PIXELS = 8;
const LEAST_SWIPE_PIXELS = 50;
const MOST_ZOOM = 24;

/** Fires "change" when the zoom changes. */
export class Stage extends EventTarget {
  /** Whether one finger draws a box. */
  fingerDraws = false;
  #picture;
  #outlined = { boxes: [] };
  #pointers = new Map();
  /** What the pointers that are down are doing: {move(event), end(event)}, each optional. */
  #gesture = {};
  #do;

  /** `actions` has draw(box), remove(box) and swipe(by). */
  constructor(actions) {
    super();
    this.#do = actions;
    this.element = h(".stage", {
      onpointerdown: (event) => this.#begin(event),
      onpointermove: (event) => this.#move(event),
      onpointerup: (event) => this.#end(event, this.#gesture.end),
      onpointercancel: (event) => this.#end(event),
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

  show(image) {
    this.#picture = new Picture(image);
    this.#picture.sharpen("large");
    this.#gesture = {};
    fill(this.element, this.#picture.element);
    this.#look(WHOLE);
  }

  outline(outlined = this.#outlined) {
    const { boxes, isDrawn } = (this.#outlined = outlined);
    const { box } = this.#gesture;
    if (box) this.#picture.outline([...(isDrawn ? boxes : []), box], { isDrawn: true });
    else this.#picture.outline(boxes, { isDrawn, remove: this.#do.remove });
  }

  toggleZoom() {
    const { boxes } = this.#outlined;
    if (this.isZoomed) this.#look(WHOLE);
    else this.#look(boxes.length ? this.#picture.cameraOn(boxes) : { ...WHOLE, zoom: 3 });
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

  #begin(down) {
    if (down.button === 2 || down.target.closest("button")) return;
    this.element.setPointerCapture(down.pointerId);
    this.#pointers.set(down.pointerId, down);
    const isFinger = down.pointerType === "touch" && !this.fingerDraws;
    if (this.#pointers.size > 1) this.#gesture = this.#pinch();
    else if (isFinger && !this.isZoomed) this.#gesture = this.#swipe(down);
    else if (isFinger || down.shiftKey || down.button === 1) this.#gesture = this.#pan(down);
    else if (this.#picture.isLoaded) this.#gesture = this.#draw(down);
    this.outline();
  }

  #move(event) {
    if (!this.#pointers.has(event.pointerId)) return;
    this.#pointers.set(event.pointerId, event);
    this.#gesture.move?.(event);
  }

  /** A finger that stays down after a pinch does nothing more. */
  #end(event, finish) {
    if (!this.#pointers.delete(event.pointerId)) return;
    this.#gesture = {};
    finish?.(event);
    this.outline();
  }

  #pinch() {
    const measure = () => {
      const [a, b] = this.#pointers.values();
      const span = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
      return { span, clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
    };
    let last = measure();
    const pan = this.#pan(last);
    const move = () => {
      const now = measure();
      this.#zoomAt(now, now.span / last.span);
      pan.move((last = now));
    };
    return { move };
  }

  #pan(down) {
    const [startX, startY] = this.#point(down);
    const move = (event) => {
      const [[x, y], { camera }] = [this.#point(event), this.#picture];
      this.#look({ ...camera, x: camera.x + startX - x, y: camera.y + startY - y });
    };
    return { move };
  }

  #swipe(down) {
    const end = (up) => {
      const [across, along] = [down.clientX - up.clientX, down.clientY - up.clientY];
      if (Math.abs(across) > Math.max(LEAST_SWIPE_PIXELS, Math.abs(along)))
        this.#do.swipe(Math.sign(across));
    };
    return { end };
  }

  #draw(down) {
    const [startX, startY] = this.#point(down);
    const gesture = {
      move: (event) => {
        const [x, y] = this.#point(event);
        const { width, height } = this.#picture.canvas.getBoundingClientRect();
        const side = Math.min(Math.abs(x - startX) * width, Math.abs(y - startY) * height);
        const box = [
          Math.min(x, startX),
          Math.min(y, startY),
          Math.max(x, startX),
          Math.max(y, startY),
        ];
        gesture.box = side > LEAST_DRAG_PIXELS ? box : null;
        this.outline();
      },
      end: () => gesture.box && this.#do.draw(gesture.box),
    };
    return gesture;
  }
}
