// What every workspace has: a document, and the bar with its name, Open, undo, redo and Export.

import { Activity } from "./activity.js";
import { Doc } from "./document.js";
import { $, acceptDrops, chooseFiles, html, Rows, within } from "./dom.js";

/** @typedef {{ format: string, label?: string, about: string }} Offer */

/**
 * @template State
 * @typedef {object} Actions
 * @property {(files: File[]) => unknown} open
 * @property {(files: File[]) => unknown} [drop] if a drop does other than `open`
 * @property {() => unknown} example
 * @property {(state: State) => { title: string, offers: Offer[] }} offered what Export would give
 * @property {(state: State, format: string) => Promise<[string, object]> | [string, object]} request for a
 *   download
 * @property {(event: KeyboardEvent) => boolean} [key] handles a shortcut of the workspace's own
 */

/** @template State */
export class Shell {
  /** @param {import("./document.js").Kind<State>} kind */
  constructor(kind) {
    this.section = $(kind.workspace);
    this.section.prepend(/** @type {HTMLTemplateElement} */ ($("bar")).content.cloneNode(true));
    this.activity = new Activity(this.section, this.#part("stage"));
    this.doc = new Doc(kind, this.activity);
  }

  /** @param {string} name */
  #part(name) {
    return within(this.section, `.${name}`);
  }

  /** @param {string} name @returns {HTMLButtonElement[]} */
  #buttons(name) {
    return [...this.section.querySelectorAll(/** @type {"button"} */ (`button.${name}`))];
  }

  /** Wire the bar, and show the document that was kept. @param {Actions<State>} actions */
  async start(actions) {
    const { doc, activity } = this;
    /** What replaces the document need not wait for work on the old one. @param {() => unknown} action */
    const instead = (action) => {
      activity.cancel();
      action();
    };
    const clicks = {
      open: () => chooseFiles({ multiple: true }, (files) => instead(() => actions.open(files))),
      example: () => instead(actions.example),
      new: () => instead(() => doc.change(() => doc.kind.blank)),
      undo: () => this.#undo(-1),
      redo: () => this.#undo(1),
    };
    for (const [name, click] of Object.entries(clicks))
      for (const button of this.#buttons(name)) button.onclick = click;
    acceptDrops(this.section, actions.drop ?? ((files) => instead(() => actions.open(files))));
    addEventListener("keydown", (event) => this.#key(event, actions));
    this.#wireRecent();
    const showOffers = this.#wireExport(actions);
    doc.listen(() => {
      const name = doc.kind.nameOf(doc.state);
      this.#part("document-name").textContent = this.#part("document-name").title = name;
      this.section.classList.toggle("blank", !name);
      this.#buttons("undo")[0].disabled = !doc.history.canStep(-1);
      this.#buttons("redo")[0].disabled = !doc.history.canStep(1);
      showOffers();
    });
    await doc.restore();
  }

  /** During a job, to undo is to cancel it. @param {number} by */
  #undo(by) {
    if (by < 0 && this.activity.isRunning) this.activity.cancel();
    else this.doc.step(by);
  }

  /** @param {KeyboardEvent} event @param {Actions<State>} actions */
  #key(event, actions) {
    const target = /** @type {HTMLElement} */ (event.target);
    if (this.section.hidden || event.altKey || target.matches("[data-typing], [type=search]")) return;
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) {
      if (key === "z" || key === "y") this.#undo(key === "y" || event.shiftKey ? 1 : -1);
      else if (key === "o" || key === "s") this.#buttons(key === "o" ? "open" : "export")[0].click();
      else return;
    } else if (
      target.matches("[type=text], select") ||
      this.section.querySelector(":popover-open") ||
      !actions.key?.(event)
    )
      return;
    event.preventDefault();
  }

  #wireRecent() {
    const [menu, list] = [this.#part("file-menu"), this.#part("recent")];
    this.#buttons("more")[0].popoverTargetElement = menu;
    menu.onclick = () => menu.hidePopover();
    menu.addEventListener("beforetoggle", async () => {
      const entries = (await this.doc.others()).map(({ name, time, open }) => {
        const when = new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
        return html("button", { onclick: open }, html("span", {}, name), html("small", {}, when));
      });
      list.replaceChildren(...(entries.length ? [html("h2", {}, "From other tabs"), ...entries] : []));
    });
  }

  /** @param {Actions<State>} actions */
  #wireExport(actions) {
    const [menu, [button]] = [this.#part("export-menu"), this.#buttons("export")];
    button.popoverTargetElement = menu;
    const options = this.section.querySelector(".export-options");
    if (options) within(menu, "h2").after(options);
    /** @type {Rows<Offer>} */
    const rows = new Rows(
      within(menu, ".offers"),
      ({ format, about }) => format + about,
      ({ format, label = format.toUpperCase(), about }) => {
        const onclick = () => this.activity.guard(() => this.#download(actions, format));
        return {
          element: html(
            "button",
            { "data-format": format, onclick },
            html("strong", {}, label),
            html("small", {}, about),
          ),
        };
      },
    );
    return () => {
      const { title, offers } = actions.offered(this.doc.state);
      within(menu, "h2").textContent = title;
      button.disabled = !offers.length;
      rows.show(offers);
    };
  }

  /** @param {Actions<State>} actions @param {string} format */
  async #download(actions, format) {
    const menu = this.#part("export-menu");
    menu.hidePopover();
    const state = await this.doc.settled().catch(() => null);
    /** @type {HTMLInputElement | null} */
    const refused = this.section.querySelector("[aria-invalid=true]");
    if (refused) {
      if (menu.contains(refused)) menu.showPopover();
      refused.focus();
      throw new Error(
        `Nothing was exported, since “${refused.value}” is not applied. Correct it, or put it back.`,
      );
    }
    if (!state) return this.activity.tell("Nothing was exported, since the last change was not made.");
    const { key, name, notes } = await this.activity.run(
      "Exporting",
      ...(await actions.request(state, format)),
    );
    html("a", { href: `/api/files/${key}`, download: name }).click();
    this.activity.tell(`Exported ${name}`, notes);
  }
}
