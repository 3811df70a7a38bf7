import assert from "node:assert/strict";
import { test } from "node:test";
import { dot, Orbit } from "../../../src/shapelift/app/static/viewer/orbit.js";
import {
  brushed,
  faceNormals,
  firstHit,
  gathered,
  vertexNormals,
} from "../../../src/shapelift/app/static/viewer/triangles.js";
import { assertNear, forMany } from "./near.js";

// A thin wall: a square facing +z, and just behind it one facing -z.
const VERTICES = new Float32Array([0, -0.125].flatMap((z) => [-1, -1, z, 1, -1, z, 1, 1, z, -1, 1, z]));
const FACES = new Int32Array([0, 1, 2, 0, 2, 3, 4, 6, 5, 4, 7, 6]);
const WALL = gathered(VERTICES, FACES);

const orbit = (yaw = 0, pitch = 0) => Object.assign(new Orbit({ yaw, pitch, zoom: 1 }), { size: [800, 600] });
const atTarget = ({ origin, direction }) => origin.map((value, k) => value + direction[k]);

test("normals follow the winding and the area", () => {
  assertNear([...faceNormals(WALL)], [0, 0, 4, 0, 0, 4, 0, 0, -4, 0, 0, -4]);
  assertNear([...vertexNormals(faceNormals(WALL), FACES, 8)].slice(0, 6), [0, 0, 8, 0, 0, 4]);
});

test("a ray meets the nearer side, or nothing", () => {
  const hit = firstHit(WALL, orbit().ray([400 + 144, 300]));
  assert.equal(hit.face, 0);
  assertNear(hit.point, [0.5, 0, 0]);
  assert.ok(firstHit(WALL, orbit(Math.PI).ray([410, 300])).face >= 2);
  assert.equal(firstHit(WALL, orbit().ray([799, 300])), null);
});

test("paint does not go through a thin wall", () => {
  const ray = orbit().ray([410, 300]);
  const covered = (radius) => brushed(WALL, faceNormals(WALL), ray, firstHit(WALL, ray), radius);
  assert.deepEqual(covered(0), [0]);
  assert.deepEqual(covered(3), [0, 1]);
});

test("the scene follows the pointer in a pan, and stays under it in a zoom", () => {
  forMany((random) => {
    const view = orbit(3 * random(), 1.5 * random());
    const [x, y] = [400 + 100 * random(), 300 + 100 * random()];
    const point = atTarget(view.ray([x, y]));
    view.pan(30, -20);
    view.magnify(1.5 + random(), [x + 30, y - 20]);
    assertNear(atTarget(view.ray([x + 30, y - 20])), point);
    view.reset();
    assertNear([view.zoom, view.target], [1, 0, 0, 0]);
  });
});

test("a face can be looked at head on", () => {
  forMany((random) => {
    const [view, normal] = [orbit(), [random(), random(), random()]];
    view.face([0.1, 0.2, 0.3], normal);
    assertNear(dot(view.axes[2], normal), Math.hypot(...normal));
    assertNear(atTarget(view.ray([400, 300])), [0.1, 0.2, 0.3]);
  });
});
