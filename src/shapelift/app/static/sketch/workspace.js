// The sketch workspace: wires the editor to the page's buttons and keys.

import { post } from "../shared/api.js";
import { Field } from "../shared/controls.js";
import { $, $input, html, icon, iconButton } from "../shared/dom.js";
import { Shell } from "../shared/shell.js";
import { formatOf, stemOf } from "../shared/wording.js";
import { Editor } from "./editor.js";
import { ownerOf } from "./geometry.js";
import { Input } from "./input.js";
import { editLabelsInPlace } from "./labels.js";
import { showLayers } from "./layers.js";
import { offerForSelection, suggest } from "./offers.js";
import { Panel } from "./panel.js";
import { TracedPhoto, traced } from "./photo.js";
import { downloadName, partOf, SKETCHES, shownPart, withSolved } from "./state.js";
import { TOOLS } from "./tools.js";

/** @typedef {import("./state.js").State} State */

const ZOOM_STEP = 1.25;
const FIRST_RELEASE_KEY = "shapelift.sketch"; // where version 0.1 kept its one sketch
const OFFERS = [
  { format: "dxf", about: "For cutters and CAD programs" },
  { format: "svg", about: "For cutters and drawing programs" },
  { format: "fcstd", label: "FCStd", about: "FreeCAD, with live parameters" },
  { format: "step", about: "An exact solid, for any CAD program" },
  { format: "stl", about: "A solid to print" },
  { format: "3mf", about: "A solid to print, with its units" },
  { format: "scad", about: "OpenSCAD, with parameters" },
  { format: "slvs", about: "SolveSpace, with constraints" },
  { format: "json", about: "Everything, to open here again" },
  { format: "png", about: "A picture with its dimensions" },
];

const vocabulary = await post("sketch/vocabulary");
const shell = new Shell(SKETCHES);
const { doc, activity } = shell;
const editor = new Editor($("sketch-canvas"), doc);
const photo = new TracedPhoto(editor);
const input = new Input(editor, photo);
new Panel(editor, vocabulary.units);
editLabelsInPlace(editor, photo);
showLayers(editor);
editor.onChange.push(() => offerForSelection(editor, vocabulary.signatures));

const toolButtons = Object.entries(TOOLS).map(([name, { label, key, hint }]) =>
  html(
    "button",
    { value: name, title: `${hint} (${key.toUpperCase()})`, onclick: () => useTool(name) },
    icon(name),
    label,
  ),
);
for (const [name, option] of [
  ["region", "region"],
  ["ink", "keep drop"],
]) {
  Object.assign(toolButtons[Object.keys(TOOLS).indexOf(name)].dataset, { option, label: TOOLS[name].label });
}

/** @param {string} name */
function useTool(name) {
  input.use(name);
  photo.underlay.tool = name;
  for (const button of toolButtons) button.ariaPressed = String(button.value === name);
  shell.section.classList.toggle("drawing", name !== "select");
  $("sketch-hint").textContent = TOOLS[name].hint;
  if (name === "region") photo.underlay.frame();
  else editor.draw();
}

/** @param {number} factor */
function zoom(factor) {
  editor.canvas.zoom(factor);
  editor.draw();
}

function showAll() {
  if (doc.state.photo && !editor.primitives.length) photo.underlay.frame();
  else editor.frame();
}

const marksButton = iconButton("marks", "Show every dimension and constraint", () => {
  editor.showsAllMarks = !editor.showsAllMarks;
  marksButton.ariaPressed = String(editor.showsAllMarks);
  editor.draw();
});
$("sketch-tools").append(...toolButtons);
$("sketch-view-tools").append(
  marksButton,
  iconButton("minus", "Zoom out", () => zoom(1 / ZOOM_STEP)),
  iconButton("plus", "Zoom in", () => zoom(ZOOM_STEP)),
  iconButton("frame", "Show all", showAll),
);

/** @param {"extrude" | "kerf"} option */
function outputField(option) {
  const apply = (/** @type {string} */ text) =>
    doc.attempt(async (state) => {
      if (text) await post("sketch/length", { text });
      return { ...state, output: { ...state.output, [option]: text } };
    });
  const field = new Field($input(`sketch-${option}`), activity, apply);
  doc.listen(() => field.show(doc.state.output[option]));
}
outputField("extrude");
outputField("kerf");

/** @type {string | undefined} */
let shownInk;
doc.listen(() => {
  const { photo: page } = doc.state;
  for (const button of toolButtons) button.hidden = Boolean(TOOLS[button.value].needsPhoto) && !page;
  const isNewTrace = page?.ink !== shownInk;
  shownInk = page?.ink;
  if (page && isNewTrace && !editor.primitives.length) useTool(input.tool === "ink" ? "ink" : "region");
  else if ((input.tool === "region" && isNewTrace) || (!page && TOOLS[input.tool].needsPhoto))
    useTool("select");
});

/** @param {(state: State) => Promise<State>} next */
async function replace(next) {
  useTool("select");
  editor.select([]);
  if (await doc.change((state) => next({ ...SKETCHES.blank, output: state.output }))) showAll();
}

/** @param {File[]} files */
function open([file, ...others]) {
  return replace(async (blank) => {
    const [key] = await activity.upload([file]);
    const state = { ...blank, name: file.name };
    if (others.length) activity.tell(`Only ${file.name} is opened, since a tab holds one drawing.`);
    if (vocabulary.pictures.includes(formatOf(file.name)))
      return traced(activity, state, await activity.run("Reading", "tracing/open", { key }), {});
    const parts = (await activity.run("Reading", "sketch/open", { key })).map(partOf);
    return { ...state, parts, original: formatOf(file.name) === "fcstd" ? key : null };
  });
}

/** @param {boolean} rough */
const constrain = (rough) =>
  doc.change(async (state) =>
    withSolved(
      state,
      await activity.run("Constraining", "sketch/constrain", {
        sketch: shownPart(state).sketch,
        rough,
        arcs: $input("sketch-arcs").checked,
      }),
    ),
  );
$("sketch-constrain").onclick = () => constrain(false);
$("sketch-tidy").onclick = () => constrain(true);
$("sketch-complete").onclick = () => activity.guard(() => suggest(editor));

/** @param {KeyboardEvent} event */
function shortcut({ key }) {
  const tool = toolButtons.find(({ value, hidden }) => !hidden && TOOLS[value].key === key.toLowerCase());
  if (tool) useTool(tool.value);
  else if (key === "Escape") {
    useTool("select");
    editor.select([]);
  } else if ((key === "Delete" || key === "Backspace") && editor.selection.length)
    editor.edit({ remove: editor.selection.map(ownerOf) });
  else if (key === "+" || key === "=" || key === "-") zoom(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP);
  else if (key === "0") showAll();
  else return false;
  return true;
}

await shell.start({
  open,
  example: () =>
    replace(async (blank) => ({
      ...blank,
      name: "bracket",
      parts: [partOf(await activity.run("Opening", "sketch/example"))],
    })),
  key: shortcut,
  offered(state) {
    const { sketch } = shownPart(state);
    const title = state.parts.length > 1 ? `${sketch.name} of ${state.name}` : SKETCHES.nameOf(state);
    const offers = OFFERS.filter(
      ({ format }) => sketch.primitives.length && vocabulary.formats.includes(format),
    );
    const about = "Your FreeCAD document, with every edited sketch";
    return {
      title,
      offers: offers.map((offer) =>
        offer.format === "fcstd" && state.original ? { ...offer, about } : offer,
      ),
    };
  },
  request(state, format) {
    const request = { sketch: shownPart(state).sketch, name: downloadName(state), format, ...state.output };
    if (format !== "fcstd" || !state.original) return ["sketch/export", request];
    const others = state.parts
      .filter((part) => part.isEdited && part !== shownPart(state))
      .map(({ sketch }) => sketch);
    return ["sketch/export", { ...request, name: stemOf(state.name), original: state.original, others }];
  },
});
useTool(input.tool);

const kept = localStorage.getItem(FIRST_RELEASE_KEY);
const adopt = async (/** @type {State} */ state) =>
  withSolved(state, await post("sketch/edit", { sketch: JSON.parse(kept ?? "") }));
if (kept && (await doc.change(() => adopt(SKETCHES.blank)))) {
  localStorage.removeItem(FIRST_RELEASE_KEY);
  showAll();
}
