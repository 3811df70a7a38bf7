// Controls that show the document's values, and never one that it does not have without saying so.

import { Cancelled } from "./activity.js";
import { html, iconButton } from "./dom.js";
import { decimalNumber } from "./wording.js";

/**
 * A text box whose value is applied on Enter or on leaving it. What is refused stays, marked, until it is
 * mended.
 */
export class Field {
  #applied = "";
  #waiting = 0;
  /** @type {HTMLElement | null} */
  #refusal = null;

  /**
   * @param {HTMLInputElement} input @param {import("./activity.js").Activity} activity
   * @param {(text: string) => Promise<unknown>} apply
   */
  constructor(input, activity, apply) {
    this.input = input;
    this.activity = activity;
    this.apply = apply;
    /** Called when nothing typed is left to apply. */
    this.done = () => {};
    Object.assign(input, { autocomplete: "off", spellcheck: false });
    input.addEventListener("input", () => input.setAttribute("data-typing", ""));
    input.addEventListener("blur", () => document.hasFocus() && this.#commit());
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#commit();
      if (event.key !== "Escape") return;
      if (this.#refusal || this.#isTyping) event.preventDefault(); // or a menu round it would close
      this.revert();
    });
  }

  get #isTyping() {
    return this.input.hasAttribute("data-typing");
  }

  /** @param {string} text */
  #write(text) {
    if (this.input.value === text) return;
    this.input.value = text;
    if (document.activeElement === this.input) this.input.select();
  }

  #clearRefusal() {
    this.#refusal?.remove();
    this.#refusal = this.input.ariaInvalid = null;
  }

  /** @param {string} value the document's */
  show(value) {
    if (value !== this.#applied) this.#clearRefusal();
    this.#applied = value;
    if (!this.#isTyping && !this.#waiting && !this.#refusal) this.#write(value);
  }

  revert() {
    this.input.removeAttribute("data-typing");
    this.#clearRefusal();
    this.#write(this.#applied);
    this.done();
  }

  async #commit() {
    if (!this.#isTyping) return this.#waiting || this.#refusal ? undefined : this.done();
    const text = this.input.value.trim();
    if (text === this.#applied && !this.#waiting) return this.revert();
    this.input.removeAttribute("data-typing");
    this.#waiting++;
    try {
      await this.apply(text);
      this.#clearRefusal();
    } catch (error) {
      this.#clearRefusal();
      if (!(error instanceof Cancelled)) this.#refuse(/** @type {Error} */ (error).message);
    }
    this.#waiting--;
    if (!this.#waiting && !this.#refusal && !this.#isTyping) this.revert();
  }

  /** @param {string} message */
  #refuse(message) {
    const revert = html("button", { class: "link", onclick: () => this.revert() }, "Put it back");
    const words = this.activity.words(message);
    this.#refusal = html("p", { class: "refusal", role: "alert" }, "Not applied. ", ...words, " ", revert);
    this.input.ariaInvalid = "true";
    this.input.closest(".field")?.append(this.#refusal);
  }
}

/** @typedef {{ label: string, short?: string, min: number, max: number, step?: number }} Range */

/** A slider with its name, a value that can be typed, and a button that resets it. */
export class Slider {
  /** The moves of one drag share this, so that they are undone together. */
  #gesture = {};

  /**
   * @param {Range} range @param {import("./activity.js").Activity} activity
   * @param {(value: number | undefined, gesture?: object) => Promise<unknown>} set undefined resets
   */
  constructor({ label, short = label, min, max, step = 0.01 }, activity, set) {
    this.digits = step < 1 ? 2 : 0;
    this.range = html("input", { type: "range", min, max, step, "aria-label": label });
    this.range.oninput = () => set(this.range.valueAsNumber, this.#gesture);
    this.range.onchange = () => {
      this.#gesture = {};
    };
    const box = html("input", { type: "text", inputmode: "decimal", "aria-label": `${label}, value` });
    this.field = new Field(box, activity, async (text) => {
      const value = decimalNumber(text);
      if (value < min || value > max) throw new Error(`Give a value from ${min} to ${max}.`);
      return set(value);
    });
    this.reset = iconButton("reset", `Reset ${label.toLowerCase()}`, () => set(undefined));
    this.element = html(
      "div",
      { class: "field slider" },
      html("span", { title: label }, short),
      this.range,
      box,
      this.reset,
    );
  }

  /** @param {number} value @param {boolean} isChanged */
  show(value, isChanged) {
    this.range.valueAsNumber = value;
    this.field.show(value.toFixed(this.digits));
    this.reset.disabled = !isChanged;
    this.element.classList.toggle("changed", isChanged);
  }
}

/** Buttons of which one is pressed. Each has its `value` in the page. */
export class Choice {
  /** @param {HTMLElement} group @param {(value: any) => unknown} choose */
  constructor(group, choose) {
    this.buttons = [...group.querySelectorAll("button")].filter(({ value }) => value);
    for (const button of this.buttons) button.addEventListener("click", () => choose(button.value));
  }

  /** @param {string} value @param {(value: string) => boolean} isOffered */
  show(value, isOffered = () => true) {
    for (const button of this.buttons) {
      button.ariaPressed = String(button.value === value);
      button.hidden = !isOffered(button.value);
    }
  }
}
