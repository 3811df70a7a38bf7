// From paint to labels: training, spreading, applying a run, and the place to paint next.

import { $, $input, chooseFiles } from "../shared/dom.js";
import { labelsOf, shownItem, withClasses, withItem } from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Item} Item */
/** @typedef {import("../shared/activity.js").Activity} Activity */

/** A mesh and its paint, for the server. @param {Item} item */
const painted = (item) => ({ key: item.key, labels: item.strokes.length ? [...labelsOf(item)] : null });

/**
 * `state` with its run applied to each mesh that has no prediction.
 * @param {Activity} activity
 * @param {State} state
 * @returns {Promise<State>}
 */
export async function predicted(activity, state) {
  const waiting = state.meshes.filter((item) => !item.predicted);
  if (!state.run || !waiting.length) return state;
  const { predictions, classes } = await activity.run("Filling in", "labels/predict", {
    run: state.run.key,
    meshes: waiting.map(painted),
  });
  const meshes = state.meshes.map((item) =>
    item.predicted ? item : { ...item, predicted: predictions[waiting.indexOf(item)] },
  );
  return withClasses({ ...state, meshes }, classes);
}

/** @param {Activity} activity @param {State} state @param {State["run"]} run */
const withRun = (activity, state, run) =>
  predicted(activity, {
    ...state,
    task: "label",
    run,
    meshes: state.meshes.map((item) => ({ ...item, predicted: null })),
  });

/** @param {import("../shared/document.js").Doc<State>} doc @param {File} file */
export const applyRun = (doc, file) =>
  doc.change(async (state) => {
    const [key] = await doc.activity.upload([file]);
    return withRun(doc.activity, state, await doc.activity.run("Reading", "labels/open-run", { key }));
  });

/** Where paint would help, most useful first. @param {State} state */
const doubts = (state) =>
  state.meshes
    .flatMap((item, mesh) => (item.predicted?.next ?? []).map((place) => ({ mesh, ...place })))
    .sort((a, b) => b.doubt - a.doubt);

/** @param {import("./stage.js").Stage} stage */
export function wireLearning(stage) {
  const { doc } = stage;
  const { activity } = doc;
  let visited = 0;
  $("mesh-train").onclick = () =>
    doc.change(async (state) => {
      visited = 0;
      return withRun(
        activity,
        state,
        await activity.run("Training", "labels/train", {
          meshes: state.meshes.map(painted),
          quick: $input("mesh-effort").value === "quick",
        }),
      );
    });
  $("mesh-spread").onclick = () =>
    doc.change(async (state) =>
      withItem(state, {
        predicted: await activity.run("Spreading", "labels/spread", painted(state.meshes[state.current])),
      }),
    );
  $("mesh-run").onclick = () => chooseFiles({}, ([file]) => applyRun(doc, file));
  $("mesh-next").onclick = async () => {
    const places = doubts(doc.state);
    const { mesh, face } = places[visited++ % places.length];
    await doc.amend((state) => ({ ...state, current: mesh }));
    await stage.drawn();
    stage.viewer.turnTo(stage.shown?.scene.polygons.indexOf(face) ?? 0);
    activity.tell("The label in the middle of the view is in doubt. Paint it, then train again.");
  };
  doc.listen(() => {
    const { meshes, run } = doc.state;
    $input("mesh-train").disabled = !meshes.some(({ strokes }) => strokes.length);
    $input("mesh-spread").disabled = !shownItem(doc.state)?.strokes.length;
    $input("mesh-next").disabled = !doubts(doc.state).length;
    $("mesh-run-name").textContent = run?.name ?? "none yet";
  });
}
