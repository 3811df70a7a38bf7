// A document's states, for undo and redo.

const MOST_STEPS = 100;
/** Results that the server holds for undo alone. Each may be a mesh of many megabytes. */
const MOST_PAST_RESULTS = 40;

/** @template State @typedef {{ id: number, state: State }} Step */

/** @template State */
export class History {
  /** @type {unknown} */
  #gesture = null;

  /** @param {Step<State>[]} steps @param {number} index @param {(state: State) => string[]} keysOf */
  constructor(steps, index, keysOf) {
    this.steps = steps;
    this.index = index;
    this.keysOf = keysOf;
    this.lastId = Math.max(...steps.map(({ id }) => id));
  }

  get present() {
    return this.steps[this.index].state;
  }

  /** All that any step needs of the server. */
  get keys() {
    return new Set(this.steps.flatMap(({ state }) => this.keysOf(state)));
  }

  /** @param {number} by */
  canStep(by) {
    return this.index + by in this.steps;
  }

  /** @param {number} by */
  step(by) {
    if (this.canStep(by)) this.index += by;
    this.#gesture = null;
  }

  /**
   * Add a step. Those of one `gesture`, such as the moves of a slider, make one.
   * @param {State} state
   * @param {unknown} [gesture]
   */
  push(state, gesture) {
    const kept = gesture && gesture === this.#gesture ? this.index : this.index + 1;
    this.#gesture = gesture;
    this.steps = [...this.steps.slice(0, kept), { id: ++this.lastId, state }].slice(-MOST_STEPS);
    const mostKeys = new Set(this.keysOf(state)).size + MOST_PAST_RESULTS;
    while (this.steps.length > 2 && this.keys.size > mostKeys) this.steps.shift();
    this.index = this.steps.length - 1;
  }

  /** Change the present without making a step, as a choice of what to look at does. @param {State} state */
  amend(state) {
    this.steps[this.index] = { id: ++this.lastId, state };
  }

  /** @param {(state: State) => State} change */
  amendAll(change) {
    this.steps = this.steps.map(({ state }) => ({ id: ++this.lastId, state: change(state) }));
  }
}
