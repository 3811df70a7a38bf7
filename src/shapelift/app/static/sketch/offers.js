// The bar over the canvas: what can be done with the selection, or the suggestions to look through.

import { $, html } from "../shared/dom.js";
import { inWords } from "../shared/wording.js";
import { drawable, kindOf, ownerOf } from "./geometry.js";
import { withSolved } from "./state.js";

/** @typedef {import("./editor.js").Editor} Editor */

/**
 * The selection in the order of one of `signatures`, if it fits any.
 * @param {string[]} selection
 * @param {string[]} kinds
 * @param {string[][]} signatures
 */
function arranged(selection, kinds, signatures) {
  const signature = signatures.find((each) => `${each.toSorted()}` === `${kinds.toSorted()}`);
  const left = selection.map((ref, index) => ({ ref, kind: kinds[index] }));
  return signature?.map(
    (kind) =>
      left.splice(
        left.findIndex((each) => each.kind === kind),
        1,
      )[0].ref,
  );
}

/** @param {(Node | string)[]} content */
function show(content) {
  $("sketch-offers").replaceChildren(...content);
  $("sketch-offers").hidden = !content.length;
}

/** @param {Editor} editor @param {Record<string, string[][]>} signatures */
export function offerForSelection(editor, signatures) {
  const { selection, primitives } = editor;
  if (!selection.length) return show([]);
  /** @param {string} label @param {Parameters<Editor["edit"]>[0]} request */
  const button = (label, request) => {
    const onclick = () => {
      editor.edit(request);
      editor.canvas.element.focus();
    };
    return html("button", { onclick }, label);
  };
  const kinds = selection.map((ref) => kindOf(primitives, ref));
  const relations = Object.entries(signatures).flatMap(([type, options]) => {
    const refs = arranged(selection, kinds, options);
    return refs ? [button(inWords(type), { relation: [type, refs] })] : [];
  });
  const owners = selection.map(ownerOf);
  show([
    html("span", {}, selection.join(", ")),
    ...relations,
    button("Construction", { toggle: owners }),
    button("Delete", { remove: owners }),
  ]);
}

/** @param {Editor} editor */
export async function suggest(editor) {
  const { doc } = editor;
  await doc.settled();
  const { sketch } = editor.part;
  /** @type {import("./state.js").Solved[]} */
  const endings = await doc.activity.run("Completing", "sketch/complete", { sketch });
  if (sketch !== editor.part.sketch) throw new Error("The sketch changed meanwhile. Try again.");
  if (!endings.length) throw new Error("No way to go on was found. Draw a little more.");
  const own = new Set(sketch.primitives.map(({ id }) => id));
  const shapes = endings.map((ending) => drawable(ending.sketch.primitives, ending.outlines));
  let chosen = 0;
  /** @param {number} index */
  const look = (index) => {
    chosen = index;
    editor.ghosts = shapes[index].filter(({ id }) => !own.has(id));
    editor.canvas.drawOverlay(editor.ghosts);
    for (const [number, button] of buttons.entries()) button.ariaPressed = String(number === index);
  };
  const buttons = endings.map((_, index) =>
    html("button", { "aria-label": `Suggestion ${index + 1}`, onclick: () => look(index) }, `${index + 1}`),
  );
  const accept = html(
    "button",
    { class: "primary", onclick: () => doc.change((state) => withSolved(state, endings[chosen])) },
    "Accept",
  );
  show([
    html("span", {}, "Suggestions"),
    ...buttons,
    accept,
    html("button", { onclick: () => editor.select([]) }, "Dismiss"),
  ]);
  editor.frame(shapes.flat());
  look(0);
}
