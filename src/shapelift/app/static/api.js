// Requests to the server, with its progress and errors shown in the workspace that asked.

import { html } from "./dom.js";

const ARRAYS = { $float32: Float32Array, $uint32: Uint32Array };

function revive(_, value) {
  const kind = Object.keys(ARRAYS).find((key) => typeof value?.[key] === "string");
  if (!kind) return value;
  const text = atob(value[kind]);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[kind](bytes.buffer);
}

async function send(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The app has stopped. Start it again with: shapelift app");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new Error(reply.error ?? "shapelift failed on it. The terminal has the details.");
}

const asJson = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

// A reviver visits every value, which is too slow for a drag; only replies that hold arrays get one.
async function read(response) {
  const text = await response.text();
  return JSON.parse(text, text.includes('{"$') ? revive : undefined);
}

export const post = async (path, body = {}) => read(await send(path, asJson(body)));

/** `action` for events that come faster than it ends: one call runs at a time, and only the newest waits. */
export function newestOnly(action) {
  let running = null;
  let waiting = null;
  async function drain() {
    try {
      while (waiting) {
        const parameters = waiting;
        waiting = null;
        await action(...parameters);
      }
    } finally {
      running = null;
    }
  }
  return (...parameters) => {
    waiting = parameters;
    return (running ??= drain());
  };
}

export async function upload(file) {
  const response = await send(`files?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
  return (await response.json()).file;
}

export async function download(path, body) {
  const response = await send(path, asJson(body));
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

class Cancelled extends Error {}

/** One workspace's progress bar and error message. It runs one job at a time. */
export class Activity {
  constructor(stage) {
    this.label = html("span");
    this.bar = html("progress");
    const cancel = html("button", { onclick: () => this.cancel() }, "Cancel");
    this.busy = html("div", { class: "toast busy", role: "status", hidden: true }, this.label, this.bar, cancel);
    this.message = html("span");
    const close = html("button", { onclick: () => (this.failure.hidden = true) }, "Close");
    this.failure = html("div", { class: "toast error", role: "alert", hidden: true }, this.message, close);
    stage.append(html("div", { class: "toasts" }, this.busy, this.failure));
    this.current = null;
  }

  fail(message) {
    this.message.textContent = message;
    this.failure.hidden = false;
  }

  /** `action` as an event handler: its failure is shown, and changes nothing else. */
  guard(action) {
    return async (...parameters) => {
      this.failure.hidden = true;
      try {
        await action(...parameters);
      } catch (error) {
        if (!(error instanceof Cancelled)) this.fail(error.message);
      }
    };
  }

  cancel() {
    this.current = null;
    this.busy.hidden = true;
  }

  /** The result of a job on the server. It replaces any job that is still running. */
  async run(label, path, body, showInterim) {
    this.cancel();
    const mine = (this.current = {});
    this.label.textContent = label;
    this.bar.removeAttribute("value");
    this.busy.hidden = false;
    try {
      mine.job = (await post(path, body)).job;
      while (this.current === mine) {
        const state = await read(await send(`jobs/${mine.job}`));
        if (this.current !== mine) break;
        if ("error" in state) throw new Error(state.error);
        if ("result" in state) return state.result;
        if (state.progress.total) this.bar.value = state.progress.done / state.progress.total;
        if (state.interim) showInterim?.(state.interim);
      }
      await send(`jobs/${mine.job}`, { method: "DELETE" });
      throw new Cancelled();
    } finally {
      if (this.current === mine) {
        this.current = null;
        this.busy.hidden = true;
      }
    }
  }
}
