// Changing a value where it stands on the canvas: a dimension's label, or a size written in the photo.

import { Field } from "../shared/controls.js";
import { $, within } from "../shared/dom.js";
import { clamp, pixelOf } from "../shared/plane.js";
import { typedValue } from "./panel.js";

const ROOM = 145; // pixels that the box and its message need beside their middle

/** @param {import("./editor.js").Editor} editor @param {import("./photo.js").TracedPhoto} photo */
export function editLabelsInPlace(editor, photo) {
  const [box, { canvas, doc }] = [$("sketch-editor"), editor];
  const input = /** @type {HTMLInputElement} */ (within(box, "input"));
  /** @type {(text: string) => Promise<unknown>} */
  let apply;
  const field = new Field(input, doc.activity, (text) => apply(text));
  field.done = () => {
    const hadFocus = document.activeElement === input;
    box.hidden = true;
    if (hadFocus) canvas.element.focus();
  };

  let part = editor.part;
  doc.listen(() => {
    if (part !== editor.part && input.ariaInvalid) field.revert(); // it was meant for another sketch
    part = editor.part;
  });

  /** @param {MouseEvent} event @param {string} value @param {typeof apply} applyText */
  function open(event, value, applyText) {
    const [x, y] = pixelOf(canvas.element, event);
    field.show(value);
    field.revert();
    apply = applyText;
    Object.assign(box.style, { left: `${clamp(x, ROOM, canvas.size[0] - ROOM)}px`, top: `${y}px` });
    box.hidden = false;
    input.focus();
    input.select();
  }

  /** @param {Event} event @param {string} attribute */
  const under = (event, attribute) =>
    /** @type {Element} */ (event.target).closest(`[${attribute}]`)?.getAttribute(attribute);
  /** @param {Event} event */
  const parameterAt = (event) =>
    editor.part.parameters.find(({ name }) => name === under(event, "data-parameter"));

  // On the press, since a label may be drawn anew before the release.
  canvas.element.addEventListener("pointerdown", async (event) => {
    const [parameter, size] = [parameterAt(event), doc.state.photo?.sizes[Number(under(event, "data-size"))]];
    if (event.button || !(parameter || size)) return;
    event.preventDefault();
    input.blur();
    await doc.settled().catch(() => {});
    if (parameter) open(event, typedValue(parameter), (text) => editor.setParameter(parameter.name, text));
    else if (size) open(event, size.text, (text) => photo.correctSize(size.box, text));
  });
  canvas.element.addEventListener("pointerover", (event) => editor.light(parameterAt(event)?.drives ?? []));
}
