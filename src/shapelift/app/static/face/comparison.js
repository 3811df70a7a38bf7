// Before and after: the changed face in its photo, beside the photo itself, with a line to wipe between them.

import { svg } from "../shared/dom.js";
import { ARROWS, clamp, pixelOf } from "../shared/plane.js";

const KEY_STEP = 0.05;

/** Give an SVG image a picture, and free the one that it had. @param {Element} image @param {Blob} picture */
function setPicture(image, picture) {
  const old = image.getAttribute("href");
  image.setAttribute("href", URL.createObjectURL(picture));
  if (old?.startsWith("blob:")) URL.revokeObjectURL(old);
}

export class Comparison {
  /** Where the line is, as a share of the width. The photo shows to its left. */
  #share = 0.16;
  #after = svg("image", { preserveAspectRatio: "none" });
  #before = svg("image", { preserveAspectRatio: "none" });
  #window = svg("svg", { height: "100%" }, this.#before);
  #line = svg(
    "g",
    { class: "wipe", role: "slider", tabindex: 0, "aria-label": "Line between before and after" },
    svg("path", { d: "M0,-4000V4000" }),
    svg("circle", { r: 11 }),
    svg("text", { x: -16, y: 4, "text-anchor": "end" }, "before"),
    svg("text", { x: 16, y: 4 }, "after"),
  );

  /**
   * @param {HTMLElement} element
   * @param {import("./photo.js").PhotoPane} photo whose view this one follows
   */
  constructor(element, photo) {
    this.photo = photo;
    element.append(this.#after, this.#window, this.#line);
    photo.onDraw.push(() => this.#draw());
    photo.movesWith(element);
    const line = this.#line;
    line.addEventListener("pointerdown", (event) => line.setPointerCapture(event.pointerId));
    line.addEventListener(
      "pointermove",
      (event) =>
        line.hasPointerCapture(event.pointerId) && this.#wipe(pixelOf(element, event)[0] / photo.size[0]),
    );
    line.addEventListener("keydown", ({ key }) =>
      this.#wipe(this.#share + KEY_STEP * (ARROWS[key]?.[0] ?? 0)),
    );
  }

  /** @param {number} share */
  #wipe(share) {
    this.#share = clamp(share, 0.02, 0.98);
    this.#draw();
  }

  /** @param {string} before the photo's address @param {Blob} after */
  show(before, after) {
    if (this.#before.getAttribute("href") !== before) this.#before.setAttribute("href", before);
    setPicture(this.#after, after);
    this.#draw();
  }

  #draw() {
    const { placement, size } = this.photo;
    for (const image of [this.#before, this.#after])
      for (const [name, value] of Object.entries(placement)) image.setAttribute(name, `${value}`);
    this.#window.setAttribute("width", `${this.#share * size[0]}`);
    this.#line.setAttribute("transform", `translate(${this.#share * size[0]} ${0.85 * size[1]})`);
    this.#line.ariaValueNow = `${Math.round(100 * this.#share)}`;
  }
}
