// Pointer and keyboard on the canvas: selecting, dragging, panning and drawing.

import { ARROWS, boxOf, cornersOf, distance, pixelOf } from "../shared/plane.js";
import { allPoints, nearest, smoothed } from "./geometry.js";
import { aligned, asAddition, TOOLS } from "./tools.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/**
 * @typedef {object} Gesture
 * @property {XY} from
 * @property {XY[]} points
 * @property {boolean} pans
 * @property {boolean} moved
 * @property {{ to(point: XY): void, end(): void }} [drag]
 */

// In pixels.
const REACH = 9; // within which a click meets a point or curve
const SLOP = 4; // that a click may travel
const KEY_STEP = 10;

export class Input {
  tool = "select";
  /** @type {XY[]} Of the shape being drawn. */
  #clicks = [];
  /** @type {XY | null} */
  #chainStart = null;
  /** @type {Gesture | null} */
  #gesture = null;
  /** @type {XY | null} */
  #cursor = null;

  /** @param {import("./editor.js").Editor} editor @param {import("./photo.js").TracedPhoto} photo */
  constructor(editor, photo) {
    this.editor = editor;
    this.photo = photo;
    this.canvas = editor.canvas;
    const element = this.canvas.element;
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#move(event));
    element.addEventListener("pointerup", () => this.#release());
    element.addEventListener("pointercancel", () => this.#release());
    element.addEventListener("keydown", (event) => this.#key(event));
    element.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  get #reach() {
    return REACH * this.canvas.pixel;
  }

  /** @param {XY} at */
  #under(at) {
    return nearest(this.editor.primitives, at, this.#reach);
  }

  /** @param {string} tool */
  use(tool) {
    this.tool = tool;
    this.#clicks = [];
    this.canvas.drawOverlay(this.editor.ghosts);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (/** @type {Element} */ (event.target).closest("[data-parameter], [data-size]") && !event.button)
      return;
    this.canvas.element.setPointerCapture(event.pointerId);
    const at = this.canvas.pointerAt(event);
    this.#gesture = { from: at, points: [at], pans: event.button > 0, moved: false };
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const { editor, canvas, tool } = this;
    const [gesture, at] = [this.#gesture, canvas.pointerAt(event)];
    this.#cursor = at;
    if (gesture) gesture.moved ||= distance(at, gesture.from) > SLOP * canvas.pixel;
    if (!gesture?.moved || (TOOLS[tool].clicks && !gesture.pans)) return this.#hover(at, false);
    if (tool === "freehand" && !gesture.pans) {
      const samples = event.getCoalescedEvents?.() ?? [];
      gesture.points.push(...samples.map((sample) => canvas.pointerAt(sample)), at);
      return canvas.drawOverlay([{ type: "polyline", points: gesture.points }]);
    }
    if (tool === "region" && !gesture.pans) {
      const corners = cornersOf(boxOf([gesture.from, at]));
      return canvas.drawOverlay([{ type: "polyline", points: [...corners, corners[0]] }]);
    }
    if (!gesture.drag && !gesture.pans) {
      const held = tool === "select" && this.#under(gesture.from);
      if (held && editor.canDrag(held.ref)) gesture.drag = editor.grab(held.ref, gesture.from);
      else gesture.pans = true;
    }
    if (gesture.drag) return gesture.drag.to(at);
    canvas.pan(gesture.from, pixelOf(canvas.element, event));
    editor.draw();
  }

  /** Where a click at `at` would land: on what it meets, or level with the click before. @param {XY} at */
  #snapped(at) {
    return (
      this.#under(at)?.at ?? (this.tool === "line" && this.#clicks.length ? aligned(this.#clicks[0], at) : at)
    );
  }

  /** @param {XY} at @param {boolean} showCursor */
  #hover(at, showCursor) {
    const { shape } = TOOLS[this.tool];
    this.#cursor = at;
    const ghost = this.#clicks.length ? shape?.([...this.#clicks, this.#snapped(at)]) : null;
    this.canvas.drawOverlay(
      ghost ? [ghost] : this.editor.ghosts,
      (shape && this.#under(at)?.at) ?? (showCursor ? at : null),
    );
  }

  #release() {
    const gesture = this.#gesture;
    this.#gesture = null;
    if (!gesture || gesture.pans) return;
    const end = this.#cursor ?? gesture.from;
    if (gesture.drag) gesture.drag.end();
    else if (!gesture.moved) this.#click(gesture.from);
    else if (this.tool === "freehand") this.#add({ stroke: smoothed(gesture.points) });
    else if (this.tool === "region") this.photo.traceRegion(cornersOf(boxOf([gesture.from, end])));
    else {
      // With a drawing tool, a press and a release in two places count as two clicks.
      if (!this.#clicks.length) this.#click(gesture.from);
      this.#click(end);
    }
  }

  /** @param {XY} at */
  #click(at) {
    if (this.tool === "select") this.#toggle(this.#under(at)?.ref);
    else if (this.tool === "region") this.photo.traceViewAt(at);
    else if (this.tool === "ink") this.photo.toggleInk(at, this.#reach);
    else this.#place(this.#snapped(at));
  }

  /** @param {string | undefined} ref */
  #toggle(ref) {
    const { selection } = this.editor;
    if (!ref) this.editor.select([]);
    else
      this.editor.select(
        selection.includes(ref) ? selection.filter((other) => other !== ref) : [...selection, ref],
      );
  }

  /** @param {XY} at */
  #place(at) {
    const { clicks, shape } = TOOLS[this.tool];
    const last = this.#clicks.at(-1);
    if (!clicks || (last && distance(at, last) < this.#reach)) return this.use(this.tool);
    if (!last) this.#chainStart = at;
    this.#clicks.push(at);
    if (this.#clicks.length < clicks) return;
    const drawn = shape?.(this.#clicks);
    const goesOn = this.tool === "line" && this.#chainStart && distance(at, this.#chainStart) >= this.#reach;
    this.#clicks = goesOn ? [at] : [];
    if (drawn) this.#add({ addition: asAddition(drawn) });
  }

  /** @param {object} drawn */
  #add(drawn) {
    this.editor.doc.change(this.editor.request("draw", { ...drawn, reach: this.#reach }));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { editor, canvas } = this;
    const cursor = this.#cursor ?? canvas.center;
    if (event.key === "Enter") return this.#click(cursor);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [dx, dy] = ARROWS[event.key].map((sign) => sign * (event.shiftKey ? 1 : KEY_STEP) * canvas.pixel);
    const [ref, ...others] = editor.selection;
    const isPoint = ref !== "origin" && allPoints(editor.primitives).some(([point]) => point === ref);
    if (isPoint && !others.length && this.tool === "select") editor.nudge(ref, [dx, dy]);
    else this.#hover([cursor[0] + dx, cursor[1] + dy], true);
  }
}
