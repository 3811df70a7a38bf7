// The photo under a traced sketch, and the choices that trace it again: the view, the ink, the written sizes.

import { post } from "../shared/api.js";
import { Field } from "../shared/controls.js";
import { $, $input, html, Rows, svg } from "../shared/dom.js";
import { boxOf, clamp, cornersOf, distance, holds } from "../shared/plane.js";
import { closest, footOn } from "./geometry.js";
import { asTransform, followedBy, inverse, mapped } from "./homography.js";
import { EMPTY, partOf, shownPart } from "./state.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("../shared/plane.js").Box} Box */
/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Choices} Choices */
/** @typedef {{ points: XY[], kept: boolean }} Stroke */

const PAGE_MARGIN = 60; // pixels
const SAME_INK = 3; // pixels of the photo within which an earlier click was on the same stroke

/** @param {Box} box @returns {XY} */
const middleOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

/** `state` with its page traced. A refusal leaves the photo on screen, for choosing again. @param {import("../shared/activity.js").Activity} activity @param {State} state @param {string} page @param {Choices} choices @returns {Promise<State>} */
export async function traced(activity, state, page, choices) {
  const {
    solved,
    refusal,
    estimated = [],
    ...photo
  } = await activity.run("Tracing", "tracing/trace", { page, ...choices });
  const part = { ...partOf(solved ?? { ...EMPTY, notes: [refusal] }), estimated };
  return { ...state, parts: [part], current: 0, photo: { ...photo, page, choices } };
}

export class TracedPhoto {
  /** The tool in hand, which decides what is drawn over the photo. */
  tool = "select";
  /** @type {{ key: string, strokes: Stroke[] }} */
  #ink = { key: "", strokes: [] };
  /** @type {Rows<{ address: string, index: number, box: Box, toSketch: number[] }>} */
  #underlay = new Rows(
    $("sketch-underlay"),
    ({ address, index }) => address + index,
    ({ address }) => this.#picture(address),
  );

  /** @param {import("./editor.js").Editor} editor  */
  constructor(editor) {
    this.editor = editor;
    this.doc = editor.doc;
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
    $("sketch-underlay-strength").oninput = () => this.#draw();
    editor.onDraw.push(() => this.#draw());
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

  /** The map for a point of the photo. While a view is being picked, the page is shown in one piece. @param {XY} point */
  #mapAt(point) {
    const { placements = [], toSketch = [] } = this.doc.state.photo ?? {};
    return (this.tool !== "region" && placements.find(({ box }) => holds(box, point))?.toSketch) || toSketch;
  }

  /** @param {XY[]} points of the photo, all in one view */
  #inSketch(points) {
    const map = this.#mapAt(middleOf(boxOf(points)));
    return points.map((point) => mapped(map, point));
  }

  /** @param {XY} at */
  traceViewAt(at) {
    const views = this.doc.state.photo?.views ?? [];
    const under = views.flatMap((box, index) =>
      holds(box, this.#inPhoto(at)) ? [{ index, gap: distance([box[0], box[1]], [box[2], box[3]]) }] : [],
    );
    const smallest = closest(under, Infinity);
    if (smallest) this.#choose({ view: smallest.index + 1, region: null, width: null });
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
    const feet = this.#ink.strokes.map((stroke) => ({
      stroke,
      foot: footOn(this.#inSketch(stroke.points), at),
    }));
    const met = closest(
      feet.map((each) => ({ ...each, gap: distance(each.foot, at) })),
      reach,
    );
    if (!met) return;
    const { points } = met.stroke;
    const spot = mapped(inverse(this.#mapAt(middleOf(boxOf(points)))), met.foot);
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
    const light = () => this.editor.canvas.drawLit([{ type: "polyline", points: this.#outline(box) }]);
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

  /** A box of the photo as a closed polyline of the sketch. @param {Box} box */
  #outline(box) {
    const corners = this.#inSketch(cornersOf(box));
    return [...corners, corners[0]];
  }

  /** Bring the whole page into view. */
  frame() {
    const { photo } = this.doc.state;
    if (photo) this.editor.canvas.frame(boxOf(this.#outline([0, 0, ...photo.size])), PAGE_MARGIN);
    this.editor.draw();
  }

  async #show() {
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
    if (this.#ink.key !== photo.ink) {
      const strokes = await post("tracing/ink", { key: photo.ink });
      if (this.doc.state.photo?.ink === photo.ink) this.#ink = { key: photo.ink, strokes };
      this.#draw();
    }
  }

  /** One piece of the underlay: the part of the photo in a box. @param {string} address */
  #picture(address) {
    const element = html("img", { src: address, alt: "" });
    this.doc.activity.follow(element.decode().catch(() => {})); // it fails only if it has been replaced
    const update = (/** @type {{ box: Box, toSketch: number[] }} */ { box, toSketch }) => {
      const [{ canvas }, [width, height]] = [this.editor, this.doc.state.photo?.size ?? [0, 0]];
      const toScreen = followedBy(toSketch, [1 / canvas.pixel, -1 / canvas.pixel], canvas.toScreen([0, 0]));
      const clipPath = `polygon(${cornersOf(box).map(([x, y]) => `${x}px ${y}px`)})`;
      Object.assign(element.style, {
        width: `${width}px`,
        height: `${height}px`,
        transform: asTransform(toScreen),
        clipPath,
      });
    };
    return { element, update };
  }

  #draw() {
    const [{ photo }, { canvas }, { tool }] = [this.doc.state, this.editor, this];
    canvas.element.classList.toggle("on-page", tool === "region" || tool === "ink");
    if (!photo) {
      this.#underlay.show([]);
      return canvas.layers.page.replaceChildren();
    }
    const whole = { box: /** @type {Box} */ ([0, 0, ...photo.size]), toSketch: photo.toSketch };
    const pieces = tool === "region" || !photo.placements.length ? [whole] : photo.placements;
    this.#underlay.show(
      pieces.map((piece, index) => ({ ...piece, index, address: `/api/tracing/${photo.page}/picture` })),
    );
    const strength = tool === "region" ? 1 : $input("sketch-underlay-strength").valueAsNumber;
    $("sketch-underlay").style.opacity = `${strength}`;

    /** @param {Box} box @param {Record<string, string | number>} attributes @param {string} text */
    const boxed = (box, attributes, text) => {
      const outline = this.#outline(box);
      const [left, top, right] = boxOf(outline.map((corner) => canvas.toScreen(corner)));
      return svg(
        "g",
        attributes,
        svg("path", { d: canvas.polyline(outline) }),
        svg("text", { x: (left + right) / 2, y: top - 9 }, text),
      );
    };
    /** @param {boolean} kept */
    const ink = (kept) => {
      const strokes =
        this.#ink.key === photo.ink ? this.#ink.strokes.filter((stroke) => stroke.kept === kept) : [];
      return svg("path", {
        class: kept ? "ink" : "ink dropped",
        d: strokes.map(({ points }) => canvas.polyline(this.#inSketch(points))).join(""),
      });
    };
    const views = () =>
      photo.views.map((box, index) =>
        boxed(
          box,
          { class: `view-box ${index + 1 === photo.choices.view ? "current" : ""}` },
          `View ${index + 1}`,
        ),
      );
    const sizes = () =>
      photo.sizes.map(({ box, text, applied }, index) =>
        boxed(box, { class: `written ${applied ? "" : "unapplied"}`, "data-size": index }, text),
      );
    canvas.layers.page.replaceChildren(
      ...(tool === "region" ? views() : tool === "ink" ? [ink(false), ink(true)] : strength ? sizes() : []),
    );
  }
}
