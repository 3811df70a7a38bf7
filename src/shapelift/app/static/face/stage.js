// What the face workspace draws: the photo or frame, and beside it the head or the changed photo.

import { newestOnly, post } from "../shared/api.js";
import { $ } from "../shared/dom.js";
import { Viewer } from "../viewer/viewer.js";
import { Comparison } from "./comparison.js";
import { USUAL_LIGHT } from "./sliders.js";
import { editOf } from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("../viewer/viewer.js").Surface} Surface */

/** @param {{ key: string }} photo */
export const addressOf = ({ key }) => `/api/face/${key}/picture`;

export class Stage {
  viewer = new Viewer($("face-canvas"), $("face-view-tools"), { yaw: 0, pitch: 0, zoom: 1.25 });
  /** @type {{ look: string, request: string, surface: Surface } | null} */
  #head = null;
  #compared = "";
  #frameAddress = "";
  /** @type {Record<string, number>} */
  #frameControls = {};

  /**
   * @param {import("../shared/document.js").Doc<State>} doc
   * @param {import("./photo.js").PhotoPane} photo
   * @param {import("./sliders.js").Sliders} sliders
   */
  constructor(doc, photo, sliders) {
    this.doc = doc;
    this.photo = photo;
    this.sliders = sliders;
    this.comparison = new Comparison($("face-after"), photo);
    this.viewer.look.rounded = true;
    doc.listen(() => {
      this.#showAtOnce();
      return this.draw();
    });
  }

  /**
   * A fit on its way, with the photo that it is of. The next state, whichever it is, takes its place.
   * @param {import("./state.js").Portrait} portrait
   * @param {Surface} [surface]
   */
  showInterim(portrait, surface) {
    this.photo.show({ ...portrait, address: addressOf(portrait), points: {} });
    this.#showPane(false);
    if (surface) this.viewer.show(surface, { vertexColors: surface.vertexColors });
    else this.viewer.clear();
  }

  /** @param {boolean} isPhoto */
  #showPane(isPhoto) {
    $("face-after").toggleAttribute("hidden", !isPhoto);
    $("face-canvas").hidden = $("face-view-tools").hidden = isPhoto;
  }

  /** What needs no request. */
  #showAtOnce() {
    const { photos, view, fit, take } = this.doc.state;
    this.sliders.show(take ? this.#frameControls : (fit?.views[view].controls ?? {}));
    if (!take)
      this.photo.show(
        photos.length
          ? { ...photos[view], address: addressOf(photos[view]), points: fit?.views[view].points ?? {} }
          : null,
      );
  }

  /**
   * The head, and a video's frame. Faces and texture are asked for only when they change.
   * @param {string} path
   * @param {object} body
   * @param {unknown} looks all that they depend on
   */
  async #fetchHead(path, body, looks) {
    const [look, request] = [JSON.stringify(looks), JSON.stringify(body)];
    if (this.#head?.request !== request) {
      const kept = this.#head?.look === look ? this.#head.surface : null;
      this.#head = { look, request, surface: { ...kept, ...(await post(path, { ...body, whole: !kept })) } };
    }
    return this.#head.surface;
  }

  draw = newestOnly(async () => {
    const { state } = this.doc;
    const { fit, take, frame, photos, view, sliders, show } = state;
    if (fit && show === "photo") {
      const request = JSON.stringify(editOf(state));
      if (request !== this.#compared)
        this.comparison.show(addressOf(photos[view]), await post("face/onto", editOf(state)));
      this.#compared = request;
      return this.#showPane(true);
    }
    this.#showPane(false);
    if (!fit && !take) return this.viewer.clear();
    const { scene, ...edit } = editOf(state);
    /** @type {Surface & { picture?: Blob, controls?: Record<string, number> }} */
    const surface = take
      ? await this.#fetchHead("video/frame", { key: take.key, frame }, take.key)
      : await this.#fetchHead("face/surface", edit, [edit.key, sliders.attributes, sliders.shape]);
    if (this.doc.state.fit !== fit || this.doc.state.take !== take) return;
    const { azimuth, elevation } = { ...USUAL_LIGHT, ...scene };
    this.viewer.look.light = [azimuth, elevation].map((degrees) => (degrees * Math.PI) / 180);
    await this.viewer.show(
      surface,
      show === "clay" ? {} : { textured: true, vertexColors: surface.vertexColors },
    );
    if (surface.picture) this.#showFrame(photos[0], frame, surface.picture, surface.controls ?? {});
  });

  /**
   * @param {import("./state.js").Portrait} first
   * @param {number} frame
   * @param {Blob} picture
   * @param {Record<string, number>} controls
   */
  #showFrame(first, frame, picture, controls) {
    URL.revokeObjectURL(this.#frameAddress);
    [this.#frameAddress, this.#frameControls] = [URL.createObjectURL(picture), controls];
    this.photo.show({ ...first, faces: frame ? [] : first.faces, address: this.#frameAddress, points: {} });
    this.sliders.show(controls);
  }
}
