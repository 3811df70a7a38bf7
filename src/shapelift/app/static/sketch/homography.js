// Projective maps of the plane, as nine numbers by rows: from a photo's pixels to the sketch traced on it.

/** @typedef {import("../shared/plane.js").XY} XY */

/** @param {number[]} map @param {XY} point @returns {XY} */
export function mapped([a, b, c, d, e, f, g, h, i], [x, y]) {
  const w = g * x + h * y + i;
  return [(a * x + b * y + c) / w, (d * x + e * y + f) / w];
}

/** The adjugate, which is the inverse up to a factor that the map ignores. @param {number[]} map */
export const inverse = ([a, b, c, d, e, f, g, h, i]) => [
  ...[e * i - f * h, c * h - b * i, b * f - c * e],
  ...[f * g - d * i, a * i - c * g, c * d - a * f],
  ...[d * h - e * g, b * g - a * h, a * e - b * d],
];

/** `map`, and then a scaling and a shift. @param {number[]} map @param {XY} scale @param {XY} shift */
export const followedBy = (map, scale, shift = [0, 0]) =>
  map.map((value, index) => {
    const row = Math.floor(index / 3);
    return row === 2 ? value : scale[row] * value + shift[row] * map[6 + (index % 3)];
  });

/** As a CSS transform. @param {number[]} map */
export const asTransform = ([a, b, c, d, e, f, g, h, i]) =>
  `matrix3d(${[a, d, 0, g, b, e, 0, h, 0, 0, 1, 0, c, f, 0, i]})`;
