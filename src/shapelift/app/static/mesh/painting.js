// Painting labels: the brush, and the list of labels.

import { Choice, Field } from "../shared/controls.js";
import { $, $input, html, Rows, removeButton, swatch } from "../shared/dom.js";
import { distance, pixelOf } from "../shared/plane.js";
import { shownItem, withClasses, withItem } from "./state.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("./state.js").State} State */

const MOST_DABS = 12; // between two positions of the pointer; each looks at every face
const TOOL_KEYS = new Map([
  ["p", "paint"],
  ["e", "erase"],
  ["t", "turn"],
]);

export class Painting {
  #tool = "paint";
  #label = 0;

  /** @param {import("./stage.js").Stage} stage */
  constructor(stage) {
    this.stage = stage;
    this.doc = stage.doc;
    this.tools = new Choice($("mesh-tools"), (tool) => this.#use(tool));
    /** @type {Rows<State["classes"][number]>} */
    this.rows = new Rows(
      $("mesh-classes"),
      ({ label }) => `${label}`,
      ({ label }) => this.#row(label),
    );
    $("mesh-add-class").onclick = () =>
      this.doc.change((state) => {
        const label = Math.max(-1, ...state.classes.map((each) => each.label)) + 1;
        [this.#tool, this.#label] = ["paint", label];
        return withClasses(state, [label]);
      });
    stage.viewer.startStroke = (pixel) => this.#stroke(pixel);
    const [ring, { canvas }] = [$("mesh-brush-ring"), stage.viewer];
    canvas.addEventListener("pointermove", (event) => {
      const [[x, y], side] = [pixelOf(canvas, event), `${2 * this.#radius}px`];
      ring.hidden = !this.#isReady;
      Object.assign(ring.style, { left: `${x}px`, top: `${y}px`, width: side, height: side });
    });
    canvas.addEventListener("pointerleave", () => ring.setAttribute("hidden", ""));
    this.doc.listen(() => this.#use(this.#tool));
  }

  get #radius() {
    return $input("mesh-brush").valueAsNumber;
  }

  get #isReady() {
    return this.doc.state.task === "label" && this.#tool !== "turn" && !this.doc.activity.isRunning;
  }

  /** @param {string} tool @param {number} label */
  #use(tool, label = this.#label) {
    const { classes } = this.doc.state;
    this.#tool = tool;
    this.#label = (classes.find((each) => each.label === label) ?? classes[0]).label;
    this.tools.show(tool);
    this.rows.show(classes);
  }

  /** @param {KeyboardEvent} event */
  shortcut({ key }) {
    const { task, classes } = this.doc.state;
    const [tool, chosen] = [TOOL_KEYS.get(key.toLowerCase()), classes[Number(key) - 1]];
    if (task !== "label" || !(tool || chosen)) return false;
    this.#use(tool ?? "paint", chosen?.label);
    return true;
  }

  /** A drag that starts off the mesh is left to turn it. @param {XY} start */
  #stroke(start) {
    const { viewer, shown } = this.stage;
    if (!this.#isReady || !shown || !viewer.facesUnder(start, 0).length) return null;
    const [label, radius] = [this.#tool === "erase" ? -1 : this.#label, this.#radius];
    /** @type {Set<number>} */
    const polygons = new Set();
    let last = start;
    /** @param {XY} pixel */
    const to = (pixel) => {
      const count = Math.min(MOST_DABS, Math.ceil((2 * distance(last, pixel)) / radius) || 1);
      const dabs = Array.from({ length: count }, (_, step) =>
        last.map((value, k) => value + ((pixel[k] - value) * (step + 1)) / count),
      );
      const faces = dabs.flatMap(([x, y]) => viewer.facesUnder([x, y], radius));
      for (const face of faces) polygons.add(shown.scene.polygons[face]);
      this.stage.dab(faces, label);
      last = pixel;
    };
    to(start);
    const end = () =>
      this.doc.change((state) => {
        const item = shownItem(state);
        return item?.key === shown.item
          ? withItem(state, { strokes: [...item.strokes, { label, polygons: Int32Array.from(polygons) }] })
          : state;
      });
    return { to, end };
  }

  /** @param {number} label */
  #row(label) {
    const input = html("input", { type: "text", "aria-label": `Name of label ${label}` });
    const rename = (/** @type {string} */ name) =>
      this.doc.attempt((state) => ({
        ...state,
        classes: state.classes.map((each) =>
          each.label === label ? { label, name: name || `Label ${label}` } : each,
        ),
      }));
    const field = new Field(input, this.doc.activity, rename);
    const choose = html(
      "button",
      { class: "choose", "aria-label": `Paint label ${label}` },
      swatch(this.stage.colorOf(label)),
      html("small", {}, `${label}`),
    );
    const remove = removeButton(`Remove label ${label}`, () =>
      this.doc.change((state) => withoutClass(state, label)),
    );
    const onclick = (/** @type {Event} */ event) =>
      !event.composedPath().includes(remove) && this.#use("paint", label);
    const element = html("li", { onclick }, choose, html("div", { class: "field" }, input), remove);
    const update = (/** @type {{ name: string }} */ { name }) => {
      field.show(name);
      element.ariaCurrent = String(this.#tool === "paint" && label === this.#label);
      remove.disabled = this.doc.state.classes.length < 2;
    };
    return { element, update };
  }
}

/**
 * Its paint goes, and so does all that was learned from it.
 * @param {State} state
 * @param {number} label
 * @returns {State}
 */
function withoutClass(state, label) {
  const classes = state.classes.filter((each) => each.label !== label);
  const isUsed = state.meshes.some(({ strokes }) => strokes.some((stroke) => stroke.label === label));
  if (!isUsed && !state.run) return { ...state, classes };
  const erased = (/** @type {import("./state.js").Stroke} */ stroke) =>
    stroke.label === label ? { ...stroke, label: -1 } : stroke;
  return {
    ...state,
    classes,
    run: null,
    meshes: state.meshes.map((item) => ({ ...item, strokes: item.strokes.map(erased), predicted: null })),
  };
}
