// The open document of a workspace: one immutable state, from which the screen and every download are made.
// Changes wait their turn, so each builds on the one before. Large things stay on the server, under keys.

import { Cancelled } from "./activity.js";
import { letGo, newestOnly, post } from "./api.js";
import { History } from "./history.js";
import { Shelf } from "./shelf.js";

const NOT_KEPT = "The browser cannot keep this work over a reload. Export it before you leave.";

/**
 * @template State
 * @typedef {object} Kind
 * @property {string} workspace
 * @property {State} blank
 * @property {(state: State) => string} nameOf empty while nothing is open
 * @property {(state: State) => string[]} keysOf what the server must hold
 * @property {(state: State, gone: Set<string>) => State} without the state after a restart has lost these
 */

/** @template State @typedef {(state: State) => State | Promise<State>} Change */

/** @template State */
export class Doc {
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #failures = 0;
  /** @type {(() => unknown)[]} */
  #listeners = [];
  #holder = `holds/${crypto.randomUUID()}`;
  #held = "";
  /** @type {Shelf | null} */
  #shelf = null;

  /** @param {Kind<State>} kind @param {import("./activity.js").Activity} activity */
  constructor(kind, activity) {
    this.kind = kind;
    this.activity = activity;
    this.history = new History([{ id: 0, state: kind.blank }], 0, kind.keysOf);
    addEventListener("pagehide", () => letGo(this.#holder));
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  }

  get state() {
    return this.history.present;
  }

  /**
   * Call `listener` at each new state. It may return a promise, for drawing that needs the server.
   * @param {() => unknown} listener
   */
  listen(listener) {
    this.#listeners.push(listener);
  }

  /** Take up what this tab had open before a reload, or else the newest work. */
  async restore() {
    try {
      this.#shelf = await Shelf.open(this.kind.workspace);
      const kept = await this.#shelf.take();
      if (kept) this.history = new History(kept.steps, kept.index, this.kind.keysOf);
    } catch {
      this.activity.fail(new Error(NOT_KEPT));
    }
    await this.#recover();
    this.#changed();
  }

  /** The documents of other tabs, open or closed, each with a way to bring it here. */
  async others() {
    const shelf = this.#shelf;
    if (!shelf) return [];
    return (await shelf.others()).map((entry) => ({
      ...entry,
      open: () =>
        this.change(async (state) => {
          const kept = await shelf.read(entry);
          if (!kept) return state;
          const other = kept.steps[kept.index].state;
          const gone = new Set(
            await post(this.#holder, { keys: [...this.history.keys, ...this.kind.keysOf(other)] }),
          );
          return gone.size ? this.kind.without(other, gone) : other;
        }),
    }));
  }

  async #recover() {
    const gone = new Set(await post(this.#holder, { keys: [...this.history.keys] }));
    if (gone.size) this.history.amendAll((state) => this.kind.without(state, gone));
  }

  #hold = newestOnly(async () => {
    const keys = [...this.history.keys];
    if (keys.join() !== this.#held) await post(this.#holder, { keys });
    this.#held = keys.join();
  });

  #changed() {
    const written = async () => this.#shelf?.write(this.kind.nameOf(this.state), this.history);
    this.activity.follow(written().catch(() => Promise.reject(new Error(NOT_KEPT))));
    this.activity.follow(this.#hold());
    for (const listener of this.#listeners) this.activity.follow((async () => listener())());
  }

  /** @param {() => unknown} step */
  #enqueue(step) {
    const turn = this.#queue.then(async () => {
      try {
        await step();
      } catch (error) {
        this.#failures++;
        throw error;
      } finally {
        this.#changed(); // after a failure too, to take away what was shown ahead of the result
      }
    });
    this.#queue = turn.catch(() => {});
    this.activity.follow(this.#queue);
    return turn;
  }

  /**
   * Make `next(state)` a step that can be undone. Rejects if `next` does.
   * @param {Change<State>} next
   * @param {unknown} [gesture]
   */
  attempt(next, gesture) {
    return this.#enqueue(async () => {
      const state = await next(this.state);
      if (state === this.state) return;
      this.history.push(state, gesture);
      if (this.#shelf) this.#shelf.time = Date.now();
    });
  }

  /**
   * `attempt`, with a failure shown. Tells whether it worked.
   * @param {Change<State>} next
   * @param {unknown} [gesture]
   */
  change(next, gesture) {
    return this.activity.guard(() => this.attempt(next, gesture));
  }

  /** Change what is looked at, which is not a step. @param {Change<State>} next */
  amend(next) {
    return this.activity.follow(this.#enqueue(async () => this.history.amend(await next(this.state))));
  }

  /** Undo (-1) or redo (1). @param {number} by */
  step(by) {
    return this.activity.guard(() => this.#enqueue(() => this.history.step(by)));
  }

  /** The state once all that waits is done. If any of that fails, what depends on it is called off. */
  async settled() {
    const failures = this.#failures;
    await this.#queue;
    if (this.#failures > failures) throw new Cancelled();
    return this.state;
  }
}
