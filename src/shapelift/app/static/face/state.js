// The face workspace's document. Photos stay in the server's memory; the browser keeps only their names.

/** @typedef {import("../shared/plane.js").XY} XY */

/**
 * @typedef {object} Portrait A photo, or the first frame of a video.
 * @property {string} key
 * @property {string} name
 * @property {XY} size
 * @property {import("../shared/plane.js").Box[]} faces largest first
 * @property {number} face the person, from 1
 * @property {Record<string, XY>} pins points that the user has put right
 */

/**
 * @typedef {object} Fit
 * @property {string} key
 * @property {{ points: Record<string, XY>, controls: Record<string, number>, light: Record<string, number>,
 *   pins: Portrait["pins"] }[]} views
 * @property {string[]} notes
 */

/**
 * @typedef {object} Take A video's performance.
 * @property {string} key
 * @property {Float32Array} times
 * @property {Int32Array} lost
 * @property {string[]} notes
 */

/** @typedef {"controls" | "shape" | "attributes" | "scene"} Group */
/**
 * @typedef {Record<Group, Record<string, number>>} Sliders Only those that the user has moved, so that a new
 *   fit sets the rest.
 */

/**
 * @typedef {object} State
 * @property {Portrait[]} photos
 * @property {number} view
 * @property {Fit | null} fit
 * @property {Take | null} take
 * @property {number} frame
 * @property {Sliders} sliders
 * @property {"textured" | "clay" | "photo"} show
 * @property {string[]} lost the files that a restart took
 */

/** What the server needs to make the head on screen. @param {State} state */
export const editOf = ({ fit, view, sliders }) => ({ key: fit?.key, view, ...sliders });

/** @param {State} state @param {Partial<Portrait>} changes @returns {State} */
export const withPhoto = (state, changes) => ({
  ...state,
  photos: state.photos.with(state.view, { ...state.photos[state.view], ...changes }),
});

/**
 * `values` with one set, or without it.
 * @template T
 * @param {Record<string, T>} values
 * @param {string} name
 * @param {T | undefined} value
 */
export function withValue(values, name, value) {
  const { [name]: _, ...others } = values;
  return value === undefined ? others : { ...others, [name]: value };
}

/** Whether points have been moved since the fit. @param {State} state */
export const isOutdated = ({ photos, fit }) =>
  Boolean(
    fit && photos.some(({ pins }, view) => JSON.stringify(pins) !== JSON.stringify(fit.views[view].pins)),
  );

/** @type {import("../shared/document.js").Kind<State>} */
export const FACES = {
  workspace: "face",
  blank: {
    photos: [],
    view: 0,
    fit: null,
    take: null,
    frame: 0,
    sliders: { controls: {}, shape: {}, attributes: {}, scene: {} },
    show: "textured",
    lost: [],
  },
  nameOf: ({ photos }) =>
    photos.length > 1 ? `${photos[0].name} and ${photos.length - 1} more` : (photos[0]?.name ?? ""),
  keysOf: ({ photos, fit, take }) =>
    [...photos, ...(fit ? [fit] : []), ...(take ? [take] : [])].map(({ key }) => key),
  without: (state, gone) =>
    FACES.keysOf(state).some((key) => gone.has(key))
      ? { ...FACES.blank, lost: state.photos.map(({ name }) => name) }
      : state,
};
