// The drawing tools. Each turns a number of clicks into a primitive; `points` ends with the cursor.

import { arcThrough, distance } from "./geometry.js";

const SNAP_SLOPE = 0.05; // a line this close to level or upright is made so

function line([start, end]) {
  const [dx, dy] = [Math.abs(end[0] - start[0]), Math.abs(end[1] - start[1])];
  return { type: "line", start, end, aligned: dy < SNAP_SLOPE * dx ? "horizontal" : dx < SNAP_SLOPE * dy ? "vertical" : null };
}

export const TOOLS = {
  select: { key: "s", hint: "Click to select; drag to move or pan" },
  line: { key: "l", hint: "Click the corners; Escape ends", clicks: 2, chains: true, shape: line },
  arc: {
    key: "a",
    hint: "Click both ends, then a point between",
    clicks: 3,
    shape: (points) => (points.length === 3 ? arcThrough(...points) : { type: "line", start: points[0], end: points[1] }),
  },
  circle: {
    key: "c",
    hint: "Click the centre, then the rim",
    clicks: 2,
    shape: ([center, rim]) => ({ type: "circle", center, radius: distance(center, rim) }),
  },
  freehand: { key: "f", hint: "Draw a stroke; it becomes lines and arcs" },
};

/** A drawn shape as a small sketch. `free` says that its last point is not tied to anything. */
export function asAddition({ aligned, ...primitive }, free) {
  if (aligned && free) {
    primitive.end = aligned === "horizontal" ? [primitive.end[0], primitive.start[1]] : [primitive.start[0], primitive.end[1]];
  }
  return { primitives: [{ ...primitive, id: "new" }], constraints: aligned ? [{ type: aligned, refs: ["new"] }] : [] };
}
