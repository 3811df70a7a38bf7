// The face workspace.

import { Activity, download, newestOnly, post, upload } from "../api.js";
import { $, acceptFiles, formatButtons, html, showLines, slider } from "../dom.js";
import { Viewer, gather } from "../viewer.js";
import { showAlignment } from "./alignment.js";

const IDENTITY_COMPONENTS = 5;
const MAIN_CONTROLS = /^(jawOpen|mouthSmile|mouthPucker|eyeBlink|browInnerUp|browDown)/;

const activity = new Activity($("face-stage"));
let viewer = null;
let photos = []; // { file, name, pins }
let head = null;
let sliders = null;

function draw(vertices = head.vertices) {
  head.vertices = vertices;
  viewer.show({ vertices, faces: head.faces, uv: head.uv, smooth: true });
  viewer.set({ textured: $("face-textured").checked });
}

function drawInterim({ vertices, faces, colors }) {
  $("face-empty").hidden = true;
  viewer.show({ vertices, faces, colors: gather(colors, faces, 3), smooth: true });
  viewer.set({ textured: false });
}

const pose = activity.guard(newestOnly(async () => draw(await post("face/pose", sliders))));

function showSliders() {
  sliders = { key: head.key, controls: { ...head.controls }, identity: Array(IDENTITY_COMPONENTS).fill(0), caricature: 1 };
  const bound = (label, values, key, min, max) =>
    slider(label, { min, max, value: values[key] }, (value) => {
      values[key] = value;
      pose();
    });
  $("face-identity").replaceChildren(
    bound("Caricature", sliders, "caricature", 0, 4),
    ...sliders.identity.map((_, k) => bound(`Shape ${k + 1}`, sliders.identity, k, -3, 3)),
  );
  const inWords = (name) => name.replace(/_L$/, "Left").replace(/_R$/, "Right").replace(/[A-Z]/g, " $&").toLowerCase();
  const controls = (main) =>
    Object.keys(head.controls)
      .filter((name) => MAIN_CONTROLS.test(name) === main)
      .map((name) => bound(inWords(name), sliders.controls, name, 0, 1));
  $("face-expression").replaceChildren(...controls(true));
  $("face-more").replaceChildren(...controls(false));
}

function showPhoto() {
  const view = $("face-view").selectedIndex;
  showAlignment($("face-photo"), head.views[view], photos[view].pins);
}

async function fit(chosen) {
  viewer ??= new Viewer($("face-canvas"));
  const request = { files: chosen.map((photo) => photo.file).filter(Boolean), pins: chosen.map((photo) => photo.pins) };
  try {
    head = await activity.run("Fitting", "face/fit", request, drawInterim);
    await viewer.setTexture(head.texture);
  } finally {
    if (head) draw(); // a fit that fails or is cancelled gives the last head back
  }
  if (chosen !== photos) $("face-view").replaceChildren(...chosen.map((photo) => html("option", {}, photo.name)));
  photos = chosen;
  $("face-controls").disabled = $("face-photo-view").hidden = false;
  $("face-empty").hidden = true;
  showLines($("face-notes"), head.notes);
  showSliders();
  showPhoto();
}

async function open(files) {
  return fit(await Promise.all(files.map(async (file) => ({ file: await upload(file), name: file.name, pins: {} }))));
}

const lightSlider = (label, axis, value) =>
  slider(label, { min: -1.6, max: 1.6, value }, (angle) => viewer.set({ light: viewer.light.with(axis, angle) }));

acceptFiles($("face"), $("face-open"), activity.guard(open), { multiple: true });
$("face-example").onclick = activity.guard(() => fit([{ name: "Eileen Collins (NASA)", pins: {} }]));
$("face-refit").onclick = activity.guard(() => fit(photos));
$("face-view").onchange = showPhoto;
$("face-textured").onchange = () => draw();
$("face-light").append(lightSlider("Light across", 0, -0.3), lightSlider("Light height", 1, 0.4));
formatButtons($("face-downloads"), ["glb", "obj", "ply"], activity.guard((format) => download("face/download", { ...sliders, format })));
