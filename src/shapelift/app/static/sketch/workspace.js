// The sketch workspace: wires the editor to the page's buttons and keys.

import { Activity, download, post, upload } from "../api.js";
import { $, acceptFiles, formatButtons, html } from "../dom.js";
import { Editor } from "./editor.js";
import { ownerOf } from "./geometry.js";
import { blank } from "./history.js";
import { Input } from "./input.js";
import { setDimension, showPanel, shownValue } from "./panel.js";
import { TOOLS } from "./tools.js";

const { signatures, formats } = await post("sketch/vocabulary");
const activity = new Activity($("sketch-stage"));
const editor = new Editor($("sketch-canvas"), activity, { changed, chooseDimension });
const input = new Input(editor);

function changed() {
  showPanel(editor, signatures);
  if (!editor.ghosts.length) $("sketch-suggestions").replaceChildren();
  $("sketch-undo").disabled = !editor.history.canStep(-1);
  $("sketch-redo").disabled = !editor.history.canStep(1);
}

function chooseDimension(index, [x, y]) {
  if (input.tool !== "select") return;
  const box = Object.assign($("sketch-editor"), { hidden: false, value: shownValue(editor.sketch.constraints[index]) });
  Object.assign(box.style, { left: `${x}px`, top: `${y}px` });
  box.onblur = () => (box.hidden = true);
  box.onkeydown = ({ key }) => {
    if (key === "Enter") setDimension(editor, index, box.value);
    if (key === "Enter" || key === "Escape") editor.canvas.element.focus();
  };
  box.focus();
  box.select();
}

function useTool(name) {
  input.use(name);
  for (const tool of Object.keys(TOOLS)) $(`sketch-${tool}-tool`).ariaPressed = tool === name;
}

async function replaceWith(state) {
  await editor.change(() => state);
  editor.frame();
}

async function open(label, path, request) {
  const states = await activity.run(label, path, request);
  const parts = $("sketch-parts");
  parts.replaceChildren(...states.map(({ sketch }, index) => html("option", {}, sketch.name ?? `${index + 1}`)));
  parts.parentElement.hidden = states.length < 2;
  parts.onchange = () => replaceWith(states[parts.selectedIndex]);
  useTool("select");
  await replaceWith(states[0]);
}

/** The result of a job on the present sketch, unless the user has changed the sketch meanwhile. */
async function consult(label, path, request) {
  await editor.queue;
  const sketch = editor.sketch;
  const result = await activity.run(label, path, { sketch, ...request });
  if (sketch !== editor.sketch) throw new Error("The sketch changed meanwhile. Try again.");
  return result;
}

async function constrain(rough) {
  const state = await consult("Constraining", "sketch/constrain", { rough });
  await editor.change(() => state);
}

async function suggest() {
  const states = await consult("Completing", "sketch/complete");
  const own = new Set(editor.sketch.primitives.map(({ id }) => id));
  const show = (chosen) => {
    editor.ghosts = states[chosen].sketch.primitives.filter(({ id }) => !own.has(id));
    editor.canvas.drawOverlay(editor.ghosts);
    buttons.forEach((button, index) => (button.ariaPressed = index === chosen));
    accept.onclick = () => editor.change(() => states[chosen]);
  };
  const buttons = states.map((_, index) => html("button", { "aria-label": `Suggestion ${index + 1}`, onclick: () => show(index) }, `${index + 1}`));
  const accept = html("button", {}, "Accept");
  $("sketch-suggestions").replaceChildren(...buttons, accept);
  editor.frame(states.flatMap(({ sketch }) => sketch.primitives));
  show(0);
}

function shortcut(event) {
  if ($("sketch").hidden || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  const tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === key);
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    editor.step(key === "y" || event.shiftKey ? 1 : -1);
  } else if (tool) useTool(tool);
  else if (key === "escape") {
    useTool("select");
    editor.select([]);
  } else if ((key === "delete" || key === "backspace") && editor.selection.length) editor.edit({ remove: editor.selection.map(ownerOf) });
  else if (key === "+" || key === "=" || key === "-") input.zoom(key === "-" ? 0.8 : 1.25);
  else return;
  event.preventDefault();
}

const toolButton = ([name, { key, hint }]) =>
  html("button", { id: `sketch-${name}-tool`, title: `${hint} (${key})`, onclick: () => useTool(name) }, name[0].toUpperCase() + name.slice(1));
$("sketch-toolbar").append(
  ...Object.entries(TOOLS).map(toolButton),
  html("button", { id: "sketch-undo", onclick: () => editor.step(-1) }, "Undo"),
  html("button", { id: "sketch-redo", onclick: () => editor.step(1) }, "Redo"),
  html("button", { "aria-label": "Zoom in", onclick: () => input.zoom(1.25) }, "+"),
  html("button", { "aria-label": "Zoom out", onclick: () => input.zoom(0.8) }, "−"),
  html("button", { onclick: () => editor.frame() }, "Show all"),
);

const openFile = async ([file]) => open("Reading", "sketch/open", { file: await upload(file), width: $("sketch-width").valueAsNumber });
const save = (format) =>
  editor.queue.then(() => download("sketch/download", { sketch: editor.sketch, format, extrude: $("sketch-extrude").valueAsNumber }));
acceptFiles($("sketch"), $("sketch-open"), activity.guard(openFile));
formatButtons($("sketch-downloads"), formats, activity.guard(save));
$("sketch-example").onclick = activity.guard(() => open("Opening", "sketch/example"));
$("sketch-new").onclick = () => replaceWith(blank());
$("sketch-constrain").onclick = activity.guard(() => constrain(false));
$("sketch-tidy").onclick = activity.guard(() => constrain(true));
$("sketch-complete").onclick = activity.guard(suggest);
$("sketch-select").onchange = ({ target }) => editor.select(target.value ? [...new Set([...editor.selection, target.value])].slice(-3) : []);
addEventListener("keydown", shortcut);
useTool("select");
editor.restore();
