// Building elements. Children that are strings become text nodes, so names from files stay text.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>}
 *   Attributes
 */
/** @typedef {Node | string | null | false} Child */

/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const $input = (id) => /** @type {HTMLInputElement} */ ($(id));
/** @param {Element} root @param {string} selector */
export const within = (root, selector) => /** @type {HTMLElement} */ (root.querySelector(selector));

/** @template {Element} E @param {E} node @param {Attributes} attributes @param {Child[]} children */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} name of a symbol in icons.svg */
export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `icons.svg#${name}` }));

/** @param {string} name @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export const iconButton = (name, label, onclick) =>
  html("button", { class: "quiet", "aria-label": label, title: label, onclick }, icon(name));

/**
 * A button that removes its row. The next row then slides under the pointer, so a second click is ignored.
 * @param {string} label @param {() => unknown} remove
 */
export const removeButton = (label, remove) =>
  iconButton("close", label, (event) => event.detail < 2 && remove());

/** @param {ArrayLike<number>} color red, green and blue from 0 to 1 */
export function swatch(color) {
  const element = html("span", { class: "swatch" });
  element.style.background = `rgb(${Array.from(color, (value) => Math.round(value * 255))})`;
  return element;
}

/** @template Item @typedef {{ element: Element, update?: (item: Item) => void }} Row */

/**
 * Rows that are kept by key from one state to the next, so that focus and half-typed text survive.
 * @template Item
 */
export class Rows {
  /** @type {Map<string, Row<Item>>} */
  #rows = new Map();

  /**
   * @param {Element} parent
   * @param {(item: Item) => string} keyOf
   * @param {(item: Item) => Row<Item>} create
   */
  constructor(parent, keyOf, create) {
    this.parent = parent;
    this.keyOf = keyOf;
    this.create = create;
  }

  /** @param {Item[]} items */
  show(items) {
    const old = this.#rows;
    this.#rows = new Map();
    for (const item of items) {
      const row = old.get(this.keyOf(item)) ?? this.create(item);
      row.update?.(item);
      this.#rows.set(this.keyOf(item), row);
    }
    for (const [key, row] of old) if (!this.#rows.has(key)) row.element.remove();
    let next = this.parent.firstElementChild;
    for (const { element } of this.#rows.values()) {
      if (element === next) next = element.nextElementSibling;
      else this.parent.insertBefore(element, next);
    }
  }
}

/** Ask for files. @param {{ multiple?: boolean }} options @param {(files: File[]) => unknown} take */
export function chooseFiles({ multiple = false }, take) {
  const input = html("input", { type: "file", multiple });
  input.onchange = () => input.files?.length && take([...input.files]);
  input.click();
}

/** @param {HTMLElement} area @param {(files: File[]) => unknown} take */
export function acceptDrops(area, take) {
  area.addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) area.classList.add("dropping");
  });
  area.addEventListener("dragleave", () => area.classList.remove("dropping"));
  area.addEventListener("drop", () => area.classList.remove("dropping"), { capture: true });
  area.addEventListener("drop", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    const dropped = [...(event.dataTransfer?.items ?? [])].map((item) => ({
      entry: item.webkitGetAsEntry(),
      file: item.getAsFile(),
    }));
    const found = await Promise.all(
      dropped.map(({ entry, file }) => (entry?.isDirectory ? filesIn(entry) : (file ?? []))),
    );
    if (found.flat().length) take(found.flat());
  });
}

/**
 * The files of a dropped folder, hidden ones apart.
 * @param {FileSystemEntry} entry
 * @returns {Promise<File[]>}
 */
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile)
    return [await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail))];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!batch.length) return files;
    for (const child of batch) files.push(...(await filesIn(child)));
  }
}
