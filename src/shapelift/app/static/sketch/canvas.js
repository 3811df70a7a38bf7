// Draws a sketch in an SVG element.

import { svg } from "../shared/dom.js";
import { cornersOf, holds, Plane, pixelOf } from "../shared/plane.js";
import { boundsOf, ownerOf, pointsOf, radiusOf, sweepOf } from "./geometry.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("./geometry.js").Shape} Shape */
/** @typedef {import("./geometry.js").Primitive} Primitive */
/** @typedef {{ constraint: number, text: string, at: XY, strokes: XY[][], parameter: string | null }} Mark */

const MARGIN = 135; // pixels round a framed sketch, where its dimensions go
const [CAPITAL_HEIGHT, LINE_SPACING] = [0.72, 1.2]; // of a font's size
const LETTER = [7, 14]; // about the pixels that one of a label takes
const MOST_HANDLES = 300; // in view; more would hide the curves

/** @param {XY} center @param {number} radius */
const ring = ([x, y], radius) =>
  `M${x - radius},${y}a${radius},${radius} 0 1 0 ${2 * radius},0a${radius},${radius} 0 1 0 ${-2 * radius},0`;

export class Canvas extends Plane {
  layers = {
    axes: svg("g"),
    lit: svg("g"),
    geometry: svg("g"),
    marks: svg("g"),
    page: svg("g"),
    overlay: svg("g"),
  };

  /** @param {HTMLElement} element */
  constructor(element) {
    super(-1);
    this.element = element;
    element.append(...Object.values(this.layers));
  }

  /** @param {MouseEvent} event */
  pointerAt(event) {
    return this.fromScreen(pixelOf(this.element, event));
  }

  /** @param {Shape[]} shapes */
  frameShapes(shapes) {
    this.frame(shapes.length ? boundsOf(shapes) : [-10, -10, 90, 60], MARGIN);
  }

  /** Whether all of a box is in view. @param {import("../shared/plane.js").Box} box */
  shows(box) {
    return cornersOf(box).every((corner) => holds([0, 0, ...this.size], this.toScreen(corner)));
  }

  /** @param {XY[]} points */
  polyline(points) {
    return `M${points.map((point) => this.toScreen(point)).join("L")}`;
  }

  /** @param {Shape} curve */
  #outline(curve) {
    if (curve.type === "point" || curve.type === "text") return "";
    if (curve.type === "line") return this.polyline([curve.start, curve.end]);
    if (curve.type === "polyline") return this.polyline(curve.points);
    const radius = radiusOf(curve) / this.pixel;
    if (curve.type === "circle") return ring(this.toScreen(curve.center), radius);
    const large = Number(sweepOf(curve) > Math.PI);
    return `M${this.toScreen(curve.start)}A${radius},${radius} 0 ${large} 0 ${this.toScreen(curve.end)}`;
  }

  /** @param {Shape[]} shapes @param {string} look */
  #path(shapes, look) {
    return svg("path", { class: look, d: shapes.map((shape) => this.#outline(shape)).join("") });
  }

  /** @param {import("./geometry.js").Text & { color?: string }} text */
  #lettering({ at, text, height, angle = 0, align, stretch = 1, color }) {
    const size = height / CAPITAL_HEIGHT / this.pixel;
    const transform = `translate(${this.toScreen(at)}) rotate(${-angle}) scale(${stretch} 1)`;
    const anchor = align === "center" ? "middle" : align === "right" ? "end" : "start";
    const lines = text
      .split("\n")
      .map((line, row) => svg("tspan", { x: 0, y: row * LINE_SPACING * size }, line));
    return svg(
      "text",
      { class: "lettering", transform, color, "font-size": size, "text-anchor": anchor },
      ...lines,
    );
  }

  /**
   * One path for each look, since thousands of elements would slow a drag. Until it has constraints,
   * a sketch has its own colours; then they tell what is free.
   * @param {Primitive[]} primitives @param {import("./state.js").Solved} solved @param {string[]} selection
   */
  drawGeometry(primitives, { sketch, free, conflicting }, selection) {
    const [x, y] = this.toScreen([0, 0]);
    this.layers.axes.replaceChildren(
      svg("path", { class: "axis", d: `M0,${y}H${this.size[0]}M${x},0V${this.size[1]}` }),
    );
    const loose = new Set(free);
    const troubled = new Set(conflicting.flatMap((index) => sketch.constraints[index].refs.map(ownerOf)));
    /** @param {string} id */
    const stateOf = (id) => (troubled.has(id) ? "conflicting" : loose.has(id) ? "free" : "fixed");
    /** @type {Map<string, { class: string, color?: string, d: string }>} */
    const paths = new Map();
    /** @param {string} look @param {string} d @param {string} [color] */
    const add = (look, d, color) =>
      paths.set(look + color, { class: look, color, d: (paths.get(look + color)?.d ?? "") + d });
    for (const primitive of primitives) {
      const isChosen = selection.includes(primitive.id);
      const color = isChosen || sketch.constraints.length ? undefined : primitive.color;
      const state = isChosen ? "chosen" : color ? "" : stateOf(primitive.id);
      add(`curve ${state}${primitive.construction ? " construction" : ""}`, this.#outline(primitive), color);
    }
    const points = primitives
      .flatMap(pointsOf)
      .filter(([, at]) => holds([0, 0, ...this.size], this.toScreen(at)));
    if (points.length <= MOST_HANDLES)
      for (const [ref, at] of points) add(`handle ${stateOf(ownerOf(ref))}`, ring(this.toScreen(at), 2.5));
    for (const [ref, at] of points)
      if (selection.includes(ref)) add("handle chosen", ring(this.toScreen(at), 5));
    if (selection.includes("origin")) add("handle chosen", ring([x, y], 5));
    this.layers.geometry.replaceChildren(
      ...[...paths.values()].map((attributes) => svg("path", attributes)),
      ...primitives.flatMap((each) => (each.type === "text" ? [this.#lettering(each)] : [])),
    );
  }

  /** What a parameter or a constraint acts on. @param {Shape[]} shapes */
  drawLit(shapes) {
    this.layers.lit.replaceChildren(...(shapes.length ? [this.#path(shapes, "curve lit")] : []));
  }

  /** Where an edit would break the part. @param {XY} at */
  drawFault(at) {
    this.layers.overlay.append(
      svg("path", { class: "curve conflicting fault", d: ring(this.toScreen(at), 16) }),
    );
  }

  /** @param {Mark[]} marks @param {import("./state.js").Solved} solved */
  drawMarks(marks, { conflicting, redundant }) {
    const drawn = marks.map(({ constraint, text, at, strokes, parameter }) => {
      const state = conflicting.includes(constraint)
        ? "conflicting"
        : redundant.includes(constraint)
          ? "redundant"
          : "";
      const [x, y] = this.toScreen(at);
      const [width, height] = [text.length * LETTER[0], LETTER[1]];
      const backing = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 4 });
      const label = svg("g", { "data-parameter": parameter }, backing, svg("text", { x, y }, text));
      const lines = svg("path", { d: strokes.map((stroke) => this.polyline(stroke)).join("") });
      return svg("g", { class: `mark ${text ? "dimension" : ""} ${state}` }, lines, text && label);
    });
    this.layers.marks.replaceChildren(...drawn);
  }

  /**
   * What is not part of the sketch yet: a suggestion, the shape being drawn, the cursor.
   * @param {Shape[]} ghosts
   * @param {XY | null} [cursor]
   */
  drawOverlay(ghosts, cursor) {
    const spot = svg("path", { class: "curve chosen", d: cursor ? ring(this.toScreen(cursor), 6) : "" });
    this.layers.overlay.replaceChildren(this.#path(ghosts, "curve ghost"), spot);
  }
}
