// A drawing's layers and colours, and which of them belong to the part. The rest become construction geometry.

import { $, html, Rows, svg } from "../shared/dom.js";
import { counted } from "../shared/wording.js";

/** @typedef {import("./geometry.js").Primitive} Primitive */

/** @param {Primitive} primitive */
const keyOf = ({ layer, color }) => JSON.stringify([layer, color]);

/** @param {import("./editor.js").Editor} editor */
export function showLayers(editor) {
  /** @param {Primitive} first of its layer and colour */
  function row(first) {
    const members = () => editor.primitives.filter((each) => keyOf(each) === keyOf(first));
    const [box, count] = [html("input", { type: "checkbox" }), html("small")];
    box.onchange = () =>
      editor.edit({
        toggle: members()
          .filter((each) => Boolean(each.construction) === box.checked)
          .map(({ id }) => id),
      });
    const color = svg(
      "svg",
      { class: "swatch" },
      svg("rect", { width: "100%", height: "100%", fill: first.color }),
    );
    const name = html("span", {}, first.layer ?? first.color ?? "No layer");
    const light = {
      onpointerenter: () => editor.light(members().map(({ id }) => id)),
      onpointerleave: () => editor.light([]),
    };
    const update = () => {
      const inPart = members().map((each) => !each.construction);
      Object.assign(box, { checked: inPart.every(Boolean), indeterminate: new Set(inPart).size > 1 });
      count.textContent = counted(inPart.length, "item");
    };
    return { element: html("label", light, box, color, name, count), update };
  }
  const rows = new Rows($("sketch-layers"), keyOf, row);
  editor.doc.listen(() => {
    const firsts = [...new Map(editor.primitives.map((each) => [keyOf(each), each])).values()];
    const isStyled = firsts.some(({ layer, color }) => layer || color);
    $("sketch-layer-group").hidden = !isStyled;
    $("sketch-layer-count").textContent = `${firsts.length}`;
    rows.show(isStyled ? firsts : []);
  });
}
