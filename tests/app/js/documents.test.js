import assert from "node:assert/strict";
import { test } from "node:test";
import { labelsOf, strokesOf } from "../../../src/shapelift/app/static/mesh/state.js";
import { History } from "../../../src/shapelift/app/static/shared/history.js";
import { wholeNumber, worded } from "../../../src/shapelift/app/static/shared/wording.js";

const history = (keysOf = () => []) => new History([{ id: 0, state: "start" }], 0, keysOf);
const states = ({ steps }) => steps.map(({ state }) => state);

test("the moves of one gesture are one step, and a new step ends redo", () => {
  const [steps, gesture] = [history(), {}];
  for (const state of ["a", "b"]) steps.push(state, gesture);
  steps.push("c");
  assert.deepEqual(states(steps), ["start", "b", "c"]);
  steps.step(-1);
  steps.amend("b, seen otherwise");
  assert.ok(steps.canStep(1));
  steps.push("d", gesture);
  assert.deepEqual(states(steps), ["start", "b, seen otherwise", "d"]);
});

test("old steps let go of their results, and the present never does", () => {
  const photos = Array.from({ length: 60 }, (_, number) => `photo ${number}`);
  const steps = history((state) => [...photos, state]);
  for (let fit = 0; fit < 90; fit++) steps.push(`fit ${fit}`);
  assert.equal(steps.steps.length, 41);
  assert.ok([...photos, "fit 89"].every((key) => steps.keys.has(key)));
});

test("later strokes cover earlier ones, and erasing uncovers the prediction", () => {
  const strokes = [...strokesOf(Int32Array.of(0, 0, 1, -1)), { label: -1, polygons: Int32Array.of(1) }];
  assert.deepEqual([...labelsOf({ polygons: 4, strokes })], [0, -1, 1, -1]);
  assert.deepEqual([...labelsOf({ polygons: 4, strokes }, Int32Array.of(7, 7, 7, 7))], [0, 7, 1, 7]);
});

test("an argument in a message becomes the name of its control", () => {
  const labelOf = (option) => ({ width: "Overall width", base: "Base faces" })[option];
  assert.deepEqual(worded("give `width`, `base=512` or `seed`.", labelOf), [
    { text: "Give " },
    { text: "Overall width", option: "width" },
    { text: ", " },
    { text: "Base faces 512", option: "base" },
    { text: " or " },
    { text: "“seed”" },
    { text: "." },
  ]);
  assert.deepEqual(worded("part.dxf: is empty.", labelOf), [{ text: "part.dxf: is empty." }]);
});

test("a whole number may have separators, but no fraction", () => {
  assert.deepEqual(["1,024", " 7 ", ""].map(wholeNumber), [1024, 7, null]);
  for (const text of ["2.5", "2,5", "-1", "many"])
    assert.throws(() => wholeNumber(text), /not a whole number/);
});
