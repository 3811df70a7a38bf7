// The tools of the canvas. One that draws turns a number of clicks into a shape; the last may be the cursor.

import { distance } from "../shared/plane.js";
import { arcThrough } from "./geometry.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/**
 * @typedef {object} Tool
 * @property {string} label
 * @property {string} key
 * @property {string} hint
 * @property {boolean} [needsPhoto]
 * @property {number} [clicks]
 * @property {(points: XY[]) => import("./geometry.js").Shape | null} [shape]
 */

const SNAP_SLOPE = 0.05; // a line this close to level or upright is made so

/** @param {XY} start @param {XY} end */
export function alignmentOf(start, end) {
  const [dx, dy] = [Math.abs(end[0] - start[0]), Math.abs(end[1] - start[1])];
  return dy < SNAP_SLOPE * dx ? "horizontal" : dx < SNAP_SLOPE * dy ? "vertical" : null;
}

/**
 * `end`, moved to make a nearly level or upright line exactly so.
 * @param {XY} start
 * @param {XY} end
 * @returns {XY}
 */
export function aligned(start, end) {
  const alignment = alignmentOf(start, end);
  return [alignment === "vertical" ? start[0] : end[0], alignment === "horizontal" ? start[1] : end[1]];
}

/** @param {XY[]} points @returns {import("./geometry.js").Line} */
const line = ([start, end]) => ({ type: "line", start, end });

/** @type {Record<string, Tool>} */
export const TOOLS = {
  select: { label: "Select", key: "s", hint: "Click to select, or to change a size. Drag to move or pan." },
  line: { label: "Line", key: "l", hint: "Click the corners. Escape ends.", clicks: 2, shape: line },
  arc: {
    label: "Arc",
    key: "a",
    hint: "Click both ends, then a point between.",
    clicks: 3,
    shape: (points) => (points.length === 3 ? arcThrough(points[0], points[1], points[2]) : line(points)),
  },
  circle: {
    label: "Circle",
    key: "c",
    hint: "Click the centre, then the rim.",
    clicks: 2,
    shape: ([center, rim]) => ({ type: "circle", center, radius: distance(center, rim) }),
  },
  freehand: { label: "Freehand", key: "f", hint: "Draw a stroke. It becomes lines and arcs." },
  region: {
    label: "Pick view",
    key: "v",
    hint: "Click a view, or drag a box round what to trace.",
    needsPhoto: true,
  },
  ink: {
    label: "Ink",
    key: "i",
    hint: "Green ink is traced and red is set apart. Click a stroke to change that.",
    needsPhoto: true,
  },
};

/**
 * A drawn shape as a small sketch. The server leaves out an alignment that cannot hold.
 * @param {import("./geometry.js").Shape} shape
 * @returns {import("./geometry.js").Sketch}
 */
export function asAddition(shape) {
  const alignment = shape.type === "line" && alignmentOf(shape.start, shape.end);
  return {
    primitives: [{ ...shape, id: "new" }],
    constraints: alignment ? [{ type: alignment, refs: ["new"] }] : [],
  };
}
