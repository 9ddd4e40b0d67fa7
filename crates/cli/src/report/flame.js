// Draws each flame graph. The frame that is zoomed into is always the top row.

/**
 * @typedef {object} Frame
 * @property {number} id Its place in the graph's list.
 * @property {string} name
 * @property {number} time
 * @property {number} count
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 * @property {HTMLButtonElement} [button] Where it was last drawn.
 */

const ROW_PIXELS = 22;
/** A frame with less of the width is drawn only after a zoom. */
const THINNEST = 0.001;

class FlameGraph {
  /** @param {HTMLElement} box */
  constructor(box) {
    /** @type {{names: string[], nodes: number[][], beyond: string[]}} */
    const { names, nodes, beyond } = JSON.parse(box.dataset.tree ?? "");
    /** @type {Frame[]} */
    const open = [];
    this.frames = nodes.map(([depth, name, time, count], id) => {
      open.length = depth;
      /** @type {Frame} */
      const frame = { id, name: names[name], time, count, parent: open.at(-1), children: [] };
      frame.parent?.children.push(frame);
      open.push(frame);
      return frame;
    });
    /** The names that the tables list, and that lie past the tree's limits. */
    this.beyond = beyond;
    this.root = this.frames[0];
    this.top = this.root;
    /** @type {Frame[]} The widest first. */
    this.matches = [];
    this.box = box;
    this.search = part(box, "input", HTMLInputElement);
    this.found = part(box, "output", HTMLOutputElement);
    this.readout = part(box, ".readout", HTMLElement);
    this.path = part(box, ".path", HTMLElement);
    this.area = part(box, ".frames", HTMLElement);
    this.listen();
    this.draw();
  }

  /** @param {string} name */
  control(name) {
    return part(this.box, `.${name}`, HTMLButtonElement);
  }

  listen() {
    this.search.addEventListener("input", () => this.find());
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.stepToMatch(event.shiftKey ? -1 : 1);
    });
    this.control("next").addEventListener("click", () => this.stepToMatch(1));
    this.control("previous").addEventListener("click", () => this.stepToMatch(-1));
    this.control("out").addEventListener("click", () => this.zoom(this.top.parent ?? this.root));
    this.control("all").addEventListener("click", () => this.zoom(this.root));
    addEventListener("popstate", () => {
      this.top = this.frames[history.state?.[this.box.id] ?? 0];
      this.draw();
    });
  }

  /** @param {Frame} frame */
  describe(frame) {
    const calls = frame.count.toLocaleString("en");
    return `${duration(frame.time)}, ${percent(frame.time / this.root.time)}, ${calls}×: ${frame.name}`;
  }

  /** @param {Frame} frame */
  buttonFor(frame) {
    const button = document.createElement("button");
    const show = () => (this.readout.textContent = this.describe(frame));
    button.textContent = frame.name;
    button.addEventListener("focus", show);
    button.addEventListener("mouseenter", show);
    button.addEventListener("click", () => {
      this.zoom(frame);
      frame.button?.focus({ preventScroll: true });
    });
    return button;
  }

  draw() {
    const matches = new Set(this.matches);
    /** @type {(frame: Frame, left: number, width: number, row: number) => number} Gives the deepest row. */
    const place = (frame, left, width, row) => {
      const button = this.buttonFor(frame);
      const shade = [...frame.name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 25, 0);
      frame.button = button;
      button.tabIndex = frame === this.top ? 0 : -1;
      button.addEventListener("keydown", (event) => this.move(frame, event));
      button.classList.toggle("match", matches.has(frame));
      button.style.cssText = `left:${left * 100}%;width:${width * 100}%;top:${row * ROW_PIXELS}px;--shade:${25 + shade}%`;
      this.area.append(button);
      // Children may overlap, and so add up to more than their parent.
      const whole = Math.max(frame.time, frame.children.reduce((sum, child) => sum + child.time, 0));
      let deepest = row;
      let edge = left;
      for (const child of frame.children) {
        const share = (width * child.time) / whole;
        if (share >= THINNEST) deepest = Math.max(deepest, place(child, edge, share, row + 1));
        edge += share;
      }
      return deepest;
    };
    this.area.replaceChildren();
    this.area.style.height = `${(place(this.top, 0, 1, 0) + 1) * ROW_PIXELS}px`;
    this.area.scrollTop = 0;
    this.path.replaceChildren();
    for (let outer = this.top.parent; outer; outer = outer.parent) this.path.prepend(this.buttonFor(outer));
    this.path.scrollLeft = this.path.scrollWidth;
    this.readout.textContent = this.describe(this.top);
    for (const name of ["out", "all"]) this.control(name).disabled = this.top === this.root;
    for (const name of ["next", "previous"]) this.control(name).disabled = matches.size === 0;
  }

  /**
   * The browser's Back undoes it.
   * @param {Frame} frame
   */
  zoom(frame) {
    if (frame !== this.top) history.pushState({ ...history.state, [this.box.id]: frame.id }, "");
    this.top = frame;
    this.draw();
    // The way back stays on the screen too.
    for (const element of [frame.button, this.control("out")]) element?.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Frame} frame
   * @param {KeyboardEvent} event
   */
  move(frame, event) {
    const row = frame.parent?.children ?? [];
    const place = row.indexOf(frame);
    /** @type {Record<string, Frame | undefined>} */
    const moves = { ArrowUp: frame.parent, ArrowDown: frame.children[0], ArrowLeft: row[place - 1], ArrowRight: row[place + 1] };
    if (event.key === "Escape") {
      this.zoom(this.top.parent ?? this.root);
      this.top.button?.focus({ preventScroll: true });
    } else if (event.key in moves) {
      event.preventDefault();
      moves[event.key]?.button?.focus();
    }
  }

  find() {
    const wanted = this.search.value.trim().toLowerCase();
    const isWanted = (/** @type {string} */ name) => wanted !== "" && name.toLowerCase().includes(wanted);
    const isMatch = (/** @type {Frame} */ frame) => frame !== this.root && isWanted(frame.name);
    /** @type {(frame: Frame) => number} A match inside another adds no time. */
    const timeIn = (frame) => (isMatch(frame) ? frame.time : frame.children.reduce((sum, child) => sum + timeIn(child), 0));
    this.matches = this.frames.filter(isMatch).sort((a, b) => b.time - a.time);
    if (this.matches.length > 0) {
      this.found.value = `${this.matches.length} found, with ${percent(timeIn(this.root) / this.root.time)} of the time`;
    } else if (this.beyond.some(isWanted)) {
      this.found.value = "That is in the table below, but too deep or too rare for the graph";
    } else {
      this.found.value = wanted === "" ? "" : "No frame matches";
    }
    this.draw();
  }

  /** @param {1 | -1} direction */
  stepToMatch(direction) {
    const count = this.matches.length;
    if (count === 0) return;
    const current = this.matches.indexOf(this.top);
    const next = current < 0 ? (direction > 0 ? 0 : count - 1) : (current + direction + count) % count;
    this.zoom(this.matches[next]);
    this.found.value = `${next + 1} of ${count}`;
  }
}

for (const box of document.querySelectorAll("div.flame")) {
  if (box instanceof HTMLElement) new FlameGraph(box);
}
