// The WebGL viewer that meshes and heads share. Drag or use the arrow keys to orbit; scroll, + or - to zoom.

const VERTEX_SHADER = `#version 300 es
layout(location=0) in vec3 position;
layout(location=1) in vec3 normal;
layout(location=2) in vec3 color;
layout(location=3) in vec2 uv;
uniform mat3 turn;
uniform vec2 lens;
out vec3 place, facing, tint, corner;
out vec2 texel;
flat out int face;
void main() {
  place = turn * position;
  facing = turn * normal;
  tint = color;
  texel = vec2(uv.x, 1.0 - uv.y);
  corner = vec3(equal(ivec3(gl_VertexID % 3), ivec3(0, 1, 2)));
  face = gl_VertexID / 3 + 1;
  float distance = 5.0 - place.z;
  gl_Position = vec4(place.xy * lens, -0.5 * place.z * 5.0, distance);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
precision highp int;
in vec3 place, facing, tint, corner;
in vec2 texel;
flat in int face;
uniform sampler2D picture;
uniform vec3 light;
uniform bool textured, edges, picking;
out vec4 pixel;
void main() {
  if (picking) {
    pixel = vec4((ivec4(face) >> ivec4(0, 8, 16, 24)) & 255) / 255.0;
    return;
  }
  vec3 n = normalize(gl_FrontFacing ? facing : -facing);
  vec3 albedo = textured ? texture(picture, texel).rgb : tint;
  vec3 lit = albedo * (0.42 + 0.64 * max(dot(n, light), 0.0));
  lit += 0.05 * pow(max(reflect(-light, n).z, 0.0), 20.0);
  vec3 gap = corner / fwidth(corner);
  float line = edges ? 1.0 - smoothstep(0.2, 1.0, min(gap.x, min(gap.y, gap.z))) : 0.0;
  pixel = vec4(lit * (1.0 - 0.45 * line), 1.0);
}`;

export const CLAY = [0.74, 0.78, 0.86];
const [POSITION, NORMAL, COLOR, UV] = [0, 1, 2, 3];

/** The rows of `values` (each `width` long) that `indices` name, one after another. */
export function gather(values, indices, width) {
  const rows = new Float32Array(indices.length * width);
  for (let i = 0; i < indices.length; i++) {
    for (let k = 0; k < width; k++) rows[i * width + k] = values[indices[i] * width + k];
  }
  return rows;
}

function cornerNormals(corners, faces, vertexCount, smooth) {
  const normals = new Float32Array(smooth ? vertexCount * 3 : corners.length);
  for (let face = 0; face < faces.length / 3; face++) {
    for (let k = 0; k < 3; k++) {
      const i = face * 9 + ((k + 1) % 3);
      const j = face * 9 + ((k + 2) % 3);
      const area =
        (corners[i + 3] - corners[i]) * (corners[j + 6] - corners[j]) -
        (corners[j + 3] - corners[j]) * (corners[i + 6] - corners[i]);
      for (let c = face * 3; c < face * 3 + 3; c++) normals[(smooth ? faces[c] : c) * 3 + k] += area;
    }
  }
  return smooth ? gather(normals, faces, 3) : normals;
}

export class Viewer {
  constructor(canvas, pick) {
    this.canvas = canvas;
    this.gl = canvas.getContext("webgl2");
    if (!this.gl) throw new Error("This browser has WebGL 2 switched off. Switch it on to see meshes and heads.");
    Object.assign(this, { yaw: 0, pitch: 0, zoom: 1, light: [-0.3, 0.4], edges: false, textured: false, count: 0 });
    this.#compile();
    this.#listen(pick);
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  #compile() {
    const gl = this.gl;
    this.program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    this.buffers = [POSITION, NORMAL, COLOR, UV].map(() => gl.createBuffer());
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB, 1, 1, 0, gl.RGB, gl.UNSIGNED_BYTE, new Uint8Array(4));
  }

  #listen(pick) {
    const canvas = this.canvas;
    let last = null;
    let travelled = 0;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      [last, travelled] = [event, 0];
    });
    canvas.addEventListener("pointermove", (event) => {
      if (last?.pointerId !== event.pointerId) return;
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      [last, travelled] = [event, travelled + Math.hypot(dx, dy)];
      this.#orbit(dx / 150, dy / 150, 1);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (last && travelled < 4) pick?.(this.#faceAt(event.offsetX, event.offsetY));
      last = null;
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#orbit(0, 0, Math.exp(-event.deltaY / 800));
    });
    const moves = { ArrowLeft: [-0.15, 0, 1], ArrowRight: [0.15, 0, 1], ArrowUp: [0, -0.15, 1], ArrowDown: [0, 0.15, 1] };
    Object.assign(moves, { "+": [0, 0, 1.2], "=": [0, 0, 1.2], "-": [0, 0, 1 / 1.2] });
    canvas.addEventListener("keydown", (event) => {
      if (event.key === "Enter") pick?.(this.#faceAt(canvas.clientWidth / 2, canvas.clientHeight / 2));
      if (!moves[event.key]) return;
      event.preventDefault();
      this.#orbit(...moves[event.key]);
    });
  }

  #orbit(yaw, pitch, zoom) {
    const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
    this.set({ yaw: this.yaw + yaw, pitch: clamp(this.pitch + pitch, -1.57, 1.57), zoom: clamp(this.zoom * zoom, 0.3, 30) });
  }

  #attribute(slot, values, width) {
    const gl = this.gl;
    if (!values) return gl.disableVertexAttribArray(slot);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[slot]);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.DYNAMIC_DRAW);
    gl.enableVertexAttribArray(slot);
    gl.vertexAttribPointer(slot, width, gl.FLOAT, false, 0, 0);
  }

  /** Show vertices that lie within the unit sphere. `colors` and `uv` are given for each corner of each face. */
  show({ vertices, faces, colors, uv, smooth = false }) {
    const corners = gather(vertices, faces, 3);
    this.#attribute(POSITION, corners, 3);
    this.#attribute(NORMAL, cornerNormals(corners, faces, vertices.length / 3, smooth), 3);
    this.#attribute(COLOR, colors, 3);
    this.#attribute(UV, uv, 2);
    this.gl.vertexAttrib3fv(COLOR, CLAY);
    this.set({ count: faces.length });
  }

  async setTexture(address) {
    const gl = this.gl;
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB, gl.RGB, gl.UNSIGNED_BYTE, image);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
  }

  /** Change any of yaw, pitch, zoom, light (azimuth and elevation), edges and textured. */
  set(settings) {
    Object.assign(this, settings);
    this.redraw();
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
      this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
      this.#draw(false);
    });
  }

  #draw(picking) {
    const { gl, canvas, light } = this;
    const uniform = (name) => gl.getUniformLocation(this.program, name);
    const [sy, cy, sp, cp] = [Math.sin(this.yaw), Math.cos(this.yaw), Math.sin(this.pitch), Math.cos(this.pitch)];
    const reach = 4.8 * this.zoom * Math.min(canvas.width, canvas.height);
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniform("turn"), false, [cy, sp * sy, -cp * sy, 0, cp, sp, sy, -sp * cy, cp * cy]);
    gl.uniform2f(uniform("lens"), reach / canvas.width, reach / canvas.height);
    const level = Math.cos(light[1]);
    gl.uniform3f(uniform("light"), level * Math.sin(light[0]), Math.sin(light[1]), level * Math.cos(light[0]));
    for (const [name, on] of Object.entries({ textured: this.textured, edges: this.edges, picking })) {
      gl.uniform1i(uniform(name), on);
    }
    gl.drawArrays(gl.TRIANGLES, 0, this.count);
  }

  /** The face under a point of the canvas, or -1. Faces are drawn as their numbers, off screen and unblended. */
  #faceAt(x, y) {
    const { gl, canvas } = this;
    const target = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    const layers = [[gl.RGBA8, gl.COLOR_ATTACHMENT0], [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT]].map(([format, use]) => {
      const layer = gl.createRenderbuffer();
      gl.bindRenderbuffer(gl.RENDERBUFFER, layer);
      gl.renderbufferStorage(gl.RENDERBUFFER, format, canvas.width, canvas.height);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, use, gl.RENDERBUFFER, layer);
      return layer;
    });
    this.#draw(true);
    const bytes = new Uint8Array(4);
    gl.readPixels(x * devicePixelRatio, canvas.height - y * devicePixelRatio, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
    layers.forEach((layer) => gl.deleteRenderbuffer(layer));
    gl.deleteFramebuffer(target);
    return new DataView(bytes.buffer).getUint32(0, true) - 1;
  }
}
