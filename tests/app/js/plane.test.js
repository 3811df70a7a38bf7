import assert from "node:assert/strict";
import { test } from "node:test";
import { distance, Plane } from "../../../src/shapelift/app/static/shared/plane.js";
import {
  arcThrough,
  boundsOf,
  footOn,
  nearest,
  radiusOf,
  smoothed,
  sweepOf,
} from "../../../src/shapelift/app/static/sketch/geometry.js";
import { followedBy, inverse, mapped } from "../../../src/shapelift/app/static/sketch/homography.js";
import { aligned, asAddition } from "../../../src/shapelift/app/static/sketch/tools.js";
import { assertNear, forMany } from "./near.js";

const QUARTER = { id: "a1", type: "arc", center: [50, 50], start: [60, 50], end: [50, 60] };

test("an arc passes through its three points, whichever way they turn", () => {
  forMany((random) => {
    const points = [0, 1, 2].map(() => [100 * random(), 100 * random()]);
    const arc = arcThrough(...points);
    if (!arc) return;
    for (const point of points) assertNear(distance(arc.center, point), radiusOf(arc), 1e-6);
    assert.ok(sweepOf(arc, points[2]) < sweepOf(arc));
  });
  assert.equal(arcThrough([0, 0], [2, 2], [1, 1]), null);
});

test("bounds take in only the part of a circle that an arc covers", () => {
  assertNear(boundsOf([QUARTER]), [50, 50, 60, 60]);
  assertNear(boundsOf([{ ...QUARTER, start: QUARTER.end, end: QUARTER.start }]), [40, 40, 60, 60]);
});

test("a point is met before a curve, and the missing part of an arc is not met", () => {
  const primitives = [QUARTER, { id: "l1", type: "line", start: [10, 10], end: [30, 10] }];
  assert.equal(nearest(primitives, [10.5, 10], 1).ref, "l1.start");
  assert.equal(nearest(primitives, [20, 10.5], 1).ref, "l1");
  assert.equal(nearest(primitives, [57, 57], 1).ref, "a1");
  assert.equal(nearest(primitives, [40, 50], 1), undefined);
  assert.equal(nearest(primitives, [0.5, 0], 1).ref, "origin");
});

test("the foot on a polyline survives a repeated point", () => {
  assertNear(
    footOn(
      [
        [0, 0],
        [0, 0],
        [4, 0],
        [4, 4],
      ],
      [5, 1],
    ),
    [4, 1],
  );
});

test("smoothing brings a few samples of a circle back onto it", () => {
  const turns = [0, 0.5, 1.2, 1.5, 2.2, 3, 3.5, 4.2, 5, 5.6, 6.3];
  const stroke = smoothed(turns.map((turn) => [100 * Math.cos(turn), 100 * Math.sin(turn)]));
  assert.ok(stroke.length > 5 * turns.length);
  for (const point of stroke) assertNear(Math.hypot(...point), 100, 0.7);
});

test("smoothing keeps corners and straight sides", () => {
  const corner = [
    [0, 0],
    [5, 0],
    [5, 0],
    [10, 0],
    [10, 10],
  ];
  for (const point of smoothed(corner)) assertNear(footOn(corner, point), point);
  assertNear(smoothed([[1, 2]]), [[1, 2]]);
});

test("only a nearly level or upright line is aligned", () => {
  assertNear(aligned([0, 0], [100, 3]), [100, 0]);
  assertNear(aligned([0, 0], [-3, 100]), [0, 100]);
  assert.deepEqual(asAddition({ type: "line", start: [0, 0], end: [100, 10] }).constraints, []);
});

test("a homography is undone by its inverse, and composes with a scaling", () => {
  forMany((random) => {
    const map = [2, 0, 0, 0, -2, 0, 0, 0, 5].map((value) => value + 0.5 * random());
    const point = [random(), random()];
    const [x, y] = mapped(map, point);
    assertNear(mapped(inverse(map), [x, y]), point);
    assertNear(mapped(followedBy(map, [3, -3], [7, 8]), point), [3 * x + 7, 8 - 3 * y]);
  });
});

test("zooming holds its point, and panning brings a point to the pointer", () => {
  for (const plane of [new Plane(1), new Plane(-1)]) {
    plane.frame([0, 0, 70, 10], 50);
    assertNear(plane.toScreen([0, 5]), [50, 300]);
    const before = plane.toScreen([3, 4]);
    plane.zoom(2.5, [3, 4]);
    assertNear(plane.toScreen([3, 4]), before);
    plane.pan([3, 4], [10, 20]);
    assertNear(plane.fromScreen([10, 20]), [3, 4]);
  }
});
