// The camera of the 3D views: a turntable round a target, for a scene within the unit sphere.

import { clamp } from "../shared/plane.js";

/** @typedef {import("../shared/plane.js").XY} XY */
/** @typedef {number[]} Vector */

export const DISTANCE = 5;
const FILL = 0.96; // of the view's shorter side, by the unit sphere
const FARTHEST_TARGET = 1.5;

/** @param {Vector} a @param {Vector} b */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

export class Orbit {
  yaw = 0;
  pitch = 0;
  zoom = 1;
  target = [0, 0, 0];
  /** @type {XY} In pixels. */
  size = [1, 1];

  /** @param {{ yaw: number, pitch: number, zoom: number }} home */
  constructor(home) {
    this.home = home;
    this.reset();
  }

  reset() {
    Object.assign(this, this.home, { target: [0, 0, 0] });
  }

  /** The view's right, its up, and the way to the eye, in the scene. */
  get axes() {
    const [sy, cy, sp, cp] = [
      Math.sin(this.yaw),
      Math.cos(this.yaw),
      Math.sin(this.pitch),
      Math.cos(this.pitch),
    ];
    return [
      [cy, 0, sy],
      [sp * sy, cp, -sp * cy],
      [-cp * sy, sp, cp * cy],
    ];
  }

  /** Pixels for a unit of length at the target. */
  get scale() {
    return (FILL * this.zoom * Math.min(...this.size)) / 2;
  }

  /** @param {Vector} shares of the three axes */
  #combined(shares) {
    const axes = this.axes;
    return [0, 1, 2].map((k) =>
      dot(
        shares,
        axes.map((axis) => axis[k]),
      ),
    );
  }

  /** @param {number} yaw @param {number} pitch */
  turn(yaw, pitch) {
    this.yaw += yaw;
    this.pitch = clamp(this.pitch + pitch, -Math.PI / 2, Math.PI / 2);
  }

  /** Move the scene by so many pixels, y down. @param {number} dx @param {number} dy */
  pan(dx, dy) {
    const step = this.#combined([-dx / this.scale, dy / this.scale, 0]);
    const target = this.target.map((value, k) => value + step[k]);
    const shrink = Math.min(1, FARTHEST_TARGET / Math.hypot(...target));
    this.target = target.map((value) => value * shrink);
  }

  /** @param {number} factor @param {XY} about the pixel that stays where it is */
  magnify(factor, [x, y] = [this.size[0] / 2, this.size[1] / 2]) {
    const [dx, dy] = [x - this.size[0] / 2, y - this.size[1] / 2];
    const zoom = clamp(this.zoom * factor, 0.3, 60);
    const gain = zoom / this.zoom;
    this.zoom = zoom;
    this.pan(dx * (1 - gain), dy * (1 - gain));
  }

  /** Look at `point` against `normal`. @param {Vector} point @param {Vector} normal */
  face(point, [x, y, z]) {
    this.target = point;
    this.yaw = Math.atan2(-x, z);
    this.pitch = Math.atan2(y, Math.hypot(x, z));
  }

  /** The ray through a pixel. It is at the target's depth after a length of 1. @param {XY} pixel */
  ray([x, y]) {
    const origin = this.#combined([0, 0, DISTANCE]).map((value, k) => value + this.target[k]);
    return {
      origin,
      direction: this.#combined([
        (x - this.size[0] / 2) / this.scale,
        (this.size[1] / 2 - y) / this.scale,
        -DISTANCE,
      ]),
    };
  }
}
