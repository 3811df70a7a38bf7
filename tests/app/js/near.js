import assert from "node:assert/strict";

export function assertNear(actual, expected, tolerance = 1e-9) {
  const [found, wanted] = [actual, expected].map((values) => [values].flat(Infinity));
  const isNear =
    found.length === wanted.length && found.every((value, k) => Math.abs(value - wanted[k]) <= tolerance);
  assert.ok(isNear, `${found} is not near ${wanted}`);
}

/** Call `check(random)` many times, with numbers from -1 to 1 that are the same on every run. */
export function forMany(check) {
  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return (2 * state) / 2147483647 - 1;
  };
  for (let trial = 0; trial < 200; trial++) check(random);
}
