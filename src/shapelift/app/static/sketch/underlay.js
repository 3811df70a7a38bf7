// Draws the photo under a traced sketch, and over it what the tracer saw: views, ink and written sizes.

import { post } from "../shared/api.js";
import { $, $input, html, Rows, svg } from "../shared/dom.js";
import { boxOf, cornersOf, distance, holds, middleOf } from "../shared/plane.js";
import { asTransform, followedBy, inverse, mapped } from "./homography.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("../shared/plane.js").Box} Box */
/** @typedef {import("./state.js").Photo} Photo */

const PAGE_MARGIN = 60; // pixels
const IN_PLACE = 0.03; // of the page's diagonal: about what levelling a view moves its corners by

/**
 * Whether the views lie as on the page, so that the rest of the page can show between them.
 * @param {Photo} photo
 */
function isInPlace({ placements, toSketch, size }) {
  const shift = (/** @type {number[]} */ map, /** @type {XY} */ corner) =>
    distance(corner, mapped(inverse(toSketch), mapped(map, corner)));
  return placements.every((view) =>
    cornersOf(view.box).every((corner) => shift(view.toSketch, corner) < IN_PLACE * Math.hypot(...size)),
  );
}

export class Underlay {
  /** The tool in hand, which decides what is drawn. */
  tool = "select";
  /** @type {{ key: string, strokes: { points: XY[], kept: boolean }[] }} */
  #ink = { key: "", strokes: [] };
  /** @type {Rows<{ address: string, index: number, box: Box, toSketch: number[] }>} */
  #pieces = new Rows(
    $("sketch-underlay"),
    ({ address, index }) => address + index,
    ({ address }) => this.#piece(address),
  );

  /** @param {import("./editor.js").Editor} editor */
  constructor(editor) {
    this.editor = editor;
    $("sketch-underlay-strength").oninput = () => this.#draw();
    editor.onDraw.push(() => this.#draw());
    editor.doc.listen(() => this.#fetchInk());
  }

  get #photo() {
    return this.editor.doc.state.photo;
  }

  /** In the photo's pixels. */
  get strokes() {
    return this.#ink.key === this.#photo?.ink ? this.#ink.strokes : [];
  }

  /**
   * From the photo to the sketch. While a view is being picked, the page is in one piece.
   * @param {XY[]} points all in one view
   */
  mapOf(points) {
    const { placements = [], toSketch = [] } = this.#photo ?? {};
    const middle = middleOf(boxOf(points));
    return (this.tool !== "region" && placements.find(({ box }) => holds(box, middle))?.toSketch) || toSketch;
  }

  /** @param {XY[]} points of the photo, all in one view */
  inSketch(points) {
    const map = this.mapOf(points);
    return points.map((point) => mapped(map, point));
  }

  /** A box of the photo as a closed polyline of the sketch. @param {Box} box */
  outline(box) {
    const corners = this.inSketch(cornersOf(box));
    return [...corners, corners[0]];
  }

  /** Bring the whole page into view. */
  frame() {
    if (this.#photo) this.editor.canvas.frame(boxOf(this.outline([0, 0, ...this.#photo.size])), PAGE_MARGIN);
    this.editor.draw();
  }

  async #fetchInk() {
    const key = this.#photo?.ink;
    if (!key || key === this.#ink.key) return;
    const strokes = await post("tracing/ink", { key });
    if (this.#photo?.ink === key) this.#ink = { key, strokes };
    this.#draw();
  }

  /** The part of the photo in a box. @param {string} address */
  #piece(address) {
    const element = html("img", { src: address, alt: "" });
    this.editor.doc.activity.follow(element.decode().catch(() => {})); // it fails only if it has been replaced
    const update = (/** @type {{ box: Box, toSketch: number[] }} */ { box, toSketch }) => {
      const [{ canvas }, [width, height]] = [this.editor, this.#photo?.size ?? [0, 0]];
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

  /** @param {Box} box @param {Record<string, string | number>} attributes @param {string} text */
  #boxed(box, attributes, text) {
    const [{ canvas }, outline] = [this.editor, this.outline(box)];
    const [left, top, right] = boxOf(outline.map((corner) => canvas.toScreen(corner)));
    const label = svg("text", { x: (left + right) / 2, y: top - 9 }, text);
    return svg("g", attributes, svg("path", { d: canvas.polyline(outline) }), label);
  }

  /** What the tool in hand acts on. @param {Photo} photo */
  #findings({ views, sizes, choices }) {
    if (this.tool === "region") {
      return views.map((box, index) =>
        this.#boxed(
          box,
          { class: `view-box ${index + 1 === choices.view ? "current" : ""}` },
          `View ${index + 1}`,
        ),
      );
    }
    if (this.tool === "ink") {
      return [false, true].map((isKept) => {
        const paths = this.strokes
          .filter(({ kept }) => kept === isKept)
          .map(({ points }) => this.editor.canvas.polyline(this.inSketch(points)));
        return svg("path", { class: isKept ? "ink" : "ink dropped", d: paths.join("") });
      });
    }
    return sizes.map(({ box, text, applied }, index) =>
      this.#boxed(box, { class: `written ${applied ? "" : "unapplied"}`, "data-size": index }, text),
    );
  }

  #draw() {
    const [photo, { canvas }, { tool }] = [this.#photo, this.editor, this];
    const isOnPage = tool === "region" || tool === "ink";
    const strength = tool === "region" ? 1 : $input("sketch-underlay-strength").valueAsNumber;
    canvas.element.classList.toggle("on-page", isOnPage);
    canvas.layers.page.replaceChildren(...(photo && (strength || isOnPage) ? this.#findings(photo) : []));
    if (!photo) return this.#pieces.show([]);
    const whole = { box: /** @type {Box} */ ([0, 0, ...photo.size]), toSketch: photo.toSketch };
    const pieces = tool === "region" ? [whole] : [...(isInPlace(photo) ? [whole] : []), ...photo.placements];
    this.#pieces.show(
      pieces.map((piece, index) => ({ ...piece, index, address: `/api/tracing/${photo.page}/picture` })),
    );
    $("sketch-underlay").style.opacity = `${strength}`;
  }
}
