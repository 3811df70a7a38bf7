// Scrubbing through a video, and playing it.

import { $, $input, icon } from "../shared/dom.js";

/** @typedef {import("./state.js").State} State */

/** The last frame that starts by `time`. @param {Float32Array} times @param {number} time */
const frameAt = (times, time) =>
  Math.max(
    0,
    times.findLastIndex((start) => start <= time),
  );

export class Timeline {
  #isPlaying = false;

  /**
   * @param {import("../shared/document.js").Doc<State>} doc
   * @param {() => Promise<unknown>} drawn resolves once the present state is on screen
   */
  constructor(doc, drawn) {
    this.doc = doc;
    this.drawn = drawn;
    $("face-frame").oninput = () => {
      this.#isPlaying = false;
      this.#go($input("face-frame").valueAsNumber);
    };
    $("face-play").onclick = () => this.toggle();
    doc.listen(() => this.#show());
  }

  /** @param {number} frame */
  #go(frame) {
    const take = this.doc.state.take;
    return this.doc.amend((state) => (state.take === take ? { ...state, frame } : state));
  }

  toggle() {
    this.#isPlaying = !this.#isPlaying;
    this.#show();
    if (this.#isPlaying) this.doc.activity.follow(this.#play());
  }

  /** In the video's own time, leaving out the frames that there is no time to draw. */
  async #play() {
    const { take, frame } = this.doc.state;
    if (!take) return;
    const last = take.times.length - 1;
    const start = performance.now() / 1000 - take.times[frame === last ? 0 : frame];
    try {
      while (this.#isPlaying && this.doc.state.take === take) {
        const next = frameAt(take.times, performance.now() / 1000 - start);
        if (next !== this.doc.state.frame) await this.#go(next).then(this.drawn);
        if (next === last) break;
        await new Promise(requestAnimationFrame);
      }
    } finally {
      this.#isPlaying = false;
      this.#show();
    }
  }

  #show() {
    const { take, frame } = this.doc.state;
    $("face-timeline").hidden = !take;
    $("face-hint").hidden = Boolean(take);
    if (!take) return;
    Object.assign($("face-frame"), { max: take.times.length - 1, value: frame });
    const [label, button] = [this.#isPlaying ? "Pause" : "Play", $("face-play")];
    if (button.ariaLabel !== label || !button.firstChild) button.replaceChildren(icon(label.toLowerCase()));
    button.ariaLabel = label;
    const place = `${take.times[frame].toFixed(2)} s, frame ${frame + 1} of ${take.times.length}`;
    $("face-time").textContent = take.lost[frame] ? `No face at ${place}` : place;
  }
}
