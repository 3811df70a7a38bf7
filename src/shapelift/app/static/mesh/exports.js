// What Export gives in the mesh workspace: the surface on screen, or its labels.

import { counted, stemOf } from "../shared/wording.js";
import { predictionOf } from "./stage.js";
import { labelsOf, shownItem, shownSurface } from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Item} Item */

const SURFACES = [
  { format: "glb", about: "With its texture, for Blender and the web" },
  { format: "obj", about: "With its material and texture, zipped" },
  { format: "ply", about: "With colours and named arrays" },
  { format: "stl", about: "The shape alone, to print" },
  { format: "3mf", about: "To print" },
  { format: "vtp", about: "With named arrays, for ParaView" },
  { format: "gii", label: "GIfTI", about: "For neuroimaging" },
  { format: "off", about: "The shape alone, as text" },
];
const LABELS = [
  { format: "labels", label: "Labels", about: "One number for each face of the file" },
  { format: "ply", about: "The mesh, coloured and labelled" },
  { format: "vtp", about: "The mesh with its labels, for ParaView" },
];

/** @param {Item} item */
const hasLabels = ({ strokes, predicted }) => strokes.length > 0 || Boolean(predicted?.isPerFace);

/** @param {State} state */
export function offered(state) {
  const item = shownItem(state);
  if (!item) return { title: "", offers: [] };
  if (state.task === "remesh") {
    const { level } = shownSurface(state);
    return {
      title: level === null ? `${item.name}, as it came` : `Level ${level} of ${item.name}`,
      offers: SURFACES,
    };
  }
  const count = state.meshes.filter(hasLabels).length;
  const all =
    count > 1
      ? [{ format: "all", label: "All", about: `The labels of ${counted(count, "mesh", "meshes")}, zipped` }]
      : [];
  const run = state.run ? [{ format: "run", label: "Run", about: "The trained model, zipped" }] : [];
  return {
    title: `The labels of ${item.name}`,
    offers: [...(hasLabels(item) ? LABELS : []), ...all, ...run],
  };
}

/** The labels go from the page, so they are those on screen. @param {Item} item */
async function labelled(item) {
  const prediction = await predictionOf(item);
  const isPredicted = prediction?.faceColors && item.predicted; // numbers, which cannot be painted over
  return {
    key: item.key,
    labels: [...labelsOf(item, prediction?.labels)],
    values: isPredicted ? item.predicted?.key : null,
  };
}

/** @param {State} state @param {string} format @returns {Promise<[string, object]>} */
export async function request(state, format) {
  const item = state.meshes[state.current];
  const stem = stemOf(item.name);
  if (state.task === "remesh") {
    const surface = shownSurface(state);
    const ending =
      surface.level === null
        ? ""
        : surface.level === item.remeshed?.depth
          ? "-remeshed"
          : `-level${surface.level}`;
    return ["mesh/export", { ...surface, name: `${stem}${ending}.${format}` }];
  }
  if (format === "run") return ["labels/export-run", { key: state.run?.key, name: `${stem}-run` }];
  const meshes = await Promise.all(
    (format === "all" ? state.meshes.filter(hasLabels) : [item]).map(labelled),
  );
  const name = { all: `${stem}-labels`, labels: `${stem}.labels` }[format] ?? `${stem}-labelled.${format}`;
  const names = state.classes.filter(({ label, name }) => name !== `Label ${label}`);
  return [
    "labels/export",
    {
      meshes,
      name,
      isFolder: format === "all",
      names: Object.fromEntries(names.map(({ label, name }) => [label, name])),
    },
  ];
}
