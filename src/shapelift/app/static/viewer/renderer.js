// Draws one surface with WebGL 2.

import { DISTANCE } from "./orbit.js";

const VERTEX_SHADER = `#version 300 es
layout(location=0) in vec3 position;
layout(location=1) in vec3 normal;
layout(location=2) in vec3 color;
layout(location=3) in vec2 uv;
uniform mat3 axes;
uniform vec3 target;
uniform vec2 lens;
uniform highp sampler2D faceColors;
out vec3 place, facing, tint, corner;
out vec2 texel;
flat out vec4 paint;
void main() {
  place = (position - target) * axes;
  facing = normal * axes;
  tint = color;
  texel = vec2(uv.x, 1.0 - uv.y);
  corner = vec3(equal(ivec3(gl_VertexID % 3), ivec3(0, 1, 2)));
  ivec2 size = textureSize(faceColors, 0);
  int face = min(gl_VertexID / 3, size.x * size.y - 1);
  paint = texelFetch(faceColors, ivec2(face % size.x, face / size.x), 0);
  gl_Position = vec4(place.xy * lens, -0.8 * place.z, ${DISTANCE}.0 - place.z);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 place, facing, tint, corner;
in vec2 texel;
flat in vec4 paint;
uniform sampler2D picture;
uniform vec3 light;
uniform bool textured, edges, rounded;
out vec4 pixel;
void main() {
  vec3 flatNormal = cross(dFdx(place), dFdy(place));
  vec3 n = normalize(rounded ? (gl_FrontFacing ? facing : -facing) : flatNormal);
  vec3 albedo = mix(textured ? texture(picture, texel).rgb : tint, paint.rgb, paint.a);
  vec3 lit = albedo * (0.48 + 0.58 * max(dot(n, light), 0.0));
  lit += 0.04 * pow(max(reflect(-light, n).z, 0.0), 20.0);
  vec3 width = fwidth(corner);
  vec3 gap = corner / width;
  float line = 1.0 - smoothstep(0.1, 0.9, min(gap.x, min(gap.y, gap.z)));
  line *= 1.0 - smoothstep(0.1, 0.8, min(width.x, min(width.y, width.z))); // edges fade on tiny faces
  pixel = vec4(lit * (edges ? 1.0 - 0.4 * line : 1.0), 1.0);
}`;

const CLAY = [0.76, 0.79, 0.86];
const SLOTS = { position: [0, 3], normal: [1, 3], color: [2, 3], uv: [3, 2] };
const [PICTURE_UNIT, FACES_UNIT] = [0, 1];
const FACES_IN_A_ROW = 4096;

/**
 * @typedef {object} Look `light` is an azimuth and an elevation, in radians.
 * @property {boolean} textured
 * @property {boolean} edges
 * @property {boolean} rounded
 * @property {number[]} light
 */

export class Renderer {
  #cornerCount = 0;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext("webgl2");
    if (!gl) throw new Error("This browser has WebGL 2 switched off. Switch it on to see meshes and heads.");
    this.gl = gl;
    this.program = gl.createProgram();
    for (const [kind, source] of /** @type {const} */ ([
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ])) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    gl.vertexAttrib3fv(SLOTS.color[0], CLAY);
    this.buffers = Object.keys(SLOTS).map(() => gl.createBuffer());
    for (const [unit, name] of /** @type {const} */ ([
      [PICTURE_UNIT, "picture"],
      [FACES_UNIT, "faceColors"],
    ])) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR); // mipmaps bleed across seams
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 1, 1, 0, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
      gl.uniform1i(gl.getUniformLocation(this.program, name), unit);
    }
  }

  /**
   * @param {keyof typeof SLOTS} name
   * @param {Float32Array | null | undefined} values for each corner of each face
   */
  setCorners(name, values) {
    const [gl, [slot, width]] = [this.gl, SLOTS[name]];
    if (!values) return gl.disableVertexAttribArray(slot);
    if (name === "position") this.#cornerCount = values.length / width;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[slot]);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.DYNAMIC_DRAW);
    gl.enableVertexAttribArray(slot);
    gl.vertexAttribPointer(slot, width, gl.FLOAT, false, 0, 0);
  }

  /** @param {ImageBitmap} picture */
  setTexture(picture) {
    const gl = this.gl;
    gl.activeTexture(gl.TEXTURE0 + PICTURE_UNIT);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB, gl.RGB, gl.UNSIGNED_BYTE, picture);
  }

  /**
   * Colours laid over the faces. They are a texture, so that a brush stroke sends little.
   * @param {Uint8Array} colors RGBA for each face
   */
  setFaceColors(colors) {
    const gl = this.gl;
    const width = Math.min(FACES_IN_A_ROW, colors.length / 4);
    const rows = Math.ceil(colors.length / 4 / width);
    const padded = new Uint8Array(width * rows * 4);
    padded.set(colors);
    gl.activeTexture(gl.TEXTURE0 + FACES_UNIT);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, width, rows, 0, gl.RGBA, gl.UNSIGNED_BYTE, padded);
  }

  /** @param {import("./orbit.js").Orbit} orbit @param {Look} look */
  draw(orbit, { light: [azimuth, elevation], ...switches }) {
    const { gl } = this;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(this.program, name);
    const [width, height] = orbit.size.map((side) => Math.round(side * devicePixelRatio));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniform("axes"), false, orbit.axes.flat());
    gl.uniform3fv(uniform("target"), orbit.target);
    gl.uniform2fv(
      uniform("lens"),
      orbit.size.map((side) => (2 * DISTANCE * orbit.scale) / side),
    );
    gl.uniform3f(
      uniform("light"),
      Math.cos(elevation) * Math.sin(azimuth),
      Math.sin(elevation),
      Math.cos(elevation) * Math.cos(azimuth),
    );
    for (const [name, on] of Object.entries(switches)) gl.uniform1i(uniform(name), Number(on));
    gl.drawArrays(gl.TRIANGLES, 0, this.#cornerCount);
  }
}
