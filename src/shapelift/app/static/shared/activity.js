// What a workspace tells the user: the progress of a job, errors, and notes.

import { letGo, post, Refusal, send, upload } from "./api.js";
import { html, iconButton } from "./dom.js";
import { worded } from "./wording.js";

const NOTICE_MS = 6000;
const MEGABYTE = 1e6;
/** @type {number} */
const uploadLimit = await post("upload-limit");

export class Cancelled extends Error {}

export class Activity {
  #pending = 0;
  /** @type {Set<AbortController>} */
  #running = new Set();
  /** @type {number | undefined} */
  #noticeTimer;

  /** @param {HTMLElement} section @param {HTMLElement} stage */
  constructor(section, stage) {
    this.section = section;
    this.label = html("span");
    this.bar = html("progress");
    const cancel = html("button", { onclick: () => this.cancel() }, "Cancel");
    this.busy = html(
      "div",
      { class: "toast busy", role: "status", hidden: true },
      this.label,
      this.bar,
      cancel,
    );
    this.failure = html("div", { class: "toast error", role: "alert", hidden: true });
    this.notice = html("div", { class: "toast notice", role: "status", hidden: true });
    stage.append(html("div", { class: "toasts" }, this.notice, this.failure, this.busy));
    addEventListener("pagehide", () => this.cancel());
  }

  /** The control for a library argument. @param {string} option @returns {HTMLElement | null} */
  #control(option) {
    return this.section.querySelector(`[data-option~="${CSS.escape(option)}"]`);
  }

  /** Bring the control for a library argument into view. @param {string} option */
  #reveal(option) {
    const control = this.#control(option);
    control?.closest("details")?.setAttribute("open", "");
    /** @type {HTMLElement | null | undefined} */ (control?.closest("[popover]"))?.showPopover();
    control?.focus();
  }

  /**
   * A message, in which each argument has the name of its control, and leads there.
   * @param {string} message
   * @param {string | null} [option]
   */
  words(message, option) {
    /** @param {string} name */
    const labelOf = (name) => this.#control(name)?.dataset.label;
    /** @param {string} name @param {string | undefined} text */
    const link = (name, text) =>
      html("button", { class: "link", onclick: () => this.#reveal(name) }, text ?? name);
    const pieces = worded(message, labelOf);
    const nodes = pieces.map((piece) => (piece.option ? link(piece.option, piece.text) : piece.text));
    const isUnnamed = option && labelOf(option) && !pieces.some((piece) => piece.option === option);
    return isUnnamed ? [...nodes, " See ", link(option, labelOf(option)), "."] : nodes;
  }

  /** @param {HTMLElement} list @param {string[]} notes */
  showNotes(list, notes) {
    if (list.dataset.notes === notes.join("\n")) return;
    list.dataset.notes = notes.join("\n");
    list.replaceChildren(...notes.map((note) => html("li", {}, ...this.words(note))));
  }

  /** @param {HTMLElement} toast @param {(Node | string)[]} content */
  #show(toast, content) {
    const close = iconButton("close", "Close", () => toast.setAttribute("hidden", ""));
    toast.replaceChildren(html("div", {}, ...content), close);
    toast.hidden = false;
  }

  /** @param {unknown} error */
  fail(error) {
    if (error instanceof Cancelled) return;
    const message = error instanceof Error ? error.message : String(error);
    this.#show(this.failure, this.words(message, error instanceof Refusal ? error.option : null));
  }

  /**
   * Say what has been done. With notes, it stays until it is closed.
   * @param {string} title
   * @param {string[]} notes
   */
  tell(title, notes = []) {
    this.#show(this.notice, [
      html("strong", {}, title),
      ...notes.map((note) => html("p", {}, ...this.words(note))),
    ]);
    clearTimeout(this.#noticeTimer);
    if (!notes.length)
      this.#noticeTimer = setTimeout(() => this.notice.setAttribute("hidden", ""), NOTICE_MS);
  }

  /**
   * Count the workspace as busy until `work` ends, and show its failure. Tells whether it worked.
   * @param {Promise<unknown>} work
   */
  async follow(work) {
    this.section.ariaBusy = String(++this.#pending > 0);
    try {
      await work;
      return true;
    } catch (error) {
      this.fail(error);
      return false;
    } finally {
      this.section.ariaBusy = String(--this.#pending > 0);
    }
  }

  /**
   * `follow` for something new that the user asks for, which outdates the last messages.
   * @param {() => unknown} action
   */
  guard(action) {
    this.failure.hidden = this.notice.hidden = true;
    return this.follow((async () => action())());
  }

  get isRunning() {
    return this.#running.size > 0;
  }

  cancel() {
    for (const controller of this.#running) controller.abort(new Cancelled());
  }

  /** @template T @param {string} label @param {(signal: AbortSignal) => Promise<T>} work */
  async #withProgress(label, work) {
    const controller = new AbortController();
    this.#running.add(controller);
    this.label.textContent = label;
    this.bar.removeAttribute("value");
    this.busy.hidden = false;
    this.section.classList.add("working");
    try {
      return await work(controller.signal);
    } finally {
      this.#running.delete(controller);
      this.busy.hidden = !this.isRunning;
      this.section.classList.toggle("working", this.isRunning);
    }
  }

  /** The keys under which the server holds `files`. @param {File[]} files */
  upload(files) {
    const large = files.find(({ size }) => size > uploadLimit);
    if (large) {
      const limit = `${uploadLimit / MEGABYTE} MB`;
      throw new Error(`${large.name}: is over the app's limit of ${limit}. Use the command line.`);
    }
    const total = files.reduce((sum, { size }) => sum + size, 1);
    return this.#withProgress(
      `Reading ${files.length > 1 ? `${files.length} files` : files[0].name}`,
      async (signal) => {
        const keys = [];
        let before = 0;
        for (const file of files) {
          signal.throwIfAborted();
          keys.push(
            await upload(file, signal, (bytes) =>
              this.bar.setAttribute("value", `${(before + bytes) / total}`),
            ),
          );
          before += file.size;
        }
        return keys;
      },
    );
  }

  /**
   * The result of a job on the server.
   * @param {string} label
   * @param {string} path
   * @param {object} body
   * @param {(interim: any) => void} [showInterim]
   */
  run(label, path, body = {}, showInterim) {
    return this.#withProgress(label, async (signal) => {
      const job = `jobs/${await post(path, body)}`;
      while (!signal.aborted) {
        const reply = await send(job, { signal }).catch((error) =>
          signal.aborted ? {} : Promise.reject(error),
        );
        if ("error" in reply) throw new Refusal(reply);
        if ("result" in reply) return reply.result;
        if (reply.progress?.total) {
          const { task, done, total } = reply.progress;
          this.bar.value = done / total;
          this.label.textContent = label.startsWith(task) ? label : `${label}: ${task.toLowerCase()}`;
        }
        if (reply.interim) showInterim?.(reply.interim);
      }
      letGo(job);
      throw signal.reason;
    });
  }
}
