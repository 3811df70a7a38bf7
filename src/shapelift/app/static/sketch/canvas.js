// Draws a sketch in an SVG element, and converts between its pixels and the sketch's units.

import { svg } from "../dom.js";
import { boundsOf, ownerOf, pointsOf, radiusOf, sweepOf } from "./geometry.js";

const MARGIN = 130; // pixels round a fitted sketch, where its dimensions go

export class Canvas {
  constructor(element) {
    this.element = element;
    this.layers = Object.fromEntries(["axes", "marks", "geometry", "overlay"].map((name) => [name, svg("g")]));
    element.append(...Object.values(this.layers));
    this.center = [0, 0];
    this.pixel = 0.2; // sketch units
    this.size = [element.clientWidth, element.clientHeight];
  }

  toScreen([x, y]) {
    return [this.size[0] / 2 + (x - this.center[0]) / this.pixel, this.size[1] / 2 - (y - this.center[1]) / this.pixel];
  }

  toSketch([x, y]) {
    return [this.center[0] + (x - this.size[0] / 2) * this.pixel, this.center[1] - (y - this.size[1] / 2) * this.pixel];
  }

  pointerAt(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return this.toSketch([event.clientX - left, event.clientY - top]);
  }

  frame(primitives) {
    const [left, bottom, right, top] = primitives.length ? boundsOf(primitives) : [-10, -10, 90, 60];
    const room = this.size.map((side) => Math.max(side - 2 * MARGIN, side / 2, 100));
    this.center = [(left + right) / 2, (bottom + top) / 2];
    this.pixel = Math.max((right - left) / room[0], (top - bottom) / room[1]) || 0.2;
  }

  zoom(factor, about) {
    this.center = this.center.map((value, axis) => about[axis] + (value - about[axis]) / factor);
    this.pixel /= factor;
  }

  #polyline(points) {
    return `M${points.map((point) => this.toScreen(point)).join("L")}`;
  }

  #outline(curve) {
    if (curve.type === "point") return "";
    if (curve.type === "line") return this.#polyline([curve.start, curve.end]);
    if (curve.type === "stroke") return this.#polyline(curve.points);
    const radius = radiusOf(curve) / this.pixel;
    if (curve.type === "circle") return ring(this.toScreen(curve.center), radius);
    const large = +(sweepOf(curve) > Math.PI);
    return `M${this.toScreen(curve.start)}A${radius},${radius} 0 ${large} 0 ${this.toScreen(curve.end)}`;
  }

  /** One path for each look, since thousands of elements would slow a drag. */
  drawGeometry({ sketch, free, conflicting }, selection) {
    const [x, y] = this.toScreen([0, 0]);
    this.layers.axes.replaceChildren(svg("path", { class: "axis", d: `M0,${y}H${this.size[0]}M${x},0V${this.size[1]}` }));
    const loose = new Set(free);
    const troubled = new Set(conflicting.flatMap((index) => sketch.constraints[index].refs.map(ownerOf)));
    const paths = new Map();
    const add = (look, path) => paths.set(look, (paths.get(look) ?? "") + path);
    const stateOf = ({ id }) => (troubled.has(id) ? "conflicting" : loose.has(id) ? "free" : "fixed");
    for (const primitive of sketch.primitives) {
      const state = selection.includes(primitive.id) ? "chosen" : stateOf(primitive);
      add(`curve ${state}${primitive.construction ? " construction" : ""}`, this.#outline(primitive));
    }
    const chosen = selection.includes("origin") ? [[0, 0]] : [];
    for (const primitive of sketch.primitives) {
      for (const [ref, at] of pointsOf(primitive)) {
        if (selection.includes(ref)) chosen.push(at);
        else add(`handle ${stateOf(primitive)}`, ring(this.toScreen(at), 3));
      }
    }
    for (const at of chosen) add("handle chosen", ring(this.toScreen(at), 5));
    this.layers.geometry.replaceChildren(...[...paths].map(([look, d]) => svg("path", { class: look, d })));
  }

  drawMarks(marks, { conflicting, redundant }, choose) {
    const mark = ({ constraint, text, at, strokes }) => {
      const state = conflicting.includes(constraint) ? "conflicting" : redundant.includes(constraint) ? "redundant" : "";
      const [x, y] = this.toScreen(at);
      const label = text ? svg("text", { x, y, onclick: () => choose(constraint, [x, y]) }, text) : null;
      const d = strokes.map((stroke) => this.#polyline(stroke)).join("");
      return svg("g", { class: `mark ${text ? "dimension" : ""} ${state}` }, svg("path", { d }), label);
    };
    this.layers.marks.replaceChildren(...marks.map(mark));
  }

  /** What is not part of the sketch yet: a suggestion, the shape being drawn, the cursor. */
  drawOverlay(ghosts, cursor) {
    this.layers.overlay.replaceChildren(
      svg("path", { class: "curve ghost", d: ghosts.map((ghost) => this.#outline(ghost)).join("") }),
      svg("path", { class: "curve chosen", d: cursor ? ring(this.toScreen(cursor), 6) : "" }),
    );
  }
}

const ring = ([x, y], radius) => `M${x - radius},${y}a${radius},${radius} 0 1 0 ${2 * radius},0a${radius},${radius} 0 1 0 ${-2 * radius},0`;
