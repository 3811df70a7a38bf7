// What the mesh workspace draws: a level or the input, in the colours that are asked for.

import { newestOnly, post, remembering } from "../shared/api.js";
import { $, $input, html, iconButton, swatch } from "../shared/dom.js";
import { counted } from "../shared/wording.js";
import { Viewer } from "../viewer/viewer.js";
import { labelsOf, shownItem, shownResult, shownSurface } from "./state.js";

/** @typedef {import("./state.js").State} State */
/**
 * @typedef {import("../viewer/viewer.js").Surface & { polygons: Int32Array, heat: Float32Array, legend:
 *   [string, number[]][], figures: [string, string][] }} Scene
 */

const [CENTER, REACHED] = [
  [0.85, 0.15, 0.1],
  [1, 0.72, 0.1],
];
const FILLED_IN = 0.55; // how opaque a label is that was not painted
const PATCH_STRENGTH = 0.65; // the rest is white, on which edges show
const fetched = remembering(8);

/**
 * What was predicted for a mesh.
 * @param {import("./state.js").Item} item
 * @returns {Promise<{ labels: Int32Array | null, faceColors: Float32Array | null } | null>}
 */
export const predictionOf = async ({ predicted }) =>
  predicted && fetched("labels/prediction", { key: predicted.key });

/**
 * @param {Uint8Array} colors
 * @param {number} face
 * @param {ArrayLike<number>} table of rows of three
 * @param {number} row
 * @param {number} opacity
 */
function tint(colors, face, table, row, opacity = 1) {
  for (let k = 0; k < 3; k++) colors[face * 4 + k] = 255 * table[row * 3 + k];
  colors[face * 4 + 3] = 255 * opacity;
}

export class Stage {
  viewer = new Viewer($("mesh-canvas"), $("mesh-view-tools"), { yaw: -0.6, pitch: 0.35, zoom: 0.95 });
  /** @type {{ item: string, scene: Scene, colors: Uint8Array } | null} What is on screen. */
  shown = null;
  /** @type {{ of: string, faces: number[] } | null} */
  #footprint = null;
  #edges = { remesh: true, label: false };

  /** @param {import("../shared/document.js").Doc<State>} doc @param {Float32Array} palette */
  constructor(doc, palette) {
    this.doc = doc;
    this.palette = palette;
    const redraw = () => doc.activity.follow(this.#draw());
    this.edgesButton = iconButton("edges", "Show edges", () => {
      this.#edges[doc.state.task] = !this.#edges[doc.state.task];
      redraw();
    });
    $("mesh-view-tools").prepend(this.edgesButton);
    this.viewer.onPick = (face) => doc.activity.follow(this.#pick(face));
    $("mesh-convolution").ontoggle = () => doc.activity.follow(this.#pick(null));
    $("mesh-kernel").onchange = $("mesh-dilation").onchange = () =>
      doc.activity.guard(() => this.#pick(this.#footprint?.faces[0] ?? null));
    doc.listen(() => this.#draw());
  }

  /** @param {number} label */
  colorOf(label) {
    const row = label % (this.palette.length / 3);
    return this.palette.subarray(row * 3, row * 3 + 3);
  }

  /** Show paint that is not in the document yet. @param {number[]} faces @param {number} label */
  dab(faces, label) {
    if (!this.shown) return;
    for (const face of faces)
      tint(this.shown.colors, face, this.colorOf(Math.max(label, 0)), 0, Number(label >= 0));
    this.viewer.paint(this.shown.colors);
  }

  /** @param {number | null} face */
  async #pick(face) {
    if (!shownItem(this.doc.state)) return;
    const surface = shownSurface(this.doc.state);
    const kernel = {
      kernel_size: Number($input("mesh-kernel").value),
      dilation: Number($input("mesh-dilation").value),
    };
    const isAsked = face !== null && surface.level !== null && $("mesh-convolution").hasAttribute("open");
    if (!isAsked && !this.#footprint) return;
    this.#footprint = isAsked
      ? { of: JSON.stringify(surface), faces: await post("mesh/footprint", { ...surface, face, ...kernel }) }
      : null;
    await this.#draw();
  }

  /** Resolves once the present state is on screen. */
  drawn() {
    return this.#draw();
  }

  #draw = newestOnly(async () => {
    const [{ state }, { viewer }] = [this.doc, this];
    const item = shownItem(state);
    if (!item) {
      this.shown = null;
      for (const id of ["mesh-status", "mesh-legend", "mesh-figures"]) $(id).replaceChildren();
      return viewer.clear();
    }
    const surface = shownSurface(state);
    /** @type {[Scene, Awaited<ReturnType<typeof predictionOf>>]} */
    const [scene, prediction] = await Promise.all([
      fetched("mesh/scene", surface),
      state.task === "label" ? predictionOf(item) : null,
    ]);
    const count = scene.faces.length / 3;
    const footprint = this.#footprint?.of === JSON.stringify(surface) ? this.#footprint.faces : null;
    const look =
      state.task === "label"
        ? "labels"
        : footprint
          ? "footprint"
          : surface.level === null
            ? "surface"
            : state.show;
    const isBare = look !== "surface" && (look !== "labels" || prediction !== null);

    const colors = new Uint8Array(count * 4);
    const own =
      prediction?.faceColors ?? (isBare || scene.texture || scene.vertexColors ? null : scene.faceColors);
    if (own) for (let face = 0; face < count; face++) tint(colors, face, own, face);
    if (look === "patches") {
      const base = shownResult(state)?.base ?? 1;
      const pale = this.palette.map((value) => 1 - PATCH_STRENGTH * (1 - value));
      for (let face = 0; face < count; face++) tint(colors, face, pale, (face % base) % (pale.length / 3));
    } else if (look === "labels") {
      const [painted, labels] = [labelsOf(item), labelsOf(item, prediction?.labels)];
      for (const [face, polygon] of scene.polygons.entries()) {
        if (labels[polygon] >= 0)
          tint(colors, face, this.colorOf(labels[polygon]), 0, painted[polygon] < 0 ? FILLED_IN : 1);
      }
    } else
      for (const [index, face] of (footprint ?? []).entries())
        tint(colors, face, index ? REACHED : CENTER, 0);

    if (this.shown?.item !== item.key) viewer.orbit.reset();
    viewer.look.edges = this.#edges[state.task];
    this.edgesButton.ariaPressed = String(viewer.look.edges);
    const vertexColors = look === "error" ? scene.heat : isBare ? null : scene.vertexColors;
    await viewer.show(scene, { textured: !isBare, vertexColors, faceColors: colors });
    this.shown = { item: item.key, scene, colors };

    const subject =
      surface.level === null
        ? `Input: ${counted(item.polygons, "face")}`
        : `Level ${surface.level}: ${counted(count, "face")}`;
    $("mesh-status").textContent = footprint
      ? `Face ${footprint[0]} reads ${counted(footprint.length - 1, "other")}`
      : subject;
    $("mesh-figures").replaceChildren(
      ...scene.figures.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
    );
    $("mesh-legend").replaceChildren(
      ...(look === "error" ? scene.legend : []).map(([text, color]) => html("span", {}, swatch(color), text)),
    );
  });
}
