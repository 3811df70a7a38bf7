// The sketch being edited: its history, selection and picture. Every change goes through the solver.

import { newestOnly, post } from "../api.js";
import { Canvas } from "./canvas.js";
import { allPoints } from "./geometry.js";
import { History } from "./history.js";

export class Editor {
  /** `changed()` is told of each new state or selection; `chooseDimension(index, [x, y])` of a click on one. */
  constructor(element, activity, { changed, chooseDimension }) {
    Object.assign(this, { activity, changed, chooseDimension, selection: [], ghosts: [], queue: Promise.resolve() });
    this.history = new History((message) => activity.fail(message));
    this.canvas = new Canvas(element);
    this.canvas.frame(this.sketch.primitives);
    this.annotate = newestOnly(async () => {
      const state = this.state;
      const marks = await post("sketch/annotate", { sketch: state.sketch, pixel: this.canvas.pixel });
      if (state === this.state && !this.dragged) this.canvas.drawMarks(marks, state, this.chooseDimension);
    });
    new ResizeObserver(() => {
      this.canvas.size = [element.clientWidth, element.clientHeight];
      if (element.clientWidth) this.draw();
    }).observe(element);
  }

  get state() {
    return this.history.present;
  }

  get sketch() {
    return this.state.sketch;
  }

  draw() {
    this.canvas.layers.marks.replaceChildren();
    this.canvas.drawGeometry(this.state, this.selection);
    this.canvas.drawOverlay(this.ghosts);
    if (this.sketch.constraints.length) this.annotate().catch(() => {}); // the next edit reports any failure
  }

  refresh() {
    const refs = new Set([...this.sketch.primitives.map(({ id }) => id), ...allPoints(this.sketch).map(([ref]) => ref)]);
    this.selection = this.selection.filter((ref) => refs.has(ref));
    this.ghosts = [];
    this.draw();
    this.changed();
  }

  select(selection) {
    this.selection = selection;
    this.canvas.drawGeometry(this.state, selection);
    this.changed();
  }

  frame(primitives = this.sketch.primitives) {
    this.canvas.frame(primitives);
    this.draw();
  }

  /** Make `next()` the present state. Changes wait their turn, so that quick clicks build on each other. */
  change(next) {
    const step = this.activity.guard(async () => {
      try {
        this.history.push(await next());
      } finally {
        this.dragged = null;
        this.refresh();
      }
    });
    return (this.queue = this.queue.then(step));
  }

  edit(request) {
    return this.change(() => post("sketch/edit", { sketch: this.sketch, ...request }));
  }

  step(by) {
    this.queue = this.queue.then(() => {
      this.history.step(by);
      this.refresh();
    });
  }

  /** Solve the sketch that the browser kept, to learn its freedom. */
  restore() {
    const solve = async () => Object.assign(this.state, await post("sketch/edit", { sketch: this.sketch }));
    if (this.sketch.primitives.length) this.queue = this.activity.guard(solve)().then(() => this.refresh());
    this.refresh();
  }

  /** Start dragging `ref` from `at`. Returns { to(point), end() }. */
  grab(ref, at) {
    const grabbed = this.queue.then(() => post("sketch/grab", { sketch: this.sketch, ref, at }));
    const to = newestOnly(async (point) => {
      const primitives = await post("sketch/drag", { ...(await grabbed), to: point });
      this.dragged = { ...this.sketch, primitives };
      this.canvas.layers.marks.replaceChildren();
      this.canvas.drawGeometry({ ...this.state, sketch: this.dragged }, this.selection);
    });
    let moving;
    return {
      to: (point) => (moving = to(point)).catch(() => {}),
      end: () => this.change(() => moving.then(() => post("sketch/edit", { sketch: this.dragged }))),
    };
  }
}
