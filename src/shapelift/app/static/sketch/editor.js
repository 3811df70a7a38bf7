// The sketch on screen: its picture and selection, and the edits, each of which goes through the solver.

import { newestOnly, post, Refusal } from "../shared/api.js";
import { Canvas } from "./canvas.js";
import { allPoints, drawable, ownerOf } from "./geometry.js";
import { shownPart, withSolved } from "./state.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("./state.js").State} State */

// Beyond these, labels and marks bury a drawing. The rest show with what is selected.
const MOST_LABELS = 14;
const MOST_MARKED_CONSTRAINTS = 30;
const MOST_SELECTED = 3; // as many as a constraint takes

export class Editor {
  /** @type {string[]} */
  selection = [];
  /** @type {import("./geometry.js").Primitive[]} */
  primitives = [];
  /** @type {import("./geometry.js").Shape[]} A suggestion. */
  ghosts = [];
  showsAllMarks = false;
  /** @type {(() => unknown)[]} Told of each new state or selection. */
  onChange = [];
  /** @type {(() => unknown)[]} */
  onDraw = [];
  /** @type {{ part: unknown, request: string, marks: import("./canvas.js").Mark[] } | null} */
  #annotated = null;
  #isDragging = false;
  /** What the view was last framed for. */
  #framed = "";

  /** @param {HTMLElement} element @param {import("../shared/document.js").Doc<State>} doc */
  constructor(element, doc) {
    this.doc = doc;
    this.canvas = new Canvas(element);
    this.canvas.attach(element, () => this.draw());
    doc.listen(() => this.#refresh());
  }

  get part() {
    return shownPart(this.doc.state);
  }

  #refresh() {
    const { name, current, photo } = this.doc.state;
    this.primitives = drawable(this.part.sketch.primitives, this.part.outlines);
    this.#isDragging = false;
    const subject = JSON.stringify([name, current, photo?.toSketch, this.part.sketch.units]);
    if (subject !== this.#framed) this.canvas.frameShapes(this.primitives);
    this.#framed = subject;
    const refs = new Set([
      ...this.primitives.map(({ id }) => id),
      ...allPoints(this.primitives).map(([ref]) => ref),
    ]);
    this.select(this.selection.filter((ref) => refs.has(ref)));
  }

  /** @param {string[]} selection */
  select(selection) {
    this.selection = selection.slice(-MOST_SELECTED);
    this.ghosts = [];
    for (const listener of this.onChange) listener();
    this.draw();
  }

  /** @param {string[]} ids */
  light(ids) {
    const lit = new Set(ids);
    this.canvas.drawLit(this.primitives.filter(({ id }) => lit.has(id)));
  }

  /** @param {import("./geometry.js").Shape[]} shapes */
  frame(shapes = this.primitives) {
    this.canvas.frameShapes(shapes);
    this.draw();
  }

  draw() {
    const { canvas, part } = this;
    canvas.drawGeometry(this.primitives, part, this.selection);
    canvas.drawOverlay(this.ghosts);
    canvas.drawLit([]);
    this.#drawMarks();
    for (const listener of this.onDraw) listener();
    if (part.sketch.constraints.length && !this.#isDragging) this.doc.activity.follow(this.#annotate());
  }

  #drawMarks() {
    const isCurrent = this.#annotated?.part === this.part && !this.#isDragging;
    this.canvas.drawMarks(isCurrent ? (this.#annotated?.marks ?? []) : [], this.part);
  }

  /** A photo's own written sizes take the place of labels. */
  get #mostLabels() {
    return Math.max(0, MOST_LABELS - 2 * (this.doc.state.photo?.sizes.length ?? 0));
  }

  /** The constraints to draw whatever their number: those in trouble, and those of the selection. */
  #wanted() {
    const { sketch, conflicting, redundant } = this.part;
    const owners = this.selection.map(ownerOf);
    const isSmall = sketch.constraints.length <= MOST_MARKED_CONSTRAINTS && !this.doc.state.photo;
    const isWanted = (/** @type {import("./geometry.js").Constraint} */ { refs, value }) =>
      this.showsAllMarks ||
      (isSmall && value === undefined) ||
      refs.some((ref) => owners.includes(ownerOf(ref)));
    return [
      ...conflicting,
      ...redundant.slice(0, MOST_LABELS),
      ...sketch.constraints.flatMap((each, index) => (isWanted(each) ? [index] : [])),
    ];
  }

  #annotate = newestOnly(async () => {
    const part = this.part;
    const view = { pixel: this.canvas.pixel, constraints: this.#wanted(), parameters: this.#mostLabels };
    const request = JSON.stringify(view);
    if (this.#annotated?.part === part && this.#annotated.request === request) return;
    this.#annotated = {
      part,
      request,
      marks: await post("sketch/annotate", { sketch: part.sketch, ...view }),
    };
    this.#drawMarks();
  });

  /** The change that a request about the present sketch makes. @param {string} path @param {object} body */
  request(path, body) {
    return async (/** @type {State} */ state) =>
      withSolved(state, await post(`sketch/${path}`, { sketch: shownPart(state).sketch, ...body }));
  }

  /** @param {{ remove?: string[], relation?: [string, string[]], toggle?: string[] }} body */
  edit(body) {
    this.select([]);
    return this.doc.change(this.request("edit", body));
  }

  /**
   * It is sought again when its turn comes, since earlier changes may have moved it in the list.
   * @param {import("./geometry.js").Constraint} constraint
   */
  removeConstraint({ type, refs }) {
    return this.doc.change((state) => {
      const index = shownPart(state).sketch.constraints.findLastIndex(
        (each) => each.type === type && `${each.refs}` === `${refs}`,
      );
      return index < 0 ? state : this.request("edit", { remove: [index] })(state);
    });
  }

  /** @param {string} name @param {string} value */
  async setParameter(name, value) {
    const wasInView = this.canvas.shows(this.part.bounds);
    try {
      await this.doc.attempt(async (state) => {
        const { sketch, estimated } = shownPart(state);
        const solved = await post("sketch/set", { sketch, name, value });
        return withSolved(state, { ...solved, estimated: estimated.filter((each) => each !== name) });
      });
    } catch (error) {
      if (error instanceof Refusal && error.place) this.canvas.drawFault(error.place);
      throw error;
    }
    if (wasInView && !this.canvas.shows(this.part.bounds)) this.frame();
  }

  /**
   * Move a point by a step from wherever the steps before have left it.
   * @param {string} ref
   * @param {XY} step
   */
  nudge(ref, step) {
    return this.doc.change(this.request("nudge", { ref, step }));
  }

  /** Where nothing would follow the pointer, a drag moves the view instead. @param {string} ref */
  canDrag(ref) {
    const isFreeCurve = Object.hasOwn(this.part.outlines, ref); // which moves by its points
    return this.part.free.includes(ownerOf(ref)) && !isFreeCurve && !this.doc.activity.isRunning;
  }

  /** Start dragging `ref` from `at`. The whole drag is one change. @param {string} ref @param {XY} at */
  grab(ref, at) {
    /** @type {XY | null} */
    let target = null;
    let isHeld = true;
    let wake = () => {};
    this.doc.change(async (state) => {
      const drag = await post("sketch/grab", { sketch: shownPart(state).sketch, ref, at });
      this.#isDragging = true;
      while (isHeld || target) {
        if (!target)
          await new Promise((resolve) => {
            wake = () => resolve(null);
          });
        if (!target) continue;
        const to = target;
        target = null;
        const { primitives, outlines } = await post("sketch/drag", { drag, to });
        this.primitives = drawable(primitives, outlines);
        this.draw();
      }
      return withSolved(state, await post("sketch/drop", { drag }));
    });
    return {
      /** @param {XY} point */
      to(point) {
        target = point;
        wake();
      },
      end() {
        isHeld = false;
        wake();
      },
    };
  }
}
