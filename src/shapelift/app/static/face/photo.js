// The photo, with the people in it and the head's named points, which the user may drag to where they belong.

import { iconButton, Rows, svg } from "../shared/dom.js";
import { ARROWS, clamp, Plane, pixelOf } from "../shared/plane.js";
import { inWords } from "../shared/wording.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("../shared/plane.js").Box} Box */
/**
 * @typedef {object} Shown
 * @property {string} key
 * @property {string} address
 * @property {XY} size
 * @property {Box[]} faces
 * @property {number} face
 * @property {Record<string, XY>} points
 * @property {Record<string, XY>} pins
 */

const ZOOM_STEP = 1.25;
const POINT_RADIUS = 4; // pixels
const EDGE = 2 * POINT_RADIUS; // that a dragged point keeps from the pane's edge
const SURROUNDINGS = 0.45; // of a face's width, on each side of it

/** @param {Box} box @param {number} share of its width, added on each side @returns {Box} */
export function grown([x0, y0, x1, y1], share) {
  const margin = share * (x1 - x0);
  return [x0 - margin, y0 - margin, x1 + margin, y1 + margin];
}

export class PhotoPane extends Plane {
  /** @type {Shown | null} */
  #shown = null;
  /** @type {{ name: string, at: XY } | null} */
  #dragged = null;
  #image = svg("image", { preserveAspectRatio: "none" });
  /** @type {(() => unknown)[]} */
  onDraw = [];

  /**
   * @param {HTMLElement} element @param {HTMLElement} tools
   * @param {{ choose(face: number): unknown, pin(name: string, move: (at: XY) => XY | undefined):
   *   Promise<unknown> }} actions
   */
  constructor(element, tools, actions) {
    super(1);
    this.element = element;
    this.actions = actions;
    const [people, points] = [svg("g"), svg("g")];
    element.append(this.#image, people, points);
    /** @type {Rows<number>} */
    this.people = new Rows(people, String, (face) => this.#person(face));
    /** @type {Rows<string>} */
    this.points = new Rows(points, String, (name) => this.#point(name));
    this.movesWith(element);
    /** @param {number} factor */
    const zoom = (factor) => {
      this.zoom(factor);
      this.#draw();
    };
    tools.append(
      iconButton("minus", "Zoom out of the photo", () => zoom(1 / ZOOM_STEP)),
      iconButton("plus", "Zoom into the photo", () => zoom(ZOOM_STEP)),
      iconButton("person", "Show the face", () => this.#frame(false)),
      iconButton("frame", "Show the whole photo", () => this.#frame(true)),
    );
  }

  /**
   * Let the wheel, and a drag on the background, of a pane of this size move the photo.
   * @param {HTMLElement} element
   */
  movesWith(element) {
    this.attach(element, () => this.#draw());
    /** @type {XY | null} */
    let held = null;
    element.addEventListener("pointerdown", (event) => {
      if (/** @type {Element} */ (event.target).closest(".landmark, .person, .wipe")) return;
      element.setPointerCapture(event.pointerId);
      held = this.fromScreen(pixelOf(element, event));
    });
    element.addEventListener("pointermove", (event) => {
      if (!held || !element.hasPointerCapture(event.pointerId)) return;
      this.pan(held, pixelOf(element, event));
      this.#draw();
    });
  }

  /** @param {boolean} whole */
  #frame(whole) {
    if (!this.#shown) return;
    const { size, faces, face } = this.#shown;
    this.frame(whole || !faces.length ? [0, 0, ...size] : grown(faces[face - 1], SURROUNDINGS), 0);
    this.#draw();
  }

  /** @param {Shown | null} shown */
  show(shown) {
    const before = this.#shown;
    this.#shown = shown;
    if (shown?.address !== before?.address) this.#image.setAttribute("href", shown?.address ?? "");
    if (shown && shown.key !== before?.key) this.#frame(shown.faces.length !== 1);
    else this.#draw();
  }

  /** The attributes that lay a picture of the photo's size where the photo is. */
  get placement() {
    const [[x, y], size] = [this.toScreen([0, 0]), this.#shown?.size ?? [0, 0]];
    return { x, y, width: size[0] / this.pixel, height: size[1] / this.pixel };
  }

  #draw() {
    const { faces = [], points = {} } = this.#shown ?? {};
    for (const [name, value] of Object.entries(this.placement)) this.#image.setAttribute(name, `${value}`);
    this.people.show(faces.length > 1 ? faces.map((_, index) => index + 1) : []);
    this.points.show(Object.keys(points));
    for (const listener of this.onDraw) listener();
  }

  /** @param {number} face */
  #person(face) {
    const box = svg("rect", { rx: 6 });
    const choose = () => this.actions.choose(face);
    const onkeydown = (/** @type {KeyboardEvent} */ { key }) => key === "Enter" && choose();
    const element = svg(
      "g",
      {
        class: "person",
        role: "button",
        tabindex: 0,
        "aria-label": `Person ${face}`,
        onclick: choose,
        onkeydown,
      },
      box,
    );
    const update = () => {
      const [x0, y0, x1, y1] = grown(this.#shown?.faces[face - 1] ?? [0, 0, 0, 0], 0.12);
      const [x, y] = this.toScreen([x0, y0]);
      for (const [name, value] of Object.entries({
        x,
        y,
        width: (x1 - x0) / this.pixel,
        height: (y1 - y0) / this.pixel,
      }))
        box.setAttribute(name, `${value}`);
      element.classList.toggle("current", face === this.#shown?.face);
    };
    return { element, update };
  }

  /** A point stays in the pane, and in the photo. @param {XY} pixel @returns {XY} */
  #within([x, y]) {
    const at = this.fromScreen([clamp(x, EDGE, this.size[0] - EDGE), clamp(y, EDGE, this.size[1] - EDGE)]);
    const [width, height] = this.#shown?.size ?? at;
    return [clamp(at[0], 0, width), clamp(at[1], 0, height)];
  }

  /** @param {string} name */
  #point(name) {
    const { pin } = this.actions;
    const dot = svg(
      "circle",
      { class: "landmark", tabindex: 0, ondblclick: () => pin(name, () => undefined) },
      svg("title", {}, inWords(name)),
    );
    const update = () => {
      if (!this.#shown) return;
      const { pins, points, faces, face } = this.#shown;
      const [x, y] = this.toScreen(
        this.#dragged?.name === name ? this.#dragged.at : (pins[name] ?? points[name]),
      );
      const faceWidth = (faces[face - 1][2] - faces[face - 1][0]) / this.pixel;
      for (const [key, value] of Object.entries({ cx: x, cy: y, r: clamp(faceWidth / 50, 1, POINT_RADIUS) }))
        dot.setAttribute(key, `${value}`);
      dot.classList.toggle("moved", name in pins);
    };
    dot.addEventListener("pointerdown", (event) => dot.setPointerCapture(event.pointerId));
    dot.addEventListener("pointermove", (event) => {
      if (!dot.hasPointerCapture(event.pointerId)) return;
      this.#dragged = { name, at: this.#within(pixelOf(this.element, event)) };
      update();
    });
    dot.addEventListener("lostpointercapture", () => {
      const dragged = this.#dragged;
      this.#dragged = null;
      if (dragged) pin(name, () => dragged.at);
    });
    dot.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (event.key === "Delete" || event.key === "Backspace") pin(name, () => undefined);
      else if (step)
        pin(name, (at) =>
          this.#within([this.toScreen(at)[0] + 2 * step[0], this.toScreen(at)[1] - 2 * step[1]]),
        );
    });
    return { element: dot, update };
  }
}
