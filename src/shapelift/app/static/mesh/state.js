// The mesh workspace's document. The server holds meshes and results; paint is the page's own.

/** @typedef {{ label: number, polygons: Int32Array }} Stroke A label of -1 erases. */
/** @typedef {{ base: number | null, depth: number | null, even: boolean, wrap: boolean }} Options */

/**
 * @typedef {object} Item One open mesh.
 * @property {string} key
 * @property {string} file the key of its file, which is the same whenever that file is opened
 * @property {string} name
 * @property {number} polygons
 * @property {boolean} isColored
 * @property {string[]} notes
 * @property {{ key: string, options: Options, base: number, depth: number, notes: string[] } | null} remeshed
 * @property {Stroke[]} strokes
 * @property {{ key: string, summary: string, notes: string[], isPerFace: boolean, next: { face: number,
 *   doubt: number }[] } | null} predicted
 */

/**
 * @typedef {object} State
 * @property {Item[]} meshes
 * @property {number} current
 * @property {"remesh" | "label"} task
 * @property {Options} options
 * @property {number | null} level null for the finest
 * @property {"surface" | "patches" | "error" | "input"} show
 * @property {{ label: number, name: string }[]} classes
 * @property {{ key: string, name: string, notes: string[] } | null} run
 * @property {Pick<Item, "file" | "name" | "strokes">[]} lost meshes that a restart took, whose paint waits
 *   for them
 */

/** @param {State} state @returns {Item | undefined} */
export const shownItem = (state) => state.meshes[state.current];

/** The result for the mesh on screen, if it was made with the options on screen. @param {State} state */
export function shownResult(state) {
  const remeshed = shownItem(state)?.remeshed;
  if (!remeshed || JSON.stringify(remeshed.options) !== JSON.stringify(state.options)) return null;
  return { ...remeshed, level: Math.min(state.level ?? Infinity, remeshed.depth) };
}

/** The key and level of the surface on screen: of the input, if the level is null. @param {State} state */
export function shownSurface(state) {
  const result = state.task === "remesh" && state.show !== "input" && shownResult(state);
  return result
    ? { key: result.key, level: result.level }
    : { key: state.meshes[state.current].key, level: null };
}

/** @param {State} state @param {Partial<Item>} changes @returns {State} */
export const withItem = (state, changes) => ({
  ...state,
  meshes: state.meshes.with(state.current, { ...state.meshes[state.current], ...changes }),
});

/**
 * The label of each polygon, or -1: the strokes in turn, over `under`.
 * @param {Pick<Item, "polygons" | "strokes">} item
 * @param {Int32Array | null} [under]
 */
export function labelsOf({ polygons, strokes }, under) {
  const labels = new Int32Array(polygons).fill(-1);
  for (const stroke of strokes) for (const polygon of stroke.polygons) labels[polygon] = stroke.label;
  return under ? labels.map((label, polygon) => (label < 0 ? under[polygon] : label)) : labels;
}

/** Strokes that paint these labels. @param {Int32Array} labels @returns {Stroke[]} */
export function strokesOf(labels) {
  const polygons = Int32Array.from(labels.keys());
  return [...new Set(labels)]
    .filter((label) => label >= 0)
    .map((label) => ({ label, polygons: polygons.filter((each) => labels[each] === label) }));
}

/**
 * `state` with a class for each of these labels.
 * @param {State} state
 * @param {number[]} labels
 * @returns {State}
 */
export function withClasses(state, labels) {
  const added = [...new Set(labels)].filter((label) => !state.classes.some((each) => each.label === label));
  const classes = [...state.classes, ...added.map((label) => ({ label, name: `Label ${label}` }))];
  return { ...state, classes: classes.sort((a, b) => a.label - b.label) };
}

/** @type {import("../shared/document.js").Kind<State>} */
export const MESHES = {
  workspace: "mesh",
  blank: {
    meshes: [],
    current: 0,
    task: "remesh",
    options: { base: null, depth: null, even: false, wrap: false },
    level: null,
    show: "patches",
    classes: [0, 1].map((label) => ({ label, name: `Label ${label}` })),
    run: null,
    lost: [],
  },
  nameOf: (state) => shownItem(state)?.name ?? "",
  keysOf: ({ meshes, run }) =>
    [...meshes.flatMap((item) => [item.key, item.remeshed?.key, item.predicted?.key]), run?.key].filter(
      (key) => key !== undefined,
    ),
  without(state, gone) {
    if (!MESHES.keysOf(state).some((key) => gone.has(key))) return state;
    const lost = state.meshes.map(({ file, name, strokes }) => ({ file, name, strokes }));
    return { ...state, meshes: [], current: 0, run: null, lost: [...state.lost, ...lost] };
  },
};
