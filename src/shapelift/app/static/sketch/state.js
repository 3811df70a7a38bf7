// The sketch workspace's document. The page holds the sketches whole, so a restart of the server loses none.

import { stemOf } from "../shared/wording.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {import("../shared/plane.js").Box} Box */
/** @typedef {import("./geometry.js").Sketch} Sketch */

/**
 * @typedef {object} Parameter
 * @property {string} name
 * @property {number} value
 * @property {string} kind
 * @property {string | null} formula
 * @property {string[]} drives
 */

/**
 * @typedef {object} Solved A sketch with what the solver says of it.
 * @property {Sketch} sketch
 * @property {string} summary
 * @property {string[]} free
 * @property {number[]} conflicting
 * @property {number[]} redundant
 * @property {string[]} notes of the last change
 * @property {Parameter[]} parameters
 * @property {Record<string, XY[]>} outlines of splines and their like
 * @property {Box} bounds without construction geometry
 */

/**
 * @typedef {Solved & { remarks: string[], estimated: string[], isEdited: boolean }} Part `remarks` are the
 *   notes that came with its file, and `estimated` the parameters that a trace had to guess.
 */

/** @typedef {{ text: string, box: Box, applied: boolean }} WrittenSize */

/**
 * @typedef {object} Choices How a photo is traced. Points and boxes are in its pixels.
 * @property {number | null} [view]
 * @property {Box | null} [region]
 * @property {XY[]} [keep]
 * @property {XY[]} [drop]
 * @property {[XY, string][]} [sizes]
 * @property {string | null} [sheet]
 * @property {boolean} [ignore_sizes]
 * @property {string | null} [width]
 */

/**
 * @typedef {object} Photo
 * @property {string} page the key of the picture
 * @property {string} ink the key of its strokes
 * @property {XY} size
 * @property {Choices} choices
 * @property {number[]} toSketch the homography from its pixels, by rows
 * @property {{ box: Box, toSketch: number[] }[]} placements where several views were traced, each has a map
 *   of its own
 * @property {Box[]} views
 
 * @property {WrittenSize[]} sizes
 */

/**
 * @typedef {object} State
 * @property {string} name of the file
 * @property {string | null} original the key of a FreeCAD document, into which its sketches go back
 * @property {Part[]} parts
 * @property {number} current
 * @property {Photo | null} photo
 * @property {{ extrude: string, kerf: string }} output
 */

/** @param {Solved} solved @returns {Part} */
export const partOf = (solved) => ({
  ...solved,
  notes: [],
  remarks: solved.notes,
  estimated: [],
  isEdited: false,
});

/** @type {Solved} */
export const EMPTY = {
  sketch: { format: "shapelift.sketch", version: 1, units: "mm", primitives: [], constraints: [] },
  summary: "",
  free: [],
  conflicting: [],
  redundant: [],
  notes: [],
  parameters: [],
  outlines: {},
  bounds: [0, 0, 0, 0],
};

/** @param {State} state */
export const shownPart = (state) => state.parts[state.current];

/** @param {State} state @param {Solved & Partial<Part>} solved @returns {State} */
export const withSolved = (state, solved) => ({
  ...state,
  parts: state.parts.with(state.current, { ...shownPart(state), ...solved, isEdited: true }),
});

/** The name of a download: the input's, and the sketch's too if it is one of several. @param {State} state */
export const downloadName = (state) =>
  stemOf(state.name || "sketch") +
  (state.parts.length > 1 ? `-${shownPart(state).sketch.name ?? state.current + 1}` : "");

const LOST = "The app was restarted, and has the sketch but no longer the file that it came from.";

/** @type {import("../shared/document.js").Kind<State>} */
export const SKETCHES = {
  workspace: "sketch",
  blank: {
    name: "",
    original: null,
    parts: [partOf(EMPTY)],
    current: 0,
    photo: null,
    output: { extrude: "", kerf: "" },
  },
  nameOf: (state) => state.name || (shownPart(state).sketch.primitives.length ? "Untitled sketch" : ""),
  keysOf: ({ original, photo }) => [
    ...(original ? [original] : []),
    ...(photo ? [photo.page, photo.ink] : []),
  ],
  without(state, gone) {
    if (!SKETCHES.keysOf(state).some((key) => gone.has(key))) return state;
    const note = state.original ? `${LOST} An exported FCStd will hold the sketch alone.` : LOST;
    const parts = state.parts.map((part) => ({ ...part, remarks: [note, ...part.remarks] }));
    return { ...state, original: null, photo: null, parts };
  },
};
