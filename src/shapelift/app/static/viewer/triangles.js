// Geometry on flat arrays of triangles: nine numbers, the three corners, for each.

/** @typedef {import("./orbit.js").Vector} Vector */
/** @typedef {{ origin: Vector, direction: Vector }} Ray */
/** @typedef {{ face: number, point: Vector, length: number }} Hit */

/**
 * The rows of three that `indices` name, one after another.
 * @param {Float32Array} values
 * @param {Int32Array} indices
 */
export function gathered(values, indices) {
  const rows = new Float32Array(indices.length * 3);
  for (let i = 0; i < indices.length; i++)
    for (let k = 0; k < 3; k++) rows[i * 3 + k] = values[indices[i] * 3 + k];
  return rows;
}

/** Each face's normal, as long as twice its area. @param {Float32Array} corners */
export function faceNormals(corners) {
  const normals = new Float32Array(corners.length / 3);
  for (let face = 0; face < corners.length / 9; face++) {
    for (let k = 0; k < 3; k++) {
      const i = face * 9 + ((k + 1) % 3);
      const j = face * 9 + ((k + 2) % 3);
      normals[face * 3 + k] =
        (corners[i + 3] - corners[i]) * (corners[j + 6] - corners[j]) -
        (corners[j + 3] - corners[j]) * (corners[i + 6] - corners[i]);
    }
  }
  return normals;
}

/**
 * Area-weighted normals at the vertices.
 * @param {Float32Array} normals of the faces
 * @param {Int32Array} faces
 * @param {number} vertexCount
 */
export function vertexNormals(normals, faces, vertexCount) {
  const sums = new Float32Array(vertexCount * 3);
  for (let corner = 0; corner < faces.length; corner++) {
    for (let k = 0; k < 3; k++) sums[faces[corner] * 3 + k] += normals[corner - (corner % 3) + k];
  }
  return sums;
}

/** @param {Float32Array} corners @param {number} face @returns {Vector} */
export const centerOf = (corners, face) =>
  [0, 1, 2].map((k) => (corners[face * 9 + k] + corners[face * 9 + 3 + k] + corners[face * 9 + 6 + k]) / 3);

/**
 * Where a ray first meets the triangles, from either side (Möller and Trumbore 1997).
 * @param {Float32Array} corners
 * @param {Ray} ray
 * @returns {Hit | null}
 */
export function firstHit(corners, { origin, direction }) {
  const [[ox, oy, oz], [dx, dy, dz]] = [origin, direction];
  let [face, length] = [-1, Infinity];
  for (let i = 0; i < corners.length; i += 9) {
    const ax = corners[i + 3] - corners[i];
    const ay = corners[i + 4] - corners[i + 1];
    const az = corners[i + 5] - corners[i + 2];
    const bx = corners[i + 6] - corners[i];
    const by = corners[i + 7] - corners[i + 1];
    const bz = corners[i + 8] - corners[i + 2];
    const sx = ox - corners[i];
    const sy = oy - corners[i + 1];
    const sz = oz - corners[i + 2];
    const px = dy * bz - dz * by;
    const py = dz * bx - dx * bz;
    const pz = dx * by - dy * bx;
    const determinant = ax * px + ay * py + az * pz;
    const u = (sx * px + sy * py + sz * pz) / determinant;
    if (!(u >= 0 && u <= 1)) continue;
    const qx = sy * az - sz * ay;
    const qy = sz * ax - sx * az;
    const qz = sx * ay - sy * ax;
    const v = (dx * qx + dy * qy + dz * qz) / determinant;
    const t = (bx * qx + by * qy + bz * qz) / determinant;
    if (v >= 0 && u + v <= 1 && t > 0 && t < length) [face, length] = [i / 9, t];
  }
  return face < 0 ? null : { face, length, point: origin.map((value, k) => value + length * direction[k]) };
}

/**
 * The faces that a round brush covers: the one that it hits, and those within `radius` that turn the same
 * side
 * to the eye, so that paint does not go through a thin wall.
 * @param {Float32Array} corners
 * @param {Float32Array} normals
 * @param {Ray} ray
 * @param {Hit} hit
 * @param {number} radius
 */
export function brushed(corners, normals, { direction: [dx, dy, dz] }, hit, radius) {
  /** @param {number} face */
  const facing = (face) => normals[face * 3] * dx + normals[face * 3 + 1] * dy + normals[face * 3 + 2] * dz;
  const [faces, side] = [[hit.face], facing(hit.face)];
  for (let face = 0; face < normals.length / 3; face++) {
    let square = 0;
    for (let k = 0, i = face * 9; k < 3; k++, i++)
      square += ((corners[i] + corners[i + 3] + corners[i + 6]) / 3 - hit.point[k]) ** 2;
    if (square < radius * radius && face !== hit.face && facing(face) * side > 0) faces.push(face);
  }
  return faces;
}
