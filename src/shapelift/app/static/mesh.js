// The mesh workspace.

import { Activity, download, post, upload } from "./api.js";
import { $, acceptFiles, formatButtons, html, showLines } from "./dom.js";
import { CLAY, Viewer, gather } from "./viewer.js";

const [CENTER, REACHED] = [[0.85, 0.15, 0.1], [1, 0.72, 0.1]];

const activity = new Activity($("mesh-stage"));
let viewer = null;
let source = null; // { file, name }
let result = null;
let prediction = null;
let footprint = [];

const level = () => $("mesh-level").valueAsNumber;
const showsInput = () => ["input", "labels"].includes($("mesh-colors").value);

function cornerColors(faceCount, colorOf) {
  const colors = new Float32Array(faceCount * 9);
  for (let corner = 0; corner < faceCount * 3; corner++) colors.set(colorOf(Math.floor(corner / 3)), corner * 3);
  return colors;
}

function draw() {
  const mode = $("mesh-colors").value;
  const shape = showsInput() ? result.input : result.levels[level()];
  const count = shape.faces.length / 3;
  const row = (table, index) => table.subarray(index * 3, index * 3 + 3);
  const colorOf = {
    patches: (face) => row(result.patches, face % (result.patches.length / 3)),
    labels: (face) => row(prediction.colors, face),
  };
  let colors;
  if (footprint.length) {
    const reached = new Set(footprint);
    colors = cornerColors(count, (face) => (face === footprint[0] ? CENTER : reached.has(face) ? REACHED : CLAY));
  } else if (mode === "error") colors = gather(result.heat, shape.faces, 3);
  else if (mode in colorOf) colors = cornerColors(count, colorOf[mode]);
  viewer.show({ ...shape, colors });
  viewer.set({ edges: $("mesh-edges").checked });

  $("mesh-level").disabled = showsInput();
  $("mesh-level-label").textContent = `${showsInput() ? "Input" : `Level ${level()}`}: ${count.toLocaleString()} faces`;
  $("mesh-footprint").textContent = footprint.length ? `Face ${footprint[0]} reads ${footprint.length - 1} others.` : "";
  const legend = { error: result.legend, labels: prediction?.legend }[mode] ?? [];
  $("mesh-legend").replaceChildren(...legend.map(legendEntry));
  showLines($("mesh-notes"), [...new Set([...result.notes, ...(prediction?.notes ?? [])])]);
  formatButtons($("mesh-downloads"), [...result.formats, ...(prediction?.key ? ["labels"] : [])], save);
}

function legendEntry([text, color]) {
  const swatch = html("span", { class: "swatch" });
  swatch.style.background = `rgb(${color.map((value) => Math.round(value * 255))})`;
  return html("li", {}, swatch, text);
}

function showColors(mode) {
  $("mesh-colors").querySelector("[value=labels]").disabled = !prediction?.colors;
  $("mesh-colors").value = mode;
  footprint = [];
  draw();
}

const save = activity.guard((format) => {
  const [key, name] = format === "labels" ? [prediction.key, source.name] : [result.key, `${source.name}-remeshed`];
  return download("mesh/download", { key, name, format });
});

const pick = activity.guard(async (face) => {
  if (!result || showsInput()) return;
  const kernel = { kernel_size: $("mesh-kernel").valueAsNumber || 3, dilation: $("mesh-dilation").valueAsNumber || 1 };
  footprint = face >= 0 ? await post("mesh/footprint", { key: result.key, level: level(), face, ...kernel }) : [];
  draw();
});

async function remesh(chosen) {
  viewer ??= Object.assign(new Viewer($("mesh-canvas"), pick), { yaw: -0.6, pitch: 0.35, zoom: 1.1 });
  const sizes = { base: $("mesh-base").valueAsNumber, depth: $("mesh-depth").valueAsNumber };
  result = await activity.run("Remeshing", "mesh/open", { file: chosen.file, ...sizes });
  [source, prediction] = [chosen, null];
  $("mesh-level").max = result.levels.length - 1;
  $("mesh-level").value = result.levels.length - 1;
  $("mesh-controls").disabled = false;
  $("mesh-empty").hidden = true;
  showColors("patches");
}

async function predict(label, file) {
  prediction = await activity.run(label, "mesh/predict", { key: result.key, file });
  showColors(prediction.colors ? "labels" : "input");
}

const open = async ([file]) => remesh({ file: await upload(file), name: file.name.replace(/\.[^.]*$/, "") });
acceptFiles($("mesh"), $("mesh-open"), activity.guard(open));
acceptFiles(null, $("mesh-run"), activity.guard(async ([file]) => predict("Predicting", await upload(file))));
$("mesh-example").onclick = activity.guard(() => remesh({ name: "example" }));
$("mesh-example-run").onclick = activity.guard(() => predict("Training"));
$("mesh-base").onchange = $("mesh-depth").onchange = activity.guard(() => source && remesh(source));
$("mesh-level").oninput = $("mesh-colors").onchange = () => showColors($("mesh-colors").value);
$("mesh-edges").onchange = draw;
$("mesh-kernel").onchange = $("mesh-dilation").onchange = () => pick(footprint[0] ?? -1);
