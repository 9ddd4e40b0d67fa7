// Zooms and moves an overview, gives its values, and shows the moment that a sentence links to.

/** No closer than this, in nanoseconds. */
const NARROWEST = 100;
/** A pointer that moves fewer pixels has not begun to drag. */
const SLACK = 4;

class Overview {
  /**
   * @param {HTMLElement} box
   * @param {{parts: string[], names: string[], lanes: Lane[], command: string}} data
   */
  constructor(box, data) {
    const byStep = box.classList.contains("by-step");
    this.box = box;
    this.data = data;
    this.canvas = part(box, "canvas", HTMLCanvasElement);
    this.readout = part(box, ".readout", HTMLElement);
    this.command = part(box, "code", HTMLElement);
    this.picture = new Picture(this.canvas, data.parts, byStep);
    this.rows = readLanes(data, byStep);
    /** @type {Span} */
    this.whole = {
      start: this.rows.reduce((least, row) => Math.min(least, row.stretches[0].start), Infinity),
      end: this.rows.reduce((most, row) => Math.max(most, row.stretches[row.stretches.length - 1].end), 0),
    };
    this.view = this.whole;
    /** @type {Span | undefined} What a sentence is about. */
    this.moment = undefined;
    /** @type {Set<Row>} Whom it is about. */
    this.singledOut = new Set();
    /** @type {{place: number, time: number} | undefined} Where the keyboard is. */
    this.cursor = undefined;
    this.listenToButtons();
    this.listenToPointers();
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    // Drawing sets the height, so only the width is watched.
    new ResizeObserver(() => this.draw()).observe(part(box, ".ruler", HTMLElement));
    for (const query of ["print", "(prefers-color-scheme: dark)"]) {
      matchMedia(query).addEventListener("change", () => this.draw());
    }
  }

  get length() {
    return this.view.end - this.view.start;
  }

  draw() {
    this.picture.draw(this.rows, this.singledOut, this.view);
    if (this.moment) this.picture.frame(this.moment, this.singledOut);
    if (this.cursor) {
      const { place, time } = this.cursor;
      this.picture.frame({ start: time, end: time }, new Set([this.picture.places[place].row]));
    }
    const { start, end } = this.view;
    this.command.textContent = `${this.data.command} --from ${Math.floor(start / 1000)}us --to ${Math.ceil(end / 1000)}us`;
  }

  /**
   * Shows so much time from a start, or the nearest to that which the rows have.
   * @param {number} start
   * @param {number} length
   */
  show(start, length) {
    const fitted = Math.min(Math.max(length, NARROWEST), this.whole.end - this.whole.start);
    const from = Math.max(this.whole.start, Math.min(start, this.whole.end - fitted));
    this.view = { start: from, end: from + fitted };
    this.draw();
  }

  /**
   * @param {number} factor Over 1 shows more time.
   * @param {number} [fixed] The time that stays in its place.
   */
  zoom(factor, fixed = this.cursor?.time ?? this.view.start + this.length / 2) {
    this.show(fixed - (fixed - this.view.start) * factor, this.length * factor);
  }

  /**
   * @param {Span} moment
   * @param {string[]} members
   */
  showMoment(moment, members) {
    const wanted = new Set(members);
    const length = moment.end - moment.start;
    this.moment = moment;
    this.cursor = undefined;
    this.singledOut = new Set(this.rows.filter((row) => wanted.has(row.member)));
    this.show(moment.start - length, 3 * length);
    const [first = this.rows[0]] = this.singledOut;
    this.read(first, moment.start + length / 2);
    this.box.scrollIntoView({ block: "start" });
    this.canvas.focus({ preventScroll: true });
  }

  /**
   * @param {Row} row
   * @param {number} time
   */
  read(row, time) {
    const stretch = stretchAt(row, time);
    let values = "nothing was recorded";
    if (stretch) {
      const length = stretch.end - stretch.start;
      const amount = (/** @type {number} */ share) => (this.picture.byStep ? duration(share * length) : percent(share));
      const parts = stretch.shares.flatMap((share, index) => (share > 0 ? [`${this.data.parts[index]} ${amount(share)}`] : []));
      values = [`${parts.join(", ")}, over ${duration(length)}`, stretch.name].filter(Boolean).join(" · ");
    }
    this.readout.textContent = `${row.label}, at ${duration(time)}: ${values}`;
  }

  listenToButtons() {
    /** @type {Record<string, () => void>} */
    const actions = {
      in: () => this.zoom(0.5),
      out: () => this.zoom(2),
      earlier: () => this.show(this.view.start - this.length / 2, this.length),
      later: () => this.show(this.view.start + this.length / 2, this.length),
      all: () => this.show(0, Infinity),
      copy: () => this.copy(),
    };
    for (const [name, action] of Object.entries(actions)) {
      part(this.box, `button.${name}`, HTMLButtonElement).addEventListener("click", action);
    }
  }

  copy() {
    // Where the clipboard is refused, the selection is ready for the keyboard.
    getSelection()?.selectAllChildren(this.command);
    navigator.clipboard?.writeText(this.command.textContent ?? "").then(
      () => (this.readout.textContent = "Copied. It opens this window in Perfetto."),
      () => (this.readout.textContent = "Press Ctrl+C to copy it."),
    );
  }

  listenToPointers() {
    /** @type {{x: number, start: number} | undefined} */
    let grip;
    const point = (/** @type {PointerEvent} */ { offsetX, offsetY }) => {
      const place = this.picture.places.find(({ top, height }) => offsetY >= top && offsetY < top + height);
      if (place && offsetX >= this.picture.left) this.read(place.row, this.picture.timeOf(offsetX));
    };
    this.canvas.addEventListener("pointerdown", (event) => {
      grip = { x: event.clientX, start: this.view.start };
      this.canvas.setPointerCapture(event.pointerId);
      point(event);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (grip && Math.abs(event.clientX - grip.x) > SLACK) {
        this.show(grip.start - ((event.clientX - grip.x) / this.picture.width) * this.length, this.length);
      }
      point(event);
    });
    this.canvas.addEventListener("lostpointercapture", () => (grip = undefined));
    this.canvas.addEventListener("dblclick", ({ offsetX }) => this.zoom(0.5, this.picture.timeOf(offsetX)));
    // A pinch on a touchpad comes as the wheel with Ctrl. The plain wheel scrolls the page.
    this.canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(2 ** Math.max(-0.5, Math.min(0.5, event.deltaY / 100)), this.picture.timeOf(event.offsetX));
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.moveCursor(0, -1),
      ArrowRight: () => this.moveCursor(0, 1),
      ArrowUp: () => this.moveCursor(-1, 0),
      ArrowDown: () => this.moveCursor(1, 0),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.show(0, Infinity),
    };
    if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }

  /**
   * The view follows it.
   * @param {number} rows
   * @param {number} columns Each is a fortieth of the view.
   */
  moveCursor(rows, columns) {
    const { place, time } = this.cursor ?? { place: 0, time: this.view.start + this.length / 2 };
    const moved = time + (columns * this.length) / 40;
    this.cursor = {
      place: Math.max(0, Math.min(this.rows.length - 1, place + rows)),
      time: Math.max(this.whole.start, Math.min(this.whole.end, moved)),
    };
    const start = Math.max(Math.min(this.view.start, this.cursor.time), this.cursor.time - this.length);
    this.show(start, this.length);
    this.read(this.picture.places[this.cursor.place].row, this.cursor.time);
  }
}

{
  const data = JSON.parse(part(document, "#overview", HTMLElement).dataset.overview ?? "");
  const boxes = [...document.querySelectorAll("figure.overview")].filter((box) => box instanceof HTMLElement);
  const [main] = boxes.map((box) => new Overview(box, data));

  /** Shows the moment of the link that the address names, so that Back and a shared address work. */
  const follow = () => {
    const link = [...document.querySelectorAll("a")].find((one) => one.hash === location.hash && one.dataset.moment);
    if (!link) return;
    const { start, end, members } = JSON.parse(link.dataset.moment ?? "");
    part(main.box, ".claim", HTMLElement).textContent = link.textContent;
    main.showMoment({ start, end }, members);
  };
  addEventListener("hashchange", follow);
  document.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement && target.hash === location.hash) follow();
  });
  addEventListener("load", follow);
}
