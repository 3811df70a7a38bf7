// The sliders, in groups: the expression's controls, the shape, and the light.

import { Slider } from "../shared/controls.js";
import { html } from "../shared/dom.js";
import { inWords } from "../shared/wording.js";
import { withValue } from "./state.js";

/** @typedef {import("./state.js").State} State */
/**
 * @typedef {import("../shared/controls.js").Range & { group: import("./state.js").Group, name: string, usual:
 *   number }} Definition
 */

const SHAPE_COMPONENTS = 5;
const PREFIX = /^(eye|brow|jaw|mouth|tongue)/; // of a control's name, which its group's title says already
/** The light of the 3D view, in degrees. In the photo, the light is the photo's until it is moved. */
export const USUAL_LIGHT = { azimuth: -17, elevation: 23 };

/**
 * @param {{ groups: Record<string, string[]>, attributes: Record<string, [number, number]> }} vocabulary
 * @returns {[string, Definition[]][]}
 */
function definitions({ groups, attributes }) {
  /**
   * @param {Definition["group"]} group
   * @param {string} name
   * @param {string} label
   * @param {number} reach
   * @param {Partial<Definition>} [more]
   * @returns {Definition}
   */
  const slider = (group, name, label, reach, more) => ({
    group,
    name,
    label,
    min: -reach,
    max: reach,
    usual: 0,
    step: reach > 9 ? 1 : 0.01,
    ...more,
  });
  const shape = [
    ...Object.entries(attributes).map(([name, [min, max]]) =>
      slider("attributes", name, inWords(name), max, { min }),
    ),
    slider("shape", "caricature", "Caricature", 4, { min: 0, usual: 1 }),
    ...Array.from({ length: SHAPE_COMPONENTS }, (_, k) => slider("shape", `${k}`, `Shape ${k + 1}`, 3)),
  ];
  const scene = [
    slider("scene", "azimuth", "Light across", 90, { usual: USUAL_LIGHT.azimuth }),
    slider("scene", "elevation", "Light height", 90, { usual: USUAL_LIGHT.elevation }),
    slider("scene", "yaw", "Turn the head", 15),
    slider("scene", "pitch", "Nod", 15),
  ];
  const expression = Object.entries(groups).map(
    ([title, names]) =>
      /** @type {[string, Definition[]]} */ ([
        title,
        names.map((name) =>
          slider("controls", name, inWords(name), 1, { min: 0, short: inWords(name.replace(PREFIX, "")) }),
        ),
      ]),
  );
  return [["Shape and age", shape], ...expression, ["Light and pose", scene]];
}

export class Sliders {
  /**
   * @param {HTMLElement} parent
   * @param {import("../shared/document.js").Doc<State>} doc
   * @param {Parameters<typeof definitions>[0]} vocabulary
   */
  constructor(parent, doc, vocabulary) {
    this.doc = doc;
    /** @param {(state: State) => Partial<State["sliders"]>} changed @param {object} [gesture] */
    const change = (changed, gesture) =>
      doc.change((state) => ({ ...state, sliders: { ...state.sliders, ...changed(state) } }), gesture);
    const controls = Object.values(vocabulary.groups).flat();
    const neutral = html(
      "button",
      { onclick: () => change(() => ({ controls: Object.fromEntries(controls.map((name) => [name, 0])) })) },
      "Neutral face",
    );
    this.resetAll = html("button", { onclick: () => change(() => doc.kind.blank.sliders) }, "Reset all");
    this.buttons = html("div", { class: "row presets" }, neutral, this.resetAll);
    this.groups = definitions(vocabulary).map(([title, members], index) => {
      const sliders = members.map((member) => {
        const { group, name } = member;
        const set = (/** @type {number | undefined} */ value, /** @type {object | undefined} */ gesture) =>
          change((state) => ({ [group]: withValue(state.sliders[group], name, value) }), gesture);
        return { ...member, slider: new Slider(member, doc.activity, set) };
      });
      const [about, box] = [
        html("small"),
        html("fieldset", {}, ...sliders.map(({ slider }) => slider.element)),
      ];
      return {
        sliders,
        about,
        box,
        element: html("details", { open: index === 0 }, html("summary", {}, title, about), box),
      };
    });
    parent.append(this.buttons, ...this.groups.map(({ element }) => element));
  }

  /** @param {Record<string, number>} fitted the controls of the photo or frame on screen */
  show(fitted) {
    const { sliders: moved, fit, take, view, show } = this.doc.state;
    /** @type {Partial<State["sliders"]>} */
    const found = { controls: fitted, scene: show === "photo" ? fit?.views[view].light : undefined };
    for (const { sliders, about, box, element } of this.groups) {
      for (const { group, name, usual, slider } of sliders) {
        slider.show(moved[group][name] ?? found[group]?.[name] ?? usual, name in moved[group]);
        slider.element.hidden = group === "scene" && show !== "photo" && !(name in USUAL_LIGHT);
      }
      const count = sliders.filter(({ group, name }) => name in moved[group]).length;
      about.textContent = count ? `${count} changed` : "";
      box.disabled = !fit;
      element.hidden = Boolean(take) && sliders[0].group !== "controls";
    }
    this.buttons.hidden = !fit;
    this.resetAll.disabled = Object.values(moved).every((group) => !Object.keys(group).length);
  }
}
