// A view of a plane that can be moved and zoomed, as a sketch and a photo both need.

/** @typedef {[number, number]} XY */
/** @typedef {[number, number, number, number]} Box the least x and y, then the greatest */

const WHEEL_PIXELS = 600; // for a zoom of e
const WHEEL_LINE = 30; // pixels, where a browser counts lines
const PINCH_GAIN = 5; // a touchpad's pinch comes as Ctrl and a small scroll

/** @type {Record<string, XY>} With y up. */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** @param {XY} a @param {XY} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @param {XY[]} points @returns {Box} */
export function boxOf(points) {
  /** @type {Box} */
  let box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points)
    box = [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)];
  return box;
}

/** @param {Box} box @returns {XY[]} */
export const cornersOf = ([x0, y0, x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];

/** @param {Box} box @returns {XY} */
export const middleOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

/** @param {Box} box @param {XY} point */
export const holds = ([x0, y0, x1, y1], [x, y]) => x0 <= x && x <= x1 && y0 <= y && y <= y1;

/** @param {WheelEvent} event */
export const wheelZoom = ({ deltaY, deltaMode, ctrlKey }) =>
  Math.exp(
    clamp((-deltaY * (deltaMode ? WHEEL_LINE : 1) * (ctrlKey ? PINCH_GAIN : 1)) / WHEEL_PIXELS, -0.5, 0.5),
  );

/**
 * Where an event is in an element, in pixels.
 * @param {Element} element
 * @param {MouseEvent} event
 * @returns {XY}
 */
export function pixelOf(element, { clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

export class Plane {
  /** @type {XY} */
  center = [0, 0];
  /** The length of a pixel in the plane's units. */
  pixel = 1;
  /** @type {XY} In pixels. */
  size = [800, 600];

  /** @param {1 | -1} down the sign of y down the screen */
  constructor(down) {
    this.down = down;
  }

  /** @param {XY} point @returns {XY} */
  toScreen([x, y]) {
    const { size, center, pixel, down } = this;
    return [size[0] / 2 + (x - center[0]) / pixel, size[1] / 2 + (down * (y - center[1])) / pixel];
  }

  /** @param {XY} point @returns {XY} */
  fromScreen([x, y]) {
    const { size, center, pixel, down } = this;
    return [center[0] + (x - size[0] / 2) * pixel, center[1] + down * (y - size[1] / 2) * pixel];
  }

  /** @param {Box} box @param {number} margin in pixels */
  frame([x0, y0, x1, y1], margin) {
    const room = this.size.map((side) => Math.max(side - 2 * margin, side / 2, 1));
    this.center = [(x0 + x1) / 2, (y0 + y1) / 2];
    this.pixel = Math.max((x1 - x0) / room[0], (y1 - y0) / room[1]) || this.pixel;
  }

  /** @param {number} factor @param {XY} about the point that stays where it is */
  zoom(factor, [x, y] = this.center) {
    this.center = [x + (this.center[0] - x) / factor, y + (this.center[1] - y) / factor];
    this.pixel /= factor;
  }

  /** Move the view so that `point` is at `pixel` of the screen. @param {XY} point @param {XY} pixel */
  pan(point, pixel) {
    const there = this.fromScreen(pixel);
    this.center = [this.center[0] + point[0] - there[0], this.center[1] + point[1] - there[1]];
  }

  /** Follow an element's size, and zoom on its wheel. @param {Element} element @param {() => void} draw */
  attach(element, draw) {
    const measure = () => {
      if (element.clientWidth) this.size = [element.clientWidth, element.clientHeight];
    };
    measure();
    new ResizeObserver(() => {
      measure();
      if (element.clientWidth) draw();
    }).observe(element);
    /** @type {HTMLElement} */ (element).addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(wheelZoom(event), this.fromScreen(pixelOf(element, event)));
      draw();
    });
  }
}
