// The side panel's lists: what can be added to the selection, the dimensions and the constraints.

import { post } from "../api.js";
import { $, html, showLines } from "../dom.js";
import { allPoints, kindOf, ownerOf } from "./geometry.js";

const MOST_ROWS = 200;

const isDimension = (constraint) => "value" in constraint;
const labelOf = (constraint) => constraint.name ?? constraint.id ?? `${constraint.type} ${constraint.refs.join(", ")}`;
export const shownValue = (dimension) => String(Number(dimension.value.toPrecision(6)));

export const setDimension = (editor, constraint, value) =>
  editor.change(() => post("sketch/set", { sketch: editor.sketch, constraint, value }));

/** The selection in the order of one of `signatures`, or null if it fits none. */
function arranged(sketch, selection, signatures) {
  for (const signature of signatures.filter(({ length }) => length === selection.length)) {
    const left = [...selection];
    const refs = signature.map((kind) => {
      const index = left.findIndex((ref) => kindOf(sketch, ref) === kind);
      return index < 0 ? null : left.splice(index, 1)[0];
    });
    if (!refs.includes(null)) return refs;
  }
  return null;
}

function showAdditions(editor, signatures) {
  const { sketch, selection } = editor;
  const button = (label, request) => {
    const onclick = () => {
      editor.edit(request());
      editor.select([]);
      editor.canvas.element.focus();
    };
    return html("button", { onclick }, label);
  };
  const buttons = Object.entries(signatures).flatMap(([type, options]) => {
    const refs = arranged(sketch, selection, options);
    return refs ? [button(type.replace("_", " "), () => ({ relation: [type, refs] }))] : [];
  });
  const toggled = (primitive) => (selection.includes(primitive.id) ? { ...primitive, construction: !primitive.construction } : primitive);
  $("sketch-additions").replaceChildren(
    ...(selection.length
      ? [
          ...buttons,
          button("construction", () => ({ sketch: { ...sketch, primitives: sketch.primitives.map(toggled) } })),
          button("delete", () => ({ remove: selection.map(ownerOf) })),
        ]
      : [html("p", { class: "hint" }, "Select up to three points or curves to constrain them.")]),
  );
  const refs = new Set([...sketch.primitives.map(({ id }) => id), ...allPoints(sketch).map(([ref]) => ref)]);
  const options = [...refs].slice(0, 10 * MOST_ROWS).map((ref) => html("option", { value: ref }, ref));
  $("sketch-select").replaceChildren(html("option", { value: "" }, selection.join(", ") || "nothing"), ...options);
}

export function showPanel(editor, signatures) {
  const { sketch, summary, notes, conflicting, redundant } = editor.state;
  const focused = document.activeElement.id;
  showAdditions(editor, signatures);
  showLines($("sketch-notes"), notes);
  $("sketch-freedom").textContent = sketch.primitives.length ? `${summary} (${sketch.units ?? "no units"})` : "";
  $("sketch-empty").hidden = sketch.primitives.length > 0;

  const owners = editor.selection.map(ownerOf);
  const stateOf = (index) => (conflicting.includes(index) ? "conflicting" : redundant.includes(index) ? "redundant" : "");
  const rows = sketch.constraints
    .map((constraint, index) => ({ constraint, index, state: stateOf(index) }))
    .filter(({ constraint }) => !owners.length || constraint.refs.some((ref) => owners.includes(ownerOf(ref))))
    .sort((a, b) => b.state.length - a.state.length);

  const field = ({ constraint, index }) => {
    const onchange = (event) => setDimension(editor, index, event.target.value);
    const attributes = { type: "text", id: `dimension-${index}`, value: shownValue(constraint), disabled: constraint.driving === false };
    return html("label", { class: "field" }, html("span", {}, labelOf(constraint)), html("input", { ...attributes, onchange }));
  };
  const entry = ({ constraint, index, state }) => {
    const text = `${constraint.type} ${constraint.refs.join(", ")}${state ? ` (${state})` : ""}`;
    const remove = { id: `constraint-${index}`, "aria-label": `Delete ${text}`, onclick: () => editor.edit({ remove: [index] }) };
    return html("li", { class: state }, text, html("button", remove, "×"));
  };
  $("sketch-dimensions").replaceChildren(...rows.filter((row) => isDimension(row.constraint)).slice(0, MOST_ROWS).map(field));
  $("sketch-constraints").replaceChildren(...rows.slice(0, MOST_ROWS).map(entry));
  if (focused) $(focused)?.focus();
}
