// Pointer and keyboard on the canvas: selecting, dragging, panning and drawing.

import { post } from "../api.js";
import { allPoints, distance, merged, nearest } from "./geometry.js";
import { TOOLS, asAddition } from "./tools.js";

const REACH = 9; // pixels within which a click meets a point or curve
const KEY_STEP = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Input {
  constructor(editor) {
    Object.assign(this, { editor, canvas: editor.canvas, tool: "select", clicks: [], gesture: null, cursor: null });
    const element = this.canvas.element;
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#move(this.canvas.pointerAt(event)));
    element.addEventListener("pointerup", () => this.#release());
    element.addEventListener("pointercancel", () => this.#release());
    element.addEventListener("keydown", (event) => this.#key(event));
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 600), this.canvas.pointerAt(event));
    });
  }

  get #reach() {
    return REACH * this.canvas.pixel;
  }

  #under(at) {
    return nearest(this.editor.sketch, at, this.#reach);
  }

  use(tool) {
    Object.assign(this, { tool, clicks: [] });
    this.canvas.drawOverlay(this.editor.ghosts);
  }

  zoom(factor, about = this.canvas.center) {
    this.canvas.zoom(factor, about);
    this.editor.draw();
  }

  #press(event) {
    if (event.button > 1 || (this.tool === "select" && event.target.closest("text"))) return;
    this.canvas.element.setPointerCapture(event.pointerId);
    const at = this.canvas.pointerAt(event);
    this.gesture = { from: at, points: [at], pans: event.button === 1, moved: false };
  }

  #move(at) {
    const { gesture, editor, canvas } = this;
    if (gesture) gesture.moved ||= distance(at, gesture.from) > 4 * canvas.pixel;
    if (!gesture?.moved || (TOOLS[this.tool].clicks && !gesture.pans)) return this.#hover(at, false);
    if (this.tool === "freehand" && !gesture.pans) {
      gesture.points.push(at);
      return canvas.drawOverlay([{ type: "stroke", points: gesture.points }]);
    }
    if (!gesture.drag && !gesture.pans) {
      const held = this.#under(gesture.from);
      if (held && held.ref !== "origin") gesture.drag = editor.grab(held.ref, gesture.from);
      else gesture.pans = true;
    }
    if (gesture.drag) return gesture.drag.to(at);
    canvas.center = canvas.center.map((value, axis) => value + gesture.from[axis] - at[axis]);
    editor.draw();
  }

  #hover(at, showCursor) {
    this.cursor = at;
    const met = TOOLS[this.tool].clicks && this.#under(at);
    const shape = this.clicks.length ? TOOLS[this.tool].shape([...this.clicks, met?.at ?? at]) : null;
    this.canvas.drawOverlay(shape ? [shape] : this.editor.ghosts, met?.at ?? (showCursor ? at : null));
  }

  #release() {
    const gesture = this.gesture;
    this.gesture = null;
    if (!gesture || gesture.pans) return;
    if (gesture.drag) return gesture.drag.end();
    if (this.tool === "freehand") return gesture.moved && this.#add(() => post("sketch/freehand", { points: gesture.points }));
    // With a drawing tool, a press and a release in two places count as two clicks.
    if (!gesture.moved || !this.clicks.length) this.#click(gesture.from);
    if (gesture.moved) this.#click(this.cursor);
  }

  #click(at) {
    const [met, tool, selection] = [this.#under(at), TOOLS[this.tool], this.editor.selection];
    if (!tool.clicks) {
      const others = selection.filter((ref) => ref !== met?.ref);
      return this.editor.select(!met ? [] : others.length < selection.length ? others : [...others, met.ref].slice(-3));
    }
    if (this.clicks.length && distance(at, this.clicks.at(-1)) < this.#reach) return this.use(this.tool);
    this.clicks.push(met?.at ?? at);
    if (this.clicks.length < tool.clicks) return;
    const shape = tool.shape(this.clicks);
    const addition = shape && asAddition(shape, !met);
    this.clicks = tool.chains && !met ? [addition.primitives[0].end] : [];
    if (addition) this.#add(() => addition);
  }

  #add(addition) {
    const { editor } = this;
    editor.change(async () => post("sketch/edit", { sketch: merged(editor.sketch, await addition(), this.#reach) }));
  }

  #key(event) {
    const { editor, canvas } = this;
    if (event.key === "Enter") return this.#click(this.cursor ?? canvas.center);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const step = (event.shiftKey ? 1 : KEY_STEP) * canvas.pixel;
    const stepped = (at) => at.map((value, axis) => value + ARROWS[event.key][axis] * step);
    const point = editor.selection.length === 1 && allPoints(editor.sketch).find(([ref]) => ref === editor.selection[0]);
    if (!point || this.tool !== "select") return this.#hover(stepped(this.cursor ?? canvas.center), true);
    const drag = editor.grab(...point);
    drag.to(stepped(point[1]));
    drag.end();
  }
}
