// Documents as the browser keeps them, in IndexedDB. Each tab writes only its own. No photo is among them.

const VERSION = 1;
const MOST_DOCUMENTS = 12; // of each workspace

/**
 * @typedef {object} Entry
 * @property {string} id
 * @property {string} workspace
 * @property {string} name
 * @property {number} time
 * @property {number[]} steps
 * @property {number} index
 */
/** @typedef {import("./history.js").Step<any>} Step */

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @param {string} id */
const stepsOf = (id) => IDBKeyRange.bound([id, 0], [id, Number.POSITIVE_INFINITY]);

/**
 * Take a document for this tab until the tab goes. False if another has it.
 * @param {string} id
 * @returns {Promise<boolean>}
 */
const claim = (id) =>
  new Promise((resolve) =>
    navigator.locks.request(id, { ifAvailable: true }, (lock) => {
      resolve(lock !== null);
      return lock && new Promise(() => {});
    }),
  );

export class Shelf {
  /** @type {string} */
  #id = crypto.randomUUID();
  /** @type {Set<number>} */
  #written = new Set();

  /** @param {string} workspace @param {IDBDatabase} database */
  constructor(workspace, database) {
    this.workspace = workspace;
    this.database = database;
    /** When the user last changed the document; 0 for a copy that is still as another tab had it. */
    this.time = 0;
  }

  /** @param {string} workspace */
  static async open(workspace) {
    const request = indexedDB.open("shapelift", VERSION);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("documents", { keyPath: "id" });
      request.result.createObjectStore("steps");
    };
    return new Shelf(workspace, await outcome(request));
  }

  /** This workspace's documents, newest first. */
  async #entries() {
    /** @type {Entry[]} */
    const all = await outcome(this.database.transaction("documents").objectStore("documents").getAll());
    return all.filter(({ workspace }) => workspace === this.workspace).sort((a, b) => b.time - a.time);
  }

  /** What other tabs have worked on. */
  async others() {
    return (await this.#entries()).filter(({ id, name, time }) => id !== this.#id && name && time);
  }

  /** @param {Entry} entry @returns {Promise<{ steps: Step[], index: number } | null>} */
  async read({ id }) {
    const transaction = this.database.transaction(["documents", "steps"]);
    /** @type {[Entry | undefined, Step[]]} */
    const [entry, found] = await Promise.all([
      outcome(transaction.objectStore("documents").get(id)),
      outcome(transaction.objectStore("steps").getAll(stepsOf(id))),
    ]);
    if (!entry) return null;
    found.sort((a, b) => entry.steps.indexOf(a.id) - entry.steps.indexOf(b.id));
    return { steps: found, index: entry.index };
  }

  /** The document that this tab had, or else the newest. If another tab has it open, this tab gets a copy. */
  async take() {
    const key = `shapelift.${this.workspace}.document`;
    const entries = await this.#entries();
    const entry = entries.find(({ id }) => id === sessionStorage.getItem(key)) ?? entries[0];
    const isFree = entry && (await claim(entry.id));
    const kept = entry ? await this.read(entry) : null;
    if (isFree && kept)
      [this.#id, this.time, this.#written] = [entry.id, entry.time, new Set(kept.steps.map(({ id }) => id))];
    else await claim(this.#id);
    sessionStorage.setItem(key, this.#id);
    await this.#forget(entries.slice(MOST_DOCUMENTS));
    return kept;
  }

  /** @param {Entry[]} entries */
  async #forget(entries) {
    const open = new Set((await navigator.locks.query()).held?.map(({ name }) => name));
    const transaction = this.database.transaction(["documents", "steps"], "readwrite");
    for (const { id } of entries.filter(({ id }) => !open.has(id))) {
      transaction.objectStore("documents").delete(id);
      transaction.objectStore("steps").delete(stepsOf(id));
    }
  }

  /**
   * Writes only the steps that are new.
   * @param {string} name
   * @param {{ steps: Step[], index: number }} history
   */
  write(name, { steps, index }) {
    const transaction = this.database.transaction(["documents", "steps"], "readwrite");
    const [id, ids] = [this.#id, steps.map((step) => step.id)];
    const store = transaction.objectStore("steps");
    for (const step of steps) if (!this.#written.has(step.id)) store.put(step, [id, step.id]);
    for (const old of this.#written) if (!ids.includes(old)) store.delete([id, old]);
    transaction
      .objectStore("documents")
      .put({ id, workspace: this.workspace, name, time: this.time, steps: ids, index });
    this.#written = new Set(ids);
    transaction.commit();
    return new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => {
        this.#written = new Set();
        reject(transaction.error);
      };
    });
  }
}
