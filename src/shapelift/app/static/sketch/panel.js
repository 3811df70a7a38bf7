// The side panel: parameters, scale and constraints.

import { post } from "../shared/api.js";
import { Field } from "../shared/controls.js";
import { $, $input, html, Rows, removeButton } from "../shared/dom.js";
import { inWords, shownNumber } from "../shared/wording.js";
import { allPoints, ownerOf } from "./geometry.js";
import { followedBy } from "./homography.js";
import { shownPart, withSolved } from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Parameter} Parameter */
/**
 * @typedef {object} Entry
 * @property {import("./geometry.js").Constraint} constraint
 * @property {string} text
 * @property {string} state
 * @property {string} key
 */

const PAGE = 100; // rows that a list grows by as it is scrolled
const FEW_PARAMETERS = 12;
const SCALE_REMARK = /`(width|units)`/;

/** What a parameter's field holds. @param {Parameter} parameter */
export const typedValue = ({ formula, value }) => formula ?? shownNumber(value);

export class Panel {
  #mostConstraints = PAGE;
  #showsAllParameters = false;
  #more = html("div");

  /** @param {import("./editor.js").Editor} editor @param {string[]} units the real ones */
  constructor(editor, units) {
    this.editor = editor;
    this.units = units;
    const { doc } = editor;
    /** @type {Rows<Parameter>} */
    this.parameters = new Rows(
      $("sketch-parameters"),
      ({ name }) => name,
      ({ name }) => this.#parameterRow(name),
    );
    /** @type {Rows<Entry>} */
    this.constraints = new Rows(
      $("sketch-constraints"),
      ({ key }) => key,
      (entry) => this.#constraintRow(entry),
    );
    this.width = new Field($input("sketch-width"), doc.activity, (width) =>
      doc.attempt((state) => this.#rescaled(state, { width })),
    );
    $("sketch-units").append(
      html("option", { value: "", hidden: true }),
      ...units.map((unit) => html("option", {}, unit)),
    );
    $("sketch-units").onchange = () => {
      const units = $input("sketch-units").value;
      doc.change((state) => this.#rescaled(state, { units }));
    };
    $("sketch-parts").onchange = () => {
      const current = Number($input("sketch-parts").value);
      editor.select([]);
      doc.amend((state) => ({ ...state, current }));
    };
    $("sketch-select").onfocus = $("sketch-select").onpointerenter = () => this.#offerNames();
    $("sketch-select").onchange = () =>
      editor.select([...new Set([...editor.selection, $input("sketch-select").value])]);
    $("sketch-filter").oninput = () => this.#showConstraints();
    $("sketch-constraints").after(this.#more);
    new IntersectionObserver((entries, observer) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      this.#mostConstraints *= 2;
      this.#showConstraints();
      // Only changes are reported, and a quick scroll keeps the end in view.
      observer.disconnect();
      observer.observe(this.#more);
    }).observe(this.#more);
    editor.onChange.push(() => this.#show());
  }

  /** @param {State} state @param {{ width?: string, units?: string }} request @returns {Promise<State>} */
  async #rescaled(state, request) {
    const part = shownPart(state);
    const { solved, factor, width } = await post("sketch/scale", { sketch: part.sketch, ...request });
    const remarks = part.remarks.filter((remark) => !SCALE_REMARK.test(remark));
    const next = withSolved(state, { ...solved, remarks });
    if (!state.photo) return next;
    // A new trace of the same view keeps the scale, so this is no edit that it would lose.
    const scaled = (/** @type {number[]} */ map) => followedBy(map, [factor, factor]);
    const placements = state.photo.placements.map(({ box, toSketch }) => ({
      box,
      toSketch: scaled(toSketch),
    }));
    const photo = {
      ...state.photo,
      toSketch: scaled(state.photo.toSketch),
      placements,
      choices: { ...state.photo.choices, width },
    };
    return { ...next, photo, parts: [{ ...shownPart(next), isEdited: part.isEdited }] };
  }

  /** Attributes that light primitives up while a row is pointed at or focused. @param {() => string[]} ids */
  #lighting(ids) {
    const [on, off] = [() => this.editor.light(ids()), () => this.editor.light([])];
    return { onpointerenter: on, onfocusin: on, onpointerleave: off, onfocusout: off };
  }

  /** @param {string} name */
  #parameterRow(name) {
    const [input, result] = [html("input", { type: "text", "aria-label": name }), html("small")];
    const field = new Field(input, this.editor.doc.activity, (text) => this.editor.setParameter(name, text));
    const drives = () => this.editor.part.parameters.find((each) => each.name === name)?.drives ?? [];
    const element = html(
      "label",
      { class: "field", ...this.#lighting(drives) },
      html("span", { title: name }, name, result),
      input,
    );
    /** @param {Parameter} parameter */
    const update = (parameter) => {
      const degrees = parameter.kind === "angle" ? "°" : "";
      const isGuess = this.editor.part.estimated.includes(name);
      result.textContent = parameter.formula
        ? `= ${shownNumber(parameter.value)}${degrees}`
        : `${degrees}${isGuess ? " estimated" : ""}`;
      element.classList.toggle("derived", Boolean(parameter.formula));
      input.title = parameter.formula ?? "";
      field.show(typedValue(parameter));
    };
    return { element, update };
  }

  /** @param {Entry} entry */
  #constraintRow({ constraint, text, state }) {
    const remove = removeButton(`Delete ${text}`, () => this.editor.removeConstraint(constraint));
    const label = html(
      "span",
      { title: text },
      inWords(constraint.type),
      " ",
      html("small", {}, constraint.name ?? constraint.refs.join(", ")),
    );
    return {
      element: html(
        "li",
        { class: state, ...this.#lighting(() => constraint.refs.map(ownerOf)) },
        label,
        state,
        remove,
      ),
    };
  }

  /** Filled when it is about to be used, since a real part has thousands of names. */
  #offerNames() {
    const { primitives } = this.editor;
    if (/** @type {HTMLSelectElement} */ ($("sketch-select")).length > 1) return;
    const refs = new Set([...primitives.map(({ id }) => id), ...allPoints(primitives).map(([ref]) => ref)]);
    for (const ref of refs) $("sketch-select").append(html("option", {}, ref));
  }

  #show() {
    const { doc, part, selection } = this.editor;
    const { parts, current } = doc.state;
    const isEmpty = !part.sketch.primitives.length;
    for (const id of ["constrain", "tidy", "complete", "width"]) $input(`sketch-${id}`).disabled = isEmpty;
    doc.activity.showNotes($("sketch-notes"), [...new Set([...part.notes, ...part.remarks])]);
    $("sketch-freedom").textContent = isEmpty ? "" : part.summary;
    $("sketch-parts").replaceChildren(
      ...parts.map(({ sketch }, value) =>
        html("option", { value, selected: value === current }, sketch.name ?? `${value + 1}`),
      ),
    );
    $("sketch-parts").parentElement?.toggleAttribute("hidden", parts.length < 2);
    $("sketch-select").replaceChildren(html("option", { hidden: true }, selection.join(", ") || "nothing"));
    if (document.activeElement === $("sketch-select")) this.#offerNames();
    if (part.conflicting.length) $("sketch-constraint-group").setAttribute("open", "");
    this.#showScale();
    this.#showParameters();
    this.#showConstraints();
  }

  #showScale() {
    const { sketch, bounds } = this.editor.part;
    const [units, isEmpty] = [sketch.units ?? "", !sketch.primitives.length];
    const isReal = this.units.includes(units);
    const [width, height] = [bounds[2] - bounds[0], bounds[3] - bounds[1]].map((side) =>
      Number(side.toPrecision(4)),
    );
    $("sketch-extent").textContent = isEmpty ? "" : `${width} × ${height} ${units || "(no units)"}`;
    this.width.show(isReal && !isEmpty ? shownNumber(bounds[2] - bounds[0]) : "");
    $("sketch-units").children[0].textContent = units === "px" ? "pixels" : "not stated";
    $input("sketch-units").value = isReal ? units : "";
    $("sketch-scale").classList.toggle("needed", !isReal);
    if (!isReal) $("sketch-scale").setAttribute("open", "");
  }

  #showParameters() {
    const { part, selection } = this.editor;
    const owners = selection.map(ownerOf);
    const rows = part.parameters.filter(
      ({ drives }) => !owners.length || drives.some((id) => owners.includes(id)),
    );
    const isCut = !this.#showsAllParameters && rows.length > FEW_PARAMETERS;
    this.parameters.show(isCut ? rows.slice(0, FEW_PARAMETERS) : rows);
    $("sketch-parameter-count").textContent = owners.length
      ? `${rows.length} of the selection`
      : `${rows.length || ""}`;
    const toggle = () => {
      this.#showsAllParameters = isCut;
      this.#showParameters();
    };
    const more = html(
      "button",
      { class: "link", onclick: toggle },
      isCut ? `Show all ${rows.length}` : "Show fewer",
    );
    const hint = part.parameters.length
      ? "Type a size or a formula: 2in, +5, height / 2."
      : "None yet. Constrain finds them.";
    $("sketch-parameter-hint").replaceChildren(rows.length > FEW_PARAMETERS ? more : hint);
  }

  #showConstraints() {
    const { sketch, conflicting, redundant } = this.editor.part;
    const owners = this.editor.selection.map(ownerOf);
    const filter = $input("sketch-filter").value.trim().toLowerCase();
    const states = new Map([
      ...redundant.map((index) => /** @type {const} */ ([index, "redundant"])),
      ...conflicting.map((index) => /** @type {const} */ ([index, "conflicting"])),
    ]);
    const seen = new Map();
    const entries = sketch.constraints
      .map((constraint, index) => {
        const [text, state] = [
          [constraint.type, constraint.refs.join(", "), constraint.name ?? ""].join(" ").trim(),
          states.get(index) ?? "",
        ];
        seen.set(text, (seen.get(text) ?? 0) + 1);
        return { constraint, text, state, key: `${text} ${state} ${seen.get(text)}` };
      })
      .filter(
        ({ constraint }) => !owners.length || constraint.refs.some((ref) => owners.includes(ownerOf(ref))),
      )
      .filter(({ key }) => key.toLowerCase().includes(filter))
      .sort((a, b) => b.state.length - a.state.length);
    this.constraints.show(entries.slice(0, this.#mostConstraints));
    this.#more.hidden = entries.length <= this.#mostConstraints;
    $("sketch-constraint-count").textContent = owners.length
      ? `${entries.length} of the selection`
      : `${entries.length || ""}`;
  }
}
