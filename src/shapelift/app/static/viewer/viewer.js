// The 3D view that meshes and heads share.
// Drag to orbit; with Shift or the right button, to pan; scroll to zoom.

import { iconButton } from "../shared/dom.js";
import { ARROWS, distance, pixelOf, wheelZoom } from "../shared/plane.js";
import { Orbit } from "./orbit.js";
import { Renderer } from "./renderer.js";
import { brushed, centerOf, faceNormals, firstHit, gathered, vertexNormals } from "./triangles.js";

/** @typedef {import("../shared/plane.js").XY} XY */

/**
 * @typedef {object} Surface As `surface` in replies.py sends it.
 * @property {Float32Array} vertices within the unit sphere
 * @property {Int32Array} faces
 * @property {Float32Array | null} [vertexColors]
 * @property {Float32Array | null} [faceColors]
 * @property {Float32Array | null} [uv] of each corner
 * @property {Blob | null} [texture]
 */

/** @typedef {{ to(pixel: XY): void, end(): void }} Stroke */

const PIXELS_PER_RADIAN = 150;
const SLOP = 4; // pixels that a click may travel
const KEY_STEP = 22;
const ZOOM_STEP = 1.25;

export class Viewer {
  /** @type {import("./renderer.js").Look} */
  look = { textured: false, edges: false, rounded: false, light: [-0.3, 0.4] };
  /** @type {(face: number | null) => unknown} */
  onPick = () => {};
  /** @type {(pixel: XY) => Stroke | null} May take over a drag that starts at a pixel. */
  startStroke = () => null;
  /** @type {Renderer | null} */
  #renderer = null;
  /** @type {Surface | null} */
  #surface = null;
  /** @type {Blob | null} */
  #texture = null;
  #corners = new Float32Array();
  #normals = new Float32Array();
  #frame = 0;

  /** @param {HTMLElement} canvas @param {HTMLElement} tools @param {Orbit["home"]} home */
  constructor(canvas, tools, home) {
    this.canvas = /** @type {HTMLCanvasElement} */ (canvas);
    this.orbit = new Orbit(home);
    this.#listen();
    new ResizeObserver(() => this.redraw()).observe(canvas);
    tools.append(
      iconButton("minus", "Zoom out", () => this.#move(() => this.orbit.magnify(1 / ZOOM_STEP))),
      iconButton("plus", "Zoom in", () => this.#move(() => this.orbit.magnify(ZOOM_STEP))),
      iconButton("frame", "Reset the view", () => this.reset()),
    );
  }

  /** @param {() => void} change */
  #move(change) {
    change();
    this.redraw();
  }

  reset() {
    this.#move(() => this.orbit.reset());
  }

  #listen() {
    const { canvas, orbit } = this;
    /** @type {{ id: number, last: XY, travelled: number, pans: boolean, stroke: Stroke | null } | null} */
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (drag) return;
      canvas.setPointerCapture(event.pointerId);
      const [last, pans] = [pixelOf(canvas, event), event.button > 0 || event.shiftKey];
      drag = {
        id: event.pointerId,
        last,
        travelled: 0,
        pans,
        stroke: pans || event.altKey ? null : this.startStroke(last),
      };
    });
    canvas.addEventListener("pointermove", (event) => {
      if (drag?.id !== event.pointerId) return;
      const [at, { last, pans, stroke }] = [pixelOf(canvas, event), drag];
      Object.assign(drag, { last: at, travelled: drag.travelled + distance(at, last) });
      if (stroke) stroke.to(at);
      else this.#drag(at[0] - last[0], at[1] - last[1], pans);
    });
    canvas.addEventListener("lostpointercapture", () => {
      if (drag?.stroke) drag.stroke.end();
      else if (drag && !drag.pans && drag.travelled < SLOP) this.onPick(this.#faceAt(drag.last));
      drag = null;
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#move(() => orbit.magnify(wheelZoom(event), pixelOf(canvas, event)));
    });
    canvas.addEventListener("keydown", (event) => this.#key(event));
  }

  /** @param {number} dx @param {number} dy @param {boolean} pans */
  #drag(dx, dy, pans) {
    this.#move(() =>
      pans ? this.orbit.pan(dx, dy) : this.orbit.turn(dx / PIXELS_PER_RADIAN, dy / PIXELS_PER_RADIAN),
    );
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey) return;
    if (key in ARROWS) this.#drag(ARROWS[key][0] * KEY_STEP, -ARROWS[key][1] * KEY_STEP, event.shiftKey);
    else if (key === "+" || key === "=" || key === "-")
      this.#move(() => this.orbit.magnify(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP));
    else if (key === "0") this.reset();
    else if (key === "Enter") {
      /** @type {XY} */
      const middle = [this.orbit.size[0] / 2, this.orbit.size[1] / 2];
      const stroke = this.startStroke(middle);
      if (stroke) stroke.end();
      else this.onPick(this.#faceAt(middle));
    } else return;
    event.preventDefault();
  }

  /** @param {XY} pixel */
  #faceAt(pixel) {
    return firstHit(this.#corners, this.orbit.ray(pixel))?.face ?? null;
  }

  /** The faces under a round brush. @param {XY} pixel @param {number} radius in pixels */
  facesUnder(pixel, radius) {
    const ray = this.orbit.ray(pixel);
    const hit = firstHit(this.#corners, ray);
    return hit
      ? brushed(this.#corners, this.#normals, ray, hit, (radius * hit.length) / this.orbit.scale)
      : [];
  }

  /** Turn so that a face is in the middle, seen head on. @param {number} face */
  turnTo(face) {
    this.#move(() =>
      this.orbit.face(centerOf(this.#corners, face), [...this.#normals.subarray(face * 3, face * 3 + 3)]),
    );
  }

  /**
   * @param {Surface} surface
   * @param {{ textured?: boolean, vertexColors?: Float32Array | null, faceColors?: Uint8Array | null }}
   *   colors
   *   `faceColors` are RGBA, and lie over the rest
   */
  async show(surface, { textured = false, vertexColors, faceColors } = {}) {
    this.#renderer ??= new Renderer(this.canvas);
    const renderer = this.#renderer;
    if (textured && surface.texture && surface.texture !== this.#texture) {
      renderer.setTexture(await createImageBitmap(surface.texture));
      this.#texture = surface.texture;
    }
    const { vertices, faces } = surface;
    if (vertices !== this.#surface?.vertices) {
      this.#corners = gathered(vertices, faces);
      this.#normals = faceNormals(this.#corners);
      renderer.setCorners("position", this.#corners);
      renderer.setCorners(
        "normal",
        this.look.rounded ? gathered(vertexNormals(this.#normals, faces, vertices.length / 3), faces) : null,
      );
    }
    if (surface.uv !== this.#surface?.uv) renderer.setCorners("uv", surface.uv);
    renderer.setCorners("color", vertexColors && gathered(vertexColors, faces));
    this.#surface = surface;
    this.look.textured = textured && Boolean(surface.texture);
    this.paint(faceColors ?? new Uint8Array(4));
  }

  /** @param {Uint8Array} faceColors RGBA */
  paint(faceColors) {
    this.#renderer?.setFaceColors(faceColors);
    this.redraw();
  }

  clear() {
    [this.#surface, this.#corners] = [null, new Float32Array()];
    this.#renderer?.setCorners("position", this.#corners);
    this.redraw();
  }

  redraw() {
    if (!this.canvas.clientWidth) return;
    this.orbit.size = [this.canvas.clientWidth, this.canvas.clientHeight];
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#renderer?.draw(this.orbit, this.look));
  }
}
