// Plane geometry on sketches in their JSON form: what the pointer meets, and what it draws.

import { boxOf, clamp, distance } from "../shared/plane.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {{ type: "point", at: XY }} Point */
/** @typedef {{ type: "line", start: XY, end: XY }} Line */
/** @typedef {{ type: "circle", center: XY, radius: number }} Circle */
/** @typedef {{ type: "arc", center: XY, start: XY, end: XY }} Arc counter-clockwise */
/** @typedef {{ type: "polyline", points: XY[] }} Polyline */
/**
 * @typedef {object} Text
 * @property {"text"} type
 * @property {XY} at
 * @property {string} text
 * @property {number} height
 * @property {number} [angle]
 * @property {string} [align]
 * @property {number} [stretch]
 */
/** @typedef {Point | Line | Circle | Arc | Polyline | Text} Shape */
/** @typedef {Shape & { id: string, construction?: boolean, layer?: string, color?: string }} Primitive */
/**
 * @typedef {object} Constraint
 * @property {string} type
 * @property {string[]} refs
 * @property {number} [value]
 * @property {string} [name]
 * @property {string} [id]
 * @property {boolean} [driving]
 */
/**
 * @typedef {object} Sketch
 * @property {string} [format]
 * @property {number} [version]
 * @property {string | null} [units]
 * @property {string} [name]
 * @property {Primitive[]} primitives
 * @property {Constraint[]} constraints
 */

const CORNER = (55 * Math.PI) / 180; // a quick circle turns by up to 45 degrees at a sample
const SMOOTHING_STEPS = 6;

/** @param {XY} from @param {XY} to */
const bearing = (from, to) => Math.atan2(to[1] - from[1], to[0] - from[0]);
/** From 0 to a full turn. @param {number} angle */
const turn = (angle) => ((angle % (2 * Math.PI)) + 2 * Math.PI) % (2 * Math.PI);

/** @param {Circle | Arc} round */
export const radiusOf = (round) =>
  round.type === "circle" ? round.radius : distance(round.center, round.start);
/** @param {Arc} arc @param {XY} to */
export const sweepOf = (arc, to = arc.end) => turn(bearing(arc.center, to) - bearing(arc.center, arc.start));
/** @param {string} ref */
export const ownerOf = (ref) => ref.replace(/\.(start|end|center)$/, "");

/**
 * The primitives, with each that the server has outlined as that polyline.
 * @param {Primitive[]} primitives
 * @param {Record<string, XY[]>} outlines
 * @returns {Primitive[]}
 */
export const drawable = (primitives, outlines) =>
  primitives.map((each) =>
    Object.hasOwn(outlines, each.id) ? { ...each, type: "polyline", points: outlines[each.id] } : each,
  );

/**
 * Each point that a constraint can name, with its reference.
 * @param {Primitive} primitive
 * @returns {[string, XY][]}
 */
export function pointsOf(primitive) {
  if (primitive.type === "point") return [[primitive.id, primitive.at]];
  const parts = /** @type {Record<string, any>} */ (primitive);
  return ["start", "end", "center"]
    .filter((part) => part in parts)
    .map((part) => [`${primitive.id}.${part}`, parts[part]]);
}

/** @param {Primitive[]} primitives @returns {[string, XY][]} */
export const allPoints = (primitives) => [...primitives.flatMap(pointsOf), ["origin", [0, 0]]];

/** As the constraints' signatures have it. @param {Primitive[]} primitives @param {string} ref */
export function kindOf(primitives, ref) {
  const type = primitives.find(({ id }) => id === ref)?.type ?? "point";
  return type === "arc" || type === "circle" ? "round" : type;
}

/** The points that bound a shape. @param {Shape} shape @returns {XY[]} */
function extremesOf(shape) {
  if (shape.type === "point" || shape.type === "text") return [shape.at];
  if (shape.type === "polyline") return shape.points;
  if (shape.type === "line") return [shape.start, shape.end];
  const [[x, y], radius] = [shape.center, radiusOf(shape)];
  /** @type {XY[]} */
  const rim = [
    [x + radius, y],
    [x, y + radius],
    [x - radius, y],
    [x, y - radius],
  ];
  return shape.type === "circle"
    ? rim
    : [shape.start, shape.end, ...rim.filter((at) => sweepOf(shape, at) <= sweepOf(shape))];
}

/** @param {Shape[]} shapes */
export const boundsOf = (shapes) => boxOf(shapes.flatMap(extremesOf));

/** The point of a polyline that is nearest to `at`. @param {XY[]} points @param {XY} at */
export function footOn(points, at) {
  let foot = points[0];
  for (let index = 1; index < points.length; index++) {
    const [[x, y], end] = [points[index - 1], points[index]];
    const [dx, dy] = [end[0] - x, end[1] - y];
    const share = clamp(((at[0] - x) * dx + (at[1] - y) * dy) / (dx * dx + dy * dy) || 0, 0, 1);
    /** @type {XY} */
    const here = [x + share * dx, y + share * dy];
    if (distance(here, at) < distance(foot, at)) foot = here;
  }
  return foot;
}

/** @param {Shape} curve @param {XY} at */
function distanceTo(curve, at) {
  if (curve.type === "point" || curve.type === "text") return distance(at, curve.at);
  if (curve.type === "line" || curve.type === "polyline") return distance(at, footOn(extremesOf(curve), at));
  if (curve.type === "arc" && sweepOf(curve, at) > sweepOf(curve)) return Infinity;
  return Math.abs(distance(at, curve.center) - radiusOf(curve));
}

/** @template {{ gap: number }} T @param {T[]} options @param {number} reach @returns {T | undefined} */
export const closest = (options, reach) =>
  options.filter(({ gap }) => gap < reach).sort((a, b) => a.gap - b.gap)[0];

/**
 * The point within `reach` of `at`, or else the curve.
 * @param {Primitive[]} primitives
 * @param {XY} at
 * @param {number} reach
 */
export function nearest(primitives, at, reach) {
  const points = allPoints(primitives).map(([ref, place]) => ({ ref, at: place, gap: distance(at, place) }));
  const curves = () => primitives.map((curve) => ({ ref: curve.id, at, gap: distanceTo(curve, at) }));
  return closest(points, reach) ?? closest(curves(), reach);
}

/**
 * The arc between two ends through a third point, or null if they are in line.
 * @param {XY} first
 * @param {XY} last
 * @param {XY} middle
 * @returns {Arc | null}
 */
export function arcThrough(first, last, middle) {
  const [ax, ay, bx, by] = [
    middle[0] - first[0],
    middle[1] - first[1],
    last[0] - first[0],
    last[1] - first[1],
  ];
  const [a, b, side] = [ax * ax + ay * ay, bx * bx + by * by, 2 * (ax * by - ay * bx)];
  if (Math.abs(side) <= 1e-3 * (a + b)) return null;
  /** @type {XY} */
  const center = [first[0] + (by * a - ay * b) / side, first[1] + (ax * b - bx * a) / side];
  return { type: "arc", center, start: side > 0 ? first : last, end: side > 0 ? last : first };
}

/**
 * A cubic Hermite spline through a stroke's samples, which keeps its corners. A quick stroke has so few
 * samples
 * that, joined straight, they are a polygon.
 * @param {XY[]} samples @returns {XY[]}
 */
export function smoothed(samples) {
  const points = samples.filter((point, index) => !index || distance(point, samples[index - 1]) > 0);
  const chords = points.slice(1).map((point, index) => ({
    angle: bearing(points[index], point),
    length: distance(points[index], point),
  }));
  /**
   * How far the tangent leans from a chord towards its neighbour: as on the circle through all three points.
   * @param {number} index
   * @param {number} other
   */
  function lean(index, other) {
    if (!(other in chords)) return null;
    const bend = turn(chords[other].angle - chords[index].angle + Math.PI) - Math.PI;
    return Math.abs(bend) > CORNER
      ? null
      : (bend * chords[index].length) / (chords[index].length + chords[other].length);
  }
  const pieces = chords.flatMap(({ angle, length }, index) => {
    const [before, after] = [lean(index, index - 1), lean(index, index + 1)];
    const [leaving, arriving] = [before ?? -(after ?? 0), after ?? -(before ?? 0)].map(Math.tan);
    return Array.from({ length: SMOOTHING_STEPS }, (_, step) => {
      const t = step / SMOOTHING_STEPS;
      const [along, across] = [length * t, length * t * (1 - t) * (leaving * (1 - t) - arriving * t)];
      const [cos, sin, [x, y]] = [Math.cos(angle), Math.sin(angle), points[index]];
      return /** @type {XY} */ ([x + along * cos - across * sin, y + along * sin + across * cos]);
    });
  });
  return [...pieces, ...points.slice(-1)];
}
