// The sketch's states, for undo and redo. The present one is also kept in the browser, for a reload.

const KEY = "shapelift.sketch";
const MOST_STEPS = 200;

export function blank() {
  const sketch = { format: "shapelift.sketch", version: 1, units: "mm", primitives: [], constraints: [] };
  return { sketch, summary: "", free: [], conflicting: [], redundant: [], notes: [] };
}

export class History {
  constructor(warn) {
    const kept = JSON.parse(localStorage.getItem(KEY));
    this.states = [kept ? { ...blank(), sketch: kept } : blank()];
    this.index = 0;
    this.warn = warn;
  }

  get present() {
    return this.states[this.index];
  }

  canStep(by) {
    return this.index + by in this.states;
  }

  step(by) {
    if (this.canStep(by)) this.index += by;
    try {
      localStorage.setItem(KEY, JSON.stringify(this.present.sketch));
    } catch {
      localStorage.removeItem(KEY);
      this.warn("This sketch is too large for the browser to keep. Download it before you reload.");
    }
  }

  push(state) {
    this.states = [...this.states.slice(0, this.index + 1), state].slice(-MOST_STEPS);
    this.index = this.states.length - 1;
    this.step(0);
  }
}
