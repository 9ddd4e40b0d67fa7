// Draws each flame graph. The frame that is zoomed into is always the top row.
// @ts-check

/**
 * @typedef {{name: string, time: number, words: string, count: number,
 *   parent?: Frame, children: Frame[], button?: HTMLButtonElement}} Frame
 */

const ROW_PIXELS = 22;
/** A frame with less of the width is drawn only after a zoom. */
const THINNEST = 0.001;

/** @param {string} json @returns {Frame} */
function parseTree(json) {
  const { names, nodes } = JSON.parse(json);
  /** @type {Frame[]} */
  const path = [];
  for (const [depth, name, time, words, count] of nodes) {
    path.length = Math.min(path.length, depth);
    const frame = { name: names[name], time, words, count, parent: path.at(-1), children: [] };
    frame.parent?.children.push(frame);
    path.push(frame);
  }
  return path[0];
}

/** @param {HTMLElement} box */
function flameGraph(box) {
  const part = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (box.querySelector(name));
  const [search, found, detail, path, frames] = ["input", "output", ".detail", ".path", ".frames"].map(part);
  const root = parseTree(box.dataset.tree ?? "");
  let top = root;
  let wanted = "";

  const percent = (/** @type {number} */ time) => `${((100 * time) / root.time).toFixed(1)}%`;
  const matches = (/** @type {Frame} */ frame) => wanted !== "" && frame !== root && frame.name.toLowerCase().includes(wanted);
  /** @type {(frame: Frame) => Frame[]} */
  const outermostMatches = (frame) => (matches(frame) ? [frame] : frame.children.flatMap(outermostMatches));

  /** @param {Frame} frame */
  function buttonFor(frame) {
    const button = document.createElement("button");
    button.textContent = frame.name;
    button.title = `${frame.name} (${frame.words}, ${percent(frame.time)}, ${frame.count}×)`;
    button.onfocus = button.onmouseenter = () => (detail.textContent = button.title);
    button.onclick = () => zoom(frame);
    return button;
  }

  /** Returns the deepest row. @param {Frame} frame @param {number} left @param {number} width @param {number} row @returns {number} */
  function place(frame, left, width, row) {
    const button = (frame.button = buttonFor(frame));
    button.tabIndex = frame === top ? 0 : -1;
    button.onkeydown = (event) => move(frame, event);
    button.classList.toggle("match", matches(frame));
    const shade = [...frame.name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 25, 0);
    button.style.cssText = `left:${left * 100}%;width:${width * 100}%;top:${row * ROW_PIXELS}px;--shade:${25 + shade}%`;
    frames.append(button);
    // Children may overlap, and so add up to more than their parent.
    const whole = Math.max(frame.time, frame.children.reduce((sum, child) => sum + child.time, 0));
    let deepest = row;
    for (const child of frame.children) {
      const share = (width * child.time) / whole;
      if (share >= THINNEST) deepest = Math.max(deepest, place(child, left, share, row + 1));
      left += share;
    }
    return deepest;
  }

  function draw() {
    frames.replaceChildren();
    frames.style.height = `${(place(top, 0, 1, 0) + 1) * ROW_PIXELS}px`;
    path.replaceChildren();
    for (let outer = top.parent; outer; outer = outer.parent) path.prepend(buttonFor(outer));
    path.scrollLeft = path.scrollWidth;
  }

  /** @param {Frame} frame */
  function zoom(frame) {
    top = frame;
    draw();
    frames.scrollTop = 0;
    frame.button?.focus({ preventScroll: true });
    frame.button?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Frame} frame @param {KeyboardEvent} event */
  function move(frame, event) {
    const row = frame.parent?.children ?? [];
    const at = row.indexOf(frame);
    /** @type {Record<string, Frame | undefined>} */
    const moves = { ArrowUp: frame.parent, ArrowDown: frame.children[0], ArrowLeft: row[at - 1], ArrowRight: row[at + 1] };
    if (event.key === "Escape") zoom(top.parent ?? root);
    if (event.key in moves) {
      event.preventDefault();
      moves[event.key]?.button?.focus();
    }
  }

  search.oninput = () => {
    wanted = search.value.trim().toLowerCase();
    const all = outermostMatches(root);
    const time = all.reduce((sum, frame) => sum + frame.time, 0);
    const summary = `${all.length} found, with ${percent(time)} of the time. Enter zooms to the widest`;
    found.value = wanted === "" ? "" : all.length === 0 ? "No frame matches" : summary;
    draw();
  };
  search.onkeydown = (event) => {
    const widest = event.key === "Enter" && outermostMatches(root).sort((a, b) => b.time - a.time)[0];
    if (!widest) return;
    event.preventDefault();
    zoom(widest);
  };
  draw();
}

for (const box of document.querySelectorAll(".flame")) flameGraph(/** @type {HTMLElement} */ (box));
