// Building elements. Children that are strings become text nodes, so names from files stay text.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.filter((child) => child != null));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function showLines(list, lines) {
  list.replaceChildren(...lines.map((line) => html("li", {}, line)));
}

export function slider(label, { min, max, value }, change) {
  const oninput = (event) => change(event.target.valueAsNumber);
  const input = html("input", { type: "range", min, max, step: (max - min) / 100, value, oninput });
  return html("label", { class: "field" }, html("span", {}, label), input);
}

export function formatButtons(container, formats, save) {
  const button = (format) => html("button", { onclick: () => save(format) }, format);
  container.replaceChildren(...formats.map(button));
}

/** Call `open(files)` for files dropped on `area` or chosen through `button`. */
export function acceptFiles(area, button, open, { multiple = false } = {}) {
  const input = html("input", { type: "file", multiple, hidden: true, id: `${button.id}-input` });
  input.addEventListener("change", () => {
    if (input.files.length) open([...input.files]);
    input.value = "";
  });
  button.after(input);
  button.addEventListener("click", () => input.click());
  area?.addEventListener("dragover", () => area.classList.add("dropping"));
  area?.addEventListener("dragleave", () => area.classList.remove("dropping"));
  area?.addEventListener("drop", (event) => {
    area.classList.remove("dropping");
    if (event.dataTransfer.files.length) open([...event.dataTransfer.files]);
  });
}
