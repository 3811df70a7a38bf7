// The photo with the head's named points, which the user may drag to where they belong.

import { svg } from "../dom.js";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Draw `view` in `canvas`. Points that are moved go into `pins`, in the photo's pixels. */
export function showAlignment(canvas, view, pins) {
  const [xs, ys] = [0, 1].map((axis) => Object.values(view.points).map((point) => point[axis]));
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const side = 1.9 * Math.max(right - left, bottom - top);
  canvas.setAttribute("viewBox", `${(left + right - side) / 2} ${(top + bottom - side) / 2} ${side} ${side}`);

  function handle([name, fitted]) {
    const dot = svg("circle", { class: "landmark", r: side / 110, tabindex: 0 }, svg("title", {}, name.replaceAll("_", " ")));
    const place = () => {
      const [x, y] = pins[name] ?? fitted;
      dot.setAttribute("cx", x);
      dot.setAttribute("cy", y);
      dot.classList.toggle("moved", name in pins);
    };
    dot.addEventListener("pointerdown", (event) => dot.setPointerCapture(event.pointerId));
    dot.addEventListener("pointermove", (event) => {
      if (!dot.hasPointerCapture(event.pointerId)) return;
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
      pins[name] = [x, y];
      place();
    });
    dot.addEventListener("keydown", (event) => {
      if (event.key === "Delete") delete pins[name];
      else if (event.key in NUDGES) pins[name] = (pins[name] ?? fitted).map((at, k) => at + (NUDGES[event.key][k] * side) / 300);
      place();
    });
    place();
    return dot;
  }

  const photo = svg("image", { href: view.picture, width: view.size[0], height: view.size[1] });
  canvas.replaceChildren(photo, ...Object.entries(view.points).map(handle));
}
