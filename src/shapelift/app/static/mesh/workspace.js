// The mesh workspace: opening and remeshing, and the panel.

import { post } from "../shared/api.js";
import { Choice, Field } from "../shared/controls.js";
import { $, $input, chooseFiles, html, Rows, removeButton } from "../shared/dom.js";
import { Shell } from "../shared/shell.js";
import { counted, formatOf, wholeNumber } from "../shared/wording.js";
import { offered, request } from "./exports.js";
import { applyRun, predicted, wireLearning } from "./learning.js";
import { Painting } from "./painting.js";
import { Stage } from "./stage.js";
import { MESHES, shownItem, shownResult, strokesOf, withClasses, withItem } from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Item} Item */

const HINTS = {
  remesh: "Drag to turn, Shift+drag to pan, scroll to zoom.",
  label: "Dab each part. Drag beside the mesh to turn it. Keys 1 to 9 choose a label.",
};
const RUN_FORMATS = ["safetensors", "zip"];

const shell = new Shell(MESHES);
const { doc, activity } = shell;
const stage = new Stage(doc, await post("mesh/palette"));
const painting = new Painting(stage);
wireLearning(stage);

/**
 * `state` with the mesh on screen remeshed as its options say.
 * @param {State} state
 * @returns {Promise<State>}
 */
async function remeshed(state, seed = 0) {
  const [item, { options }] = [shownItem(state), state];
  if (!item) return state;
  const result = await activity.run(`Remeshing ${item.name}`, "mesh/remesh", {
    key: item.key,
    seed,
    ...options,
  });
  return withItem(state, { remeshed: { ...result, options } });
}

/** Remesh what has come on screen, if need be. If that fails, the mesh stays open, for other options. */
const catchUp = () =>
  doc.amend((state) => (state.task === "remesh" && !shownResult(state) ? remeshed(state) : state));

/** @param {Partial<State>} view */
function look(view) {
  doc.amend((state) => ({ ...state, ...view }));
  if ("current" in view || "task" in view) catchUp();
}

/**
 * @param {State} state
 * @param {(Omit<Item, "strokes"> & { labels: Int32Array | null })[]} opened
 * @returns {Promise<State>}
 */
function withOpened(state, opened) {
  const items = opened
    .filter(({ file }) => !state.meshes.some((item) => item.file === file))
    .map(({ labels, ...item }) => ({
      ...item,
      remeshed: null,
      predicted: null,
      strokes:
        state.lost.find(({ file }) => file === item.file)?.strokes ?? (labels ? strokesOf(labels) : []),
    }));
  const meshes = [...state.meshes, ...items];
  const current = meshes.findIndex(({ file }) => file === opened[0].file);
  const lost = state.lost.filter(
    ({ file, strokes }) => strokes.length && !meshes.some((item) => item.file === file),
  );
  const labels = items
    .flatMap(({ strokes }) => strokes.map(({ label }) => label))
    .filter((label) => label >= 0);
  const show = meshes[current].isColored ? "surface" : "patches";
  return predicted(
    activity,
    withClasses(
      { ...state, meshes, current, lost, level: null, show, task: labels.length ? "label" : state.task },
      labels,
    ),
  );
}

/** Options, labels and the run carry over to new meshes. @param {State} state @returns {State} */
const emptied = (state) => ({ ...state, meshes: [] });

/** @param {File[]} files @param {(state: State) => State} start */
function open(files, start = emptied) {
  if (files.length === 1 && RUN_FORMATS.includes(formatOf(files[0].name))) return applyRun(doc, files[0]);
  doc.change(async (state) => {
    const { meshes, refusals } = await activity.run("Reading", "mesh/open", {
      keys: await activity.upload(files),
    });
    if (refusals.length) activity.tell(`${counted(refusals.length, "file")} could not be opened.`, refusals);
    const kept = start(state);
    if (!refusals.length && state.meshes.some((item) => item.strokes.length && !kept.meshes.includes(item))) {
      activity.tell("Painted meshes were closed.", ["Undo brings them back. Add meshes keeps them open."]);
    }
    return withOpened(kept, meshes);
  });
  return catchUp();
}

/** @param {File[]} files */
const add = (files) => open(files, (state) => state);

function example() {
  doc.change(async (state) => {
    const { meshes, names } = await activity.run(
      "Opening",
      state.task === "label" ? "labels/example" : "mesh/example",
    );
    const classes =
      names?.map((/** @type {string} */ name, /** @type {number} */ label) => ({ label, name })) ??
      state.classes;
    return withOpened({ ...emptied(state), classes, run: null }, meshes);
  });
  return catchUp();
}

/** @param {Partial<import("./state.js").Options>} options */
const withOptions = (options) => (/** @type {State} */ state) =>
  remeshed({ ...state, options: { ...state.options, ...options } });

/** @param {"base" | "depth"} option */
function wholeField(option) {
  const input = $input(`mesh-${option}`);
  const field = new Field(input, activity, async (text) =>
    doc.attempt(withOptions({ [option]: wholeNumber(text) })),
  );
  doc.listen(() => {
    const [asked, used] = [doc.state.options[option], shownResult(doc.state)?.[option]];
    input.placeholder = used === undefined ? "automatic" : `automatic: ${used}`;
    field.show(asked === null ? "" : `${used ?? asked}`);
  });
}
wholeField("base");
wholeField("depth");
for (const option of /** @type {const} */ (["even", "wrap"])) {
  const box = $input(`mesh-${option}`);
  box.onchange = () => doc.change(withOptions({ [option]: box.checked }));
  doc.listen(() => Object.assign(box, { checked: doc.state.options[option] }));
}
let seed = 0;
$("mesh-remesh").onclick = () => doc.change((state) => remeshed(state, shownResult(state) ? ++seed : 0));
$("mesh-level").oninput = () => look({ level: $input("mesh-level").valueAsNumber });
$("mesh-add").onclick = () => chooseFiles({ multiple: true }, add);
const tasks = new Choice($("mesh-task"), (task) => look({ task }));
const looks = new Choice($("mesh-show"), (show) => look({ show }));

/** @param {Item} item */
function meshRow({ key, name }) {
  const indexIn = (/** @type {State} */ state) => state.meshes.findIndex((item) => item.key === key);
  const about = html("small");
  const choose = html(
    "button",
    { class: "choose", title: name, onclick: () => look({ current: indexIn(doc.state) }) },
    html("span", {}, name),
    about,
  );
  const remove = removeButton(`Close ${name}`, () => {
    doc.change((state) => {
      const meshes = state.meshes.filter((item) => item.key !== key);
      return { ...state, meshes, current: Math.max(0, meshes.indexOf(state.meshes[state.current])) };
    });
    catchUp();
  });
  const element = html("li", {}, choose, remove);
  const update = (/** @type {Item} */ { strokes, predicted, polygons }) => {
    const labels = [strokes.length && "painted", predicted && "filled in"].filter(Boolean).join(", ");
    about.textContent = doc.state.task === "label" ? labels : counted(polygons, "face");
    element.ariaCurrent = String(indexIn(doc.state) === doc.state.current);
  };
  return { element, update };
}
const meshRows = new Rows($("mesh-list"), ({ key }) => key, meshRow);

/** @param {State} state */
function notesOf(state) {
  const [item, names] = [shownItem(state), state.lost.map(({ name }) => name).join(", ")];
  const painted = state.lost.some(({ strokes }) => strokes.length) ? ", and your paint comes back" : "";
  const lost = names ? [`The app was restarted. Open ${names} again${painted}.`] : [];
  const prediction = item?.predicted
    ? [`Filled in: ${item.predicted.summary}.`, ...item.predicted.notes]
    : [];
  const results =
    state.task === "remesh"
      ? (shownResult(state)?.notes ?? [])
      : [...prediction, ...(state.run?.notes ?? [])];
  return [...new Set([...lost, ...(item?.notes ?? []), ...results])];
}

doc.listen(() => {
  const { state } = doc;
  const result = shownResult(state);
  tasks.show(state.task);
  looks.show(result ? state.show : "input", (show) => Boolean(result) || show === "input");
  for (const part of shell.section.querySelectorAll("[data-task]"))
    part.toggleAttribute("hidden", part.getAttribute("data-task") !== state.task);
  Object.assign($("mesh-remesh"), {
    disabled: !shownItem(state),
    textContent: result ? "Remesh another way" : "Remesh",
  });
  $("mesh-result").hidden ||= !result;
  Object.assign($("mesh-level"), {
    max: result?.depth ?? 0,
    value: result?.level ?? 0,
    disabled: state.show === "input",
  });
  $("mesh-level-label").textContent = `Level ${result?.level} of ${result?.depth}`;
  $("mesh-count").textContent = `${state.meshes.length || ""}`;
  $("mesh-hint").textContent = shownItem(state) ? HINTS[state.task] : "";
  meshRows.show(state.meshes);
  activity.showNotes($("mesh-notes"), notesOf(state));
});

await shell.start({
  open,
  drop: (files) => (doc.state.task === "label" ? add(files) : open(files)),
  example,
  offered,
  request,
  key: (event) => painting.shortcut(event),
});
