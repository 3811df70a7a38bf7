// The choices that trace a photo again: the view, the ink, the written sizes.

import { Field } from "../shared/controls.js";
import { $, $input, html, Rows } from "../shared/dom.js";
import { boxOf, clamp, distance, holds, middleOf } from "../shared/plane.js";
import { closest, footOn } from "./geometry.js";
import { inverse, mapped } from "./homography.js";
import { EMPTY, partOf, shownPart } from "./state.js";
import { Underlay } from "./underlay.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("../shared/plane.js").Box} Box */
/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Choices} Choices */

const SAME_INK = 3; // pixels of the photo within which an earlier click was on the same stroke

/**
 * `state` with its page traced. A first refusal leaves the photo on screen, for choosing again.
 * @param {import("../shared/activity.js").Activity} activity
 * @param {State} state
 * @param {string} page
 * @param {Choices} choices
 * @returns {Promise<State>}
 */
export async function traced(activity, state, page, choices) {
  const {
    solved,
    refusal,
    estimated = [],
    ...photo
  } = await activity.run("Tracing", "tracing/trace", { page, ...choices });
  if (refusal && shownPart(state).sketch.primitives.length) throw new Error(refusal);
  const part = { ...partOf(solved ?? { ...EMPTY, notes: [refusal] }), estimated };
  return { ...state, parts: [part], current: 0, photo: { ...photo, page, choices } };
}

export class TracedPhoto {
  /** @param {import("./editor.js").Editor} editor  */
  constructor(editor) {
    this.editor = editor;
    this.doc = editor.doc;
    this.underlay = new Underlay(editor);
    /** @type {Rows<import("./state.js").WrittenSize>} */
    this.sizeRows = new Rows(
      $("sketch-sizes"),
      ({ box }) => `${box}`,
      (size) => this.#sizeRow(size),
    );

    $("sketch-view").onchange = () =>
      this.#choose({ view: Number($input("sketch-view").value) || null, region: null, width: null });
    $("sketch-sheet").onchange = () =>
      this.#choose({ sheet: $input("sketch-sheet").value || null, width: null });
    $("sketch-ignore-sizes").onchange = () =>
      this.#choose({ ignore_sizes: $input("sketch-ignore-sizes").checked });
    this.doc.listen(() => this.#show());
  }

  /** @param {(choices: Choices) => Choices} change */
  #again(change) {
    return async (/** @type {State} */ state) => {
      if (!state.photo) return state;
      const { activity } = this.doc;
      const next = await traced(activity, state, state.photo.page, {
        ...state.photo.choices,
        ...change(state.photo.choices),
      });
      if (shownPart(state).isEdited)
        activity.tell("The new trace has replaced your edits to the last one.", ["Undo brings them back."]);
      return next;
    };
  }

  /** @param {Choices} choices */
  #choose(choices) {
    return this.doc.change(this.#again(() => choices));
  }

  /** @param {XY} point of the sketch */
  #inPhoto(point) {
    return mapped(inverse(this.doc.state.photo?.toSketch ?? []), point);
  }

  /** @param {XY} at */
  traceViewAt(at) {
    const views = this.doc.state.photo?.views ?? [];
    const under = views.flatMap((box, index) =>
      holds(box, this.#inPhoto(at)) ? [{ index, gap: distance(middleOf(box), this.#inPhoto(at)) }] : [],
    );
    const met = closest(under, Infinity);
    if (met) this.#choose({ view: met.index + 1, region: null, width: null });
  }

  /** @param {XY[]} corners in the sketch */
  traceRegion(corners) {
    const size = this.doc.state.photo?.size ?? [0, 0];
    const region = boxOf(corners.map((corner) => this.#inPhoto(corner))).map((value, index) =>
      clamp(Math.round(value), 0, size[index % 2]),
    );
    this.#choose({ region: /** @type {Box} */ (region), view: null, width: null });
  }

  /** Keep the stroke at `at` if it was set apart, or else drop it. @param {XY} at @param {number} reach */
  toggleInk(at, reach) {
    const feet = this.underlay.strokes.map((stroke) => ({
      stroke,
      foot: footOn(this.underlay.inSketch(stroke.points), at),
    }));
    const met = closest(
      feet.map((each) => ({ ...each, gap: distance(each.foot, at) })),
      reach,
    );
    if (!met) return;
    const { points } = met.stroke;
    const spot = mapped(inverse(this.underlay.mapOf(points)), met.foot);
    const elsewhere = (/** @type {XY[]} */ spots = []) =>
      spots.filter((each) => distance(each, footOn(points, each)) > SAME_INK);
    const [to, from] = met.stroke.kept
      ? /** @type {const} */ (["drop", "keep"])
      : /** @type {const} */ (["keep", "drop"]);
    this.doc.change(
      this.#again((choices) => ({
        [to]: [...elsewhere(choices[to]), spot],
        [from]: elsewhere(choices[from]),
      })),
    );
  }

  /** Say what is really written in `box`. @param {Box} box @param {string} text */
  correctSize(box, text) {
    const others = (/** @type {Choices} */ { sizes = [] }) => sizes.filter(([point]) => !holds(box, point));
    return this.doc.attempt(
      this.#again((choices) => ({ sizes: [...others(choices), [middleOf(box), text]], width: null })),
    );
  }

  /** @param {import("./state.js").WrittenSize} size */
  #sizeRow({ box }) {
    const [input, label] = [html("input", { type: "text" }), html("span")];
    const field = new Field(input, this.doc.activity, (text) => this.correctSize(box, text));
    const light = () =>
      this.editor.canvas.drawLit([{ type: "polyline", points: this.underlay.outline(box) }]);
    return {
      element: html(
        "label",
        { class: "field", onpointerenter: light, onpointerleave: () => this.editor.light([]) },
        label,
        input,
      ),
      update(/** @type {import("./state.js").WrittenSize} */ { text, applied }) {
        label.textContent = applied ? "Written size" : "Read, not applied";
        label.className = applied ? "" : "redundant";
        field.show(text);
      },
    };
  }

  #show() {
    const { photo } = this.doc.state;
    $("sketch-photo").hidden = !photo;
    this.sizeRows.show(photo?.sizes ?? []);
    if (!photo) return;
    const { region, view, sheet, ignore_sizes } = photo.choices;
    $("sketch-view").replaceChildren(
      html("option", { value: "region", hidden: true }, "your box"),
      html("option", { value: "all" }, "all"),
      ...photo.views.map((_, index) =>
        html("option", { value: index + 1 }, `${index + 1} of ${photo.views.length}`),
      ),
    );
    $input("sketch-view").value = region ? "region" : `${view ?? "all"}`;
    $input("sketch-sheet").value = sheet ?? "";
    $input("sketch-ignore-sizes").checked = Boolean(ignore_sizes);
  }
}
