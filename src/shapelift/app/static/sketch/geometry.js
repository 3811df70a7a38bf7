// Plane geometry on sketches in their JSON form.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const bearing = (from, to) => Math.atan2(to[1] - from[1], to[0] - from[0]);
const turn = (angle) => ((angle % (2 * Math.PI)) + 2 * Math.PI) % (2 * Math.PI);

export const radiusOf = (round) => round.radius ?? distance(round.center, round.start);
export const sweepOf = (arc, to = arc.end) => turn(bearing(arc.center, to) - bearing(arc.center, arc.start));
export const ownerOf = (ref) => ref.replace(/\.(start|end|center)$/, "");

/** [reference, position] of each point that a constraint can name. */
export function pointsOf(primitive) {
  if (primitive.type === "point") return [[primitive.id, primitive.at]];
  return ["start", "end", "center"].filter((part) => part in primitive).map((part) => [`${primitive.id}.${part}`, primitive[part]]);
}

export const allPoints = (sketch) => [...sketch.primitives.flatMap(pointsOf), ["origin", [0, 0]]];

/** "point", "line" or "round", as the constraints' signatures have it. */
export function kindOf(sketch, ref) {
  const type = sketch.primitives.find((primitive) => primitive.id === ref)?.type;
  return { line: "line", arc: "round", circle: "round" }[type] ?? "point";
}

export function boundsOf(primitives) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const primitive of primitives) {
    const corners = primitive.type === "point" ? [primitive.at] : [primitive.start, primitive.end].filter(Boolean);
    for (const [dx, dy] of primitive.center ? [[1, 0], [0, 1], [-1, 0], [0, -1]] : []) {
      const rim = [primitive.center[0] + dx * radiusOf(primitive), primitive.center[1] + dy * radiusOf(primitive)];
      if (primitive.type === "circle" || sweepOf(primitive, rim) <= sweepOf(primitive)) corners.push(rim);
    }
    for (const [x, y] of corners) box.splice(0, 4, Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y));
  }
  return box;
}

function distanceToCurve(curve, at) {
  const { type, start, end, center } = curve;
  if (type === "point") return Infinity;
  if (type === "line") {
    const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    const share = Math.min(1, Math.max(0, ((at[0] - start[0]) * dx + (at[1] - start[1]) * dy) / (dx * dx + dy * dy)));
    return distance(at, [start[0] + share * dx, start[1] + share * dy]);
  }
  return type === "arc" && sweepOf(curve, at) > sweepOf(curve) ? Infinity : Math.abs(distance(at, center) - radiusOf(curve));
}

/** The point within `reach` of `at` as { ref, at, isPoint }, or else the curve, or else null. */
export function nearest(sketch, at, reach) {
  const points = allPoints(sketch).map(([ref, place]) => ({ ref, at: place, isPoint: true, gap: distance(at, place) }));
  const curves = sketch.primitives.map((curve) => ({ ref: curve.id, at, gap: distanceToCurve(curve, at) }));
  const closest = (options) => options.reduce((best, option) => (option.gap < (best?.gap ?? reach) ? option : best), null);
  return closest(points) ?? closest(curves);
}

/** The counter-clockwise arc between two ends through a third point, or null if they are in line. */
export function arcThrough(first, last, middle) {
  const [ax, ay, bx, by] = [middle[0] - first[0], middle[1] - first[1], last[0] - first[0], last[1] - first[1]];
  const [a, b, side] = [ax * ax + ay * ay, bx * bx + by * by, 2 * (ax * by - ay * bx)];
  if (Math.abs(side) <= 1e-3 * (a + b)) return null;
  const center = [first[0] + (by * a - ay * b) / side, first[1] + (ax * b - bx * a) / side];
  return { type: "arc", center, start: side > 0 ? first : last, end: side > 0 ? last : first };
}

/** `sketch` with `addition` under fresh ids. Its points are joined to what lies within `reach` of them. */
export function merged(sketch, addition, reach) {
  const taken = new Set(sketch.primitives.map((primitive) => primitive.id));
  const ids = new Map();
  const primitives = addition.primitives.map((primitive) => {
    let number = 1;
    while (taken.has(primitive.type[0] + number)) number++;
    const id = primitive.type[0] + number;
    taken.add(id);
    ids.set(primitive.id, id);
    return { ...primitive, id };
  });
  const renamed = (ref) => ids.get(ownerOf(ref)) + ref.slice(ownerOf(ref).length);
  const constraints = addition.constraints.map((constraint) => ({ ...constraint, refs: constraint.refs.map(renamed) }));
  const joined = new Set(constraints.filter(({ type }) => type === "coincident").map(({ refs }) => refs[1]));
  for (const primitive of primitives) {
    for (const [ref, at] of pointsOf(primitive)) {
      const isPlaced = primitive.type !== "arc" || !ref.endsWith(".center");
      const met = isPlaced && !joined.has(ref) && nearest(sketch, at, reach);
      if (met) constraints.push({ type: met.isPoint ? "coincident" : "on", refs: [ref, met.ref] });
    }
  }
  return { ...sketch, primitives: [...sketch.primitives, ...primitives], constraints: [...sketch.constraints, ...constraints] };
}
