// The face workspace: opening photos and videos, fitting, and the panel.

import { post } from "../shared/api.js";
import { Choice } from "../shared/controls.js";
import { $, acceptDrops, chooseFiles, html, Rows, removeButton, svg } from "../shared/dom.js";
import { Shell } from "../shared/shell.js";
import { counted, formatOf, stemOf } from "../shared/wording.js";
import { grown, PhotoPane } from "./photo.js";
import { Sliders } from "./sliders.js";
import { addressOf, Stage } from "./stage.js";
import { editOf, FACES, isOutdated, withPhoto, withValue } from "./state.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Portrait} Portrait */

const HEAD_OFFERS = [
  { format: "glb", about: "Rigged, with every control" },
  { format: "obj", about: "With its material and texture, zipped" },
  { format: "ply", about: "With colours" },
  { format: "stl", about: "The shape alone" },
  { format: "safetensors", label: "Fit", about: "To render or animate later" },
];
const PICTURE_OFFERS = [
  { format: "jpg", about: "The changed photo, at full size" },
  { format: "png", about: "The same, with no loss" },
];
const TAKE_OFFERS = [
  { format: "glb", about: "The head, animated" },
  { format: "csv", about: "The controls, as Live Link Face writes them" },
];

const vocabulary = await post("face/vocabulary");
const shell = new Shell(FACES);
const { doc, activity } = shell;
const photoPane = new PhotoPane($("face-photo"), $("face-photo-tools"), {
  choose: (face) => doc.change((state) => fitted(withPhoto(state, { face, pins: {} }))),
  pin: (name, move) =>
    doc.change((state) => {
      const [{ pins }, points] = [state.photos[state.view], state.fit?.views[state.view].points];
      return points
        ? withPhoto(state, { pins: withValue(pins, name, move(pins[name] ?? points[name])) })
        : state;
    }),
});
const stage = new Stage(doc, photoPane, new Sliders($("face-sliders"), doc, vocabulary));
const timeline = new Timeline(doc, stage.draw);

/** @param {{ name: string }} file */
const isVideo = ({ name }) => vocabulary.videos.includes(formatOf(name));

/**
 * `state` with a head for its photos, or a performance for its video.
 * @param {State} state
 * @returns {Promise<State>}
 */
async function fitted(state) {
  const { photos, view } = state;
  if (!photos.length) return FACES.blank;
  stage.showInterim(photos[view]);
  if (isVideo(photos[0]))
    return {
      ...state,
      take: await activity.run("Tracking", "video/track", { key: photos[0].key, face: photos[0].face }),
    };
  return {
    ...state,
    fit: await activity.run("Fitting", "face/fit", { photos }, (surface) =>
      stage.showInterim(photos[view], surface),
    ),
  };
}

/** The photos among `files` that show a face. @param {File[]} files @returns {Promise<Portrait[]>} */
async function portraits(files) {
  const { photos, refusals } = await activity.run("Finding faces", "face/open", {
    keys: await activity.upload(files),
  });
  if (refusals.length) activity.tell(`Left out ${counted(refusals.length, "file")}.`, refusals);
  return photos;
}

/** @param {() => Promise<Portrait[]>} photos */
async function replace(photos) {
  if (await doc.change(async () => fitted({ ...FACES.blank, photos: await photos() }))) stage.viewer.reset();
}

/** @param {File[]} files */
function open(files) {
  return replace(async () => {
    if (!files.some(isVideo)) return portraits(files);
    if (files.length > 1) throw new Error("A video is opened alone. Choose one video, or only photos.");
    const [key] = await activity.upload(files);
    return [await activity.run("Finding faces", "video/open", { key })];
  });
}

/** @param {File[]} files */
function add(files) {
  if (!doc.state.fit || files.some(isVideo)) return open(files);
  return doc.change(async (state) =>
    fitted({ ...state, photos: [...state.photos, ...(await portraits(files))], view: state.photos.length }),
  );
}

/** @param {Portrait} photo */
function thumbnail(photo) {
  const indexIn = (/** @type {State} */ state) => state.photos.findIndex(({ key }) => key === photo.key);
  const picture = svg(
    "svg",
    { "aria-hidden": "true" },
    svg("image", { href: addressOf(photo), width: photo.size[0], height: photo.size[1] }),
  );
  const onclick = () => doc.amend((state) => ({ ...state, view: Math.max(0, indexIn(state)) }));
  const remove = () =>
    doc.change((state) => {
      const photos = state.photos.filter(({ key }) => key !== photo.key);
      return fitted({ ...state, photos, view: Math.max(0, photos.indexOf(state.photos[state.view])) });
    });
  const choose = html(
    "button",
    { class: "choose", title: photo.name, "aria-label": photo.name, onclick },
    picture,
  );
  const element = html("div", {}, choose, removeButton(`Remove ${photo.name}`, remove));
  const update = (/** @type {Portrait} */ { faces, face, size }) => {
    const [x0, y0, x1, y1] = faces.length ? grown(faces[face - 1], 0.25) : [0, 0, ...size];
    picture.setAttribute("viewBox", `${x0} ${y0} ${x1 - x0} ${y1 - y0}`);
    element.ariaCurrent = String(indexIn(doc.state) === doc.state.view);
  };
  return { element, update };
}

/** @param {State} state */
function hintOf(state) {
  if (!state.fit) return "";
  if (isOutdated(state))
    return "Points have moved. Press Fit again to follow them. A double click lets a point go.";
  const people = state.photos[state.view].faces.length;
  if (people > 1) return `${people} people are in this photo. Click another to fit them.`;
  return "If a point is off, drag it to its place and fit again. Drag the head to turn it, with Shift to pan.";
}

const thumbnails = new Rows($("face-photos"), ({ key }) => key, thumbnail);
const looks = new Choice($("face-show"), (show) => doc.amend((state) => ({ ...state, show })));
$("face-refit").onclick = () => doc.change(fitted);
$("face-add").onclick = () => chooseFiles({ multiple: true }, add);
acceptDrops($("face-photos"), add);
doc.listen(() => {
  const { state } = doc;
  const { photos, fit, take, lost } = state;
  thumbnails.show(photos);
  looks.show(state.show, (show) => show !== "photo" || !take);
  Object.assign($("face-refit"), {
    disabled: !photos.length,
    textContent: take ? "Track again" : "Fit again",
  });
  $("face-add").hidden = Boolean(take);
  $("face-hint").textContent = hintOf(state);
  activity.showNotes(
    $("face-notes"),
    lost.length
      ? [`The app was restarted, and keeps no photos. Open ${lost.join(", ")} again.`]
      : ((fit ?? take)?.notes ?? []),
  );
});

await shell.start({
  open,
  example: () => replace(async () => [await activity.run("Finding faces", "face/example")]),
  key({ key, target }) {
    const plays =
      key === " " && doc.state.take !== null && !(/** @type {Element} */ (target).matches("button, summary"));
    if (plays) timeline.toggle();
    return plays;
  },
  offered({ photos, view, fit, take, show }) {
    if (take) return { title: `The performance in ${photos[0].name}`, offers: TAKE_OFFERS };
    if (!fit) return { title: "", offers: [] };
    if (show === "photo")
      return { title: `${photos[view].name}, with the changed face`, offers: PICTURE_OFFERS };
    return { title: `The head from ${photos[view].name}, as it is shown`, offers: HEAD_OFFERS };
  },
  request(state, format) {
    const stem = stemOf(state.photos[state.view].name);
    if (state.take) return ["video/export", { key: state.take.key, name: `${stem}.${format}` }];
    const isPicture = PICTURE_OFFERS.some((offer) => offer.format === format);
    return [
      isPicture ? "face/export-picture" : "face/export",
      { ...editOf(state), name: `${stem}${isPicture ? "-changed" : ""}.${format}` },
    ];
  },
});
