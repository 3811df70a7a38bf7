// Requests to the server.

const STOPPED = "The app has stopped. Start it again with: shapelift app";
const WORD = 4;

/** A fault that the user can mend. `option` is the argument at fault, and `place` the spot in a sketch. */
export class Refusal extends Error {
  /** @param {{ error?: string, option?: string | null, place?: [number, number] | null }} reply */
  constructor({ error, option, place }) {
    super(error ?? "shapelift failed on it. The terminal has the details.");
    this.option = option;
    this.place = place;
  }
}

/** What `packed` in replies.py made. @param {ArrayBuffer} buffer */
export function unpacked(buffer) {
  const tail = WORD + new DataView(buffer).getUint32(0, true);
  /** @param {string} _ @param {any} value */
  function revive(_, value) {
    if (!value?.$packed) return value;
    const bytes = buffer.slice(tail + value.start, tail + value.start + value.size);
    if (value.$packed === "bytes") return new Blob([bytes], { type: "image/jpeg" });
    return value.$packed === "float32" ? new Float32Array(bytes) : new Int32Array(bytes);
  }
  // A reviver visits every value, which is too slow for a drag; only replies that hold arrays get one.
  const text = new TextDecoder().decode(new Uint8Array(buffer, WORD, tail - WORD));
  return JSON.parse(text, text.includes('{"$packed"') ? revive : undefined);
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export async function send(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error(STOPPED);
  });
  if (!response.ok) throw new Refusal(await response.json().catch(() => ({})));
  const isJson = response.headers.get("Content-Type") === "application/json";
  return isJson ? response.json() : unpacked(await response.arrayBuffer());
}

/** @param {string} path @param {object} body */
export const post = (path, body = {}) =>
  send(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Tell the server to let go of something, even if the page is closing. @param {string} path */
export const letGo = (path) => send(path, { method: "DELETE", keepalive: true }).catch(() => {});

/**
 * The key under which the server now holds `file`. Unlike fetch, XMLHttpRequest tells how much has gone.
 * @param {File} file @param {AbortSignal} signal @param {(bytes: number) => void} sent
 * @returns {Promise<string>}
 */
export function upload(file, signal, sent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/files?name=${encodeURIComponent(file.name)}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => sent(loaded);
    request.onload = () =>
      request.status === 200 ? resolve(request.response) : reject(new Refusal(request.response ?? {}));
    request.onerror = () =>
      reject(new Error(`${file.name}: could not be sent. Check that the app is running.`));
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

/**
 * `post`, remembering the newest `count` replies. For requests whose answer never changes.
 * @param {number} count @returns {(path: string, body: object) => Promise<any>}
 */
export function remembering(count) {
  const replies = new Map();
  return (path, body) => {
    const key = JSON.stringify([path, body]);
    const reply = replies.get(key) ?? post(path, body);
    reply.catch(() => replies.delete(key));
    replies.delete(key);
    replies.set(key, reply);
    if (replies.size > count) replies.delete(replies.keys().next().value);
    return reply;
  };
}

/**
 * `action` for events that come faster than it ends: one call runs at a time, and only the newest waits.
 * The promise is that of the last call.
 * @template {unknown[]} P @param {(...parameters: P) => Promise<unknown>} action
 * @returns {(...parameters: P) => Promise<void>}
 */
export function newestOnly(action) {
  /** @type {Promise<void> | null} */
  let running = null;
  /** @type {P | null} */
  let waiting = null;
  async function drain() {
    try {
      while (waiting) {
        const parameters = waiting;
        waiting = null;
        await action(...parameters).catch((error) => {
          if (!waiting) throw error;
        });
      }
    } finally {
      running = null;
    }
  }
  return (...parameters) => {
    waiting = parameters;
    running ??= drain();
    return running;
  };
}
