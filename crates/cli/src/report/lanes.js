// Turns the lanes of an overview into rows of stretches, and draws those.
/* exported readLanes, stretchAt, Picture */

/**
 * @typedef {object} Stretch
 * @property {number} start
 * @property {number} end
 * @property {string} name What the lane was inside, or the step.
 * @property {number[]} shares One for each part of the budget. They add up to 1.
 *
 * @typedef {object} Row
 * @property {string} label
 * @property {string} member
 * @property {Stretch[]} stretches In order.
 *
 * @typedef {object} Lane As `overview.rs` writes it.
 * @property {string} label
 * @property {string} member
 * @property {number} start
 * @property {number} end
 * @property {number[][]} cells How many equal cells, their name, and each part in percent.
 * @property {[number, number, string, number[]][]} steps Its start, end, name, and each part's time.
 *
 * @typedef {{start: number, end: number}} Span
 */

/** @param {number[]} amounts */
function asShares(amounts) {
  const whole = amounts.reduce((sum, amount) => sum + amount, 0) || 1;
  return amounts.map((amount) => amount / whole);
}

/**
 * One row for each label. A rank that was recorded in cycles has a lane for each of them.
 * @param {{names: string[], lanes: Lane[]}} data
 * @param {boolean} byStep
 * @returns {Row[]}
 */
function readLanes({ names, lanes }, byStep) {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const { label, member, start, end, cells, steps } of lanes) {
    const row = rows.get(label) ?? { label, member, stretches: [] };
    rows.set(label, row);
    if (byStep) {
      for (const [from, to, name, times] of steps) row.stretches.push({ start: from, end: to, name, shares: asShares(times) });
      continue;
    }
    const width = (end - start) / cells.reduce((sum, [count]) => sum + count, 0);
    let edge = start;
    for (const [count, name, ...percents] of cells) {
      row.stretches.push({ start: edge, end: edge + count * width, name: names[name], shares: asShares(percents) });
      edge += count * width;
    }
  }
  return [...rows.values()].filter((row) => row.stretches.length > 0);
}

/**
 * The place of the first stretch that ends after a time.
 * @param {Row} row
 * @param {number} time
 */
function firstAfter({ stretches }, time) {
  let low = 0;
  let high = stretches.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (stretches[middle].end <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {Row} row
 * @param {number} time
 */
function stretchAt(row, time) {
  const stretch = row.stretches.at(firstAfter(row, time));
  return stretch && stretch.start <= time ? stretch : undefined;
}

/** Rows this high have room for a label, and for all their parts one above the other. */
const FULL_ROW = 22;
/** With many rows, each becomes lower, until all fit in this. */
const ALL_ROWS = 480;
const THIN_ROW = 6;
const AXIS = 22;
/** The least room between two ticks. */
const TICK = 90;

/** Hundreds of rows are too many boxes to ask a canvas for one by one. */
class Pixels {
  /**
   * @param {number} width
   * @param {number} height
   * @param {string[]} colours Each as `#rrggbb`.
   */
  constructor(width, height, colours) {
    const bytes = colours.flatMap((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)).concat(255));
    this.palette = new Uint32Array(new Uint8Array(bytes).buffer);
    this.image = new ImageData(width, height);
    this.words = new Uint32Array(this.image.data.buffer);
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} top
   * @param {number} bottom
   * @param {number} colour Its place in the palette.
   */
  fill(left, right, top, bottom, colour) {
    const { width } = this.image;
    const from = Math.max(0, Math.round(left));
    const to = Math.min(width, Math.round(right));
    for (let y = Math.round(top); y < Math.round(bottom); y += 1) {
      for (let x = from; x < to; x += 1) this.words[y * width + x] = this.palette[colour];
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} left
   */
  show(pen, left) {
    const buffer = new OffscreenCanvas(this.image.width, this.image.height);
    buffer.getContext("2d")?.putImageData(this.image, 0, 0);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(buffer, left, 0);
  }
}

class Picture {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {string[]} parts The names of the budget's parts, which the style sheet has colours for.
   * @param {boolean} byStep Whether a stretch's parts lie side by side, and not one above the other.
   */
  constructor(canvas, parts, byStep) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.byStep = byStep;
    this.colours = parts.map((name) => getComputedStyle(canvas).getPropertyValue(`--${name}`).trim());
    /** @type {{row: Row, top: number, height: number}[]} */
    this.places = [];
    /** @type {Span} */
    this.view = { start: 0, end: 1 };
    this.left = 0;
    this.width = 1;
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + ((time - this.view.start) / (this.view.end - this.view.start)) * this.width;
  }

  /** @param {number} x */
  timeOf(x) {
    return this.view.start + ((x - this.left) / this.width) * (this.view.end - this.view.start);
  }

  /**
   * @param {Row[]} rows
   * @param {Set<Row>} singledOut These are drawn first and in full, where the others are thin.
   * @param {Span} view
   */
  draw(rows, singledOut, view) {
    const { canvas, pen } = this;
    const highest = rows.length <= 2 ? 2 * FULL_ROW : FULL_ROW;
    const usual = Math.max(1, Math.min(highest, Math.floor(ALL_ROWS / rows.length)));
    const lifted = usual < FULL_ROW ? [...singledOut].slice(0, 8) : [];
    let bottom = AXIS;
    this.places = [...lifted, ...rows.filter((row) => !lifted.includes(row))].map((row) => {
      const height = lifted.includes(row) ? FULL_ROW : usual;
      bottom += height;
      return { row, top: bottom - height, height };
    });
    canvas.style.height = `${bottom}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = bottom * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "bold 12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const longest = rows.reduce((label, row) => (row.label.length > label.length ? row.label : label), "");
    this.left = Math.floor(Math.min(pen.measureText(longest).width + 8, canvas.clientWidth / 3));
    this.width = Math.max(1, Math.floor(canvas.clientWidth - this.left));
    this.view = view;

    const pixels = new Pixels(this.width, bottom, this.colours);
    for (const { row, top, height } of this.places) {
      const inner = height > 4 ? height - 2 : height;
      if (this.byStep) this.drawSteps(pixels, row, top, inner);
      else this.drawColumns(pixels, row, top, inner);
    }
    pixels.show(pen, this.left);
    // The colours of the text are those of the page's theme, or of paper.
    pen.fillStyle = matchMedia("print").matches ? "black" : getComputedStyle(canvas).color;
    this.drawLabels(singledOut);
    this.drawAxis(bottom);
  }

  /**
   * Each column has its parts one above the other. A row that is too thin for that has only the largest.
   * @param {Pixels} pixels
   * @param {Row} row
   * @param {number} top
   * @param {number} height
   */
  drawColumns(pixels, row, top, height) {
    const { stretches } = row;
    const times = new Float64Array(this.colours.length);
    let first = firstAfter(row, this.view.start);
    for (let x = 0; x < this.width; x += 1) {
      const start = this.timeOf(this.left + x);
      const end = this.timeOf(this.left + x + 1);
      let whole = 0;
      let largest = 0;
      times.fill(0);
      while (first < stretches.length && stretches[first].end <= start) first += 1;
      for (let place = first; place < stretches.length && stretches[place].start < end; place += 1) {
        const stretch = stretches[place];
        const shared = Math.min(stretch.end, end) - Math.max(stretch.start, start);
        whole += shared;
        for (let index = 0; index < stretch.shares.length; index += 1) {
          times[index] += stretch.shares[index] * shared;
          if (times[index] > times[largest]) largest = index;
        }
      }
      if (whole === 0) continue;
      if (height < THIN_ROW) {
        pixels.fill(x, x + 1, top, top + height, largest);
        continue;
      }
      let base = top + height;
      times.forEach((time, index) => {
        const length = (height * time) / whole;
        pixels.fill(x, x + 1, base - length, base, index);
        base -= length;
      });
    }
  }

  /**
   * @param {Pixels} pixels
   * @param {Row} row
   * @param {number} top
   * @param {number} height
   */
  drawSteps(pixels, row, top, height) {
    for (const { start, end, shares } of row.stretches.slice(firstAfter(row, this.view.start))) {
      if (start > this.view.end) break;
      const whole = this.xOf(end) - this.xOf(start);
      const gap = whole > 8 ? 2 : 0;
      let edge = this.xOf(start) - this.left;
      shares.forEach((share, index) => {
        const length = share * (whole - gap);
        pixels.fill(edge, edge + length, top, top + height, index);
        edge += length;
      });
    }
  }

  /** @param {Set<Row>} singledOut */
  drawLabels(singledOut) {
    const bottom = this.canvas.clientHeight;
    let free = 0;
    for (const { row, top, height } of this.places) {
      const middle = top + Math.max(height, 14) / 2;
      if (middle - 7 < free || middle + 7 > bottom) continue;
      free = middle + 7;
      this.pen.font = `${singledOut.has(row) ? "bold " : ""}12px system-ui, sans-serif`;
      this.pen.fillText(row.label, 0, middle, this.left - 4);
    }
  }

  /** @param {number} bottom */
  drawAxis(bottom) {
    const { start, end } = this.view;
    const least = ((end - start) * TICK) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const spacing = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const [scale, unit] = end < 1e6 ? [1e3, "µs"] : end < 1e9 ? [1e6, "ms"] : [1e9, "s"];
    const decimals = Math.max(0, Math.ceil(Math.log10(scale / spacing) - 1e-9));
    this.pen.font = "12px system-ui, sans-serif";
    for (let count = Math.ceil(start / spacing); count * spacing < end; count += 1) {
      const x = Math.round(this.xOf(count * spacing));
      const label = `${((count * spacing) / scale).toFixed(decimals)} ${unit}`;
      if (x + 3 + this.pen.measureText(label).width < this.left + this.width) this.pen.fillText(label, x + 3, 8);
      this.pen.globalAlpha = 0.25;
      this.pen.fillRect(x, 0, 1, bottom);
      this.pen.globalAlpha = 1;
    }
  }

  /**
   * Frames a moment on some rows, or on all.
   * @param {Span} moment
   * @param {Set<Row>} rows
   */
  frame(moment, rows) {
    const from = Math.max(this.xOf(moment.start), this.left);
    const to = Math.min(this.xOf(moment.end), this.left + this.width - 1);
    const places = this.places.filter(({ row }) => rows.size === 0 || rows.has(row));
    const last = places.at(-1);
    if (to < from || !last) return;
    this.pen.strokeStyle = this.pen.fillStyle;
    this.pen.lineWidth = 2;
    if (places.length > 8) this.pen.strokeRect(from, places[0].top, to - from, last.top + last.height - places[0].top - 1);
    else for (const { top, height } of places) this.pen.strokeRect(from, top, to - from, height - 2);
  }
}
