// Words and numbers as the page shows them.

/**
 * A library message in pieces. It names an argument in backticks; where the page has a control for that
 * argument, the piece has the control's label and the `option`.
 * @param {string} message @param {(option: string) => string | undefined} labelOf
 * @returns {{ text: string, option?: string }[]}
 */
export function worded(message, labelOf) {
  const startsWithFile = /^[^:]*\.\w+: /.test(message);
  const sentence = startsWithFile ? message : capitalized(message);
  return sentence
    .split(/`([^`]+)`/)
    .map((text, index) => {
      if (index % 2 === 0) return { text };
      const [option, value] = text.split("=");
      const label = labelOf(option);
      if (!label) return { text: `“${text}”` };
      const setting = { True: "on", False: "off" }[value] ?? value;
      return { text: setting === undefined ? label : `${label} ${setting}`, option };
    })
    .filter(({ text }) => text);
}

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** "eyeBlinkLeft" or "nose_tip" in words. @param {string} name */
export const inWords = (name) =>
  capitalized(
    name
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .replaceAll("_", " ")
      .toLowerCase(),
  );

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** @param {number} value */
export const shownNumber = (value) => String(Number(value.toPrecision(6)));

/** @param {string} name of a file */
export const stemOf = (name) => name.replace(/\.[^.]*$/, "");

/** @param {string} name of a file */
export const formatOf = (name) => name.slice(stemOf(name).length + 1).toLowerCase();

/** A typed whole number, or null for an empty field. @param {string} text */
export function wholeNumber(text) {
  if (!text.trim()) return null;
  if (!/^(\d+|\d{1,3}([ ,]\d{3})+)$/.test(text.trim())) throw new Error(`“${text}” is not a whole number.`);
  return Number(text.replace(/\D/g, ""));
}

/** A typed number, with a point or a comma. @param {string} text */
export function decimalNumber(text) {
  const value = Number(text.replace(",", "."));
  if (!text.trim() || !Number.isFinite(value)) throw new Error(`“${text}” is not a number.`);
  return value;
}
