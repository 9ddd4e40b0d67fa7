// Sorts, filters and unfolds every table of the page.

/**
 * NaN and the infinities are the gravest of errors, so they sort as the largest.
 * @param {HTMLTableCellElement} cell
 */
function sortValue(cell) {
  if (cell.dataset.value === undefined) return -Number.MAX_VALUE;
  const value = Number(cell.dataset.value);
  return Number.isFinite(value) ? value : Number.MAX_VALUE;
}

/** @param {HTMLTableCellElement} cell */
function cellText(cell) {
  return cell.querySelector("div")?.textContent ?? "";
}

/**
 * @param {HTMLTableSectionElement} body
 * @param {HTMLTableCellElement[]} headers
 * @param {number} column
 */
function sortRows(body, headers, column) {
  const header = headers[column];
  const isNumeric = header.classList.contains("number");
  const isDescending = header.ariaSort ? header.ariaSort === "ascending" : isNumeric;
  for (const other of headers) other.ariaSort = null;
  header.ariaSort = isDescending ? "descending" : "ascending";

  const alphabet = new Intl.Collator(undefined, { numeric: true });
  /** @type {(a: HTMLTableCellElement, b: HTMLTableCellElement) => number} */
  const compare = isNumeric
    ? (a, b) => Math.sign(sortValue(a) - sortValue(b))
    : (a, b) => alphabet.compare(cellText(a), cellText(b));
  const rows = [...body.rows];
  rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (isDescending ? -1 : 1));
  body.append(...rows);
}

/**
 * Returns what is left, in words.
 * @param {HTMLTableSectionElement} body
 * @param {string} typed
 */
function filterRows(body, typed) {
  const wanted = typed.trim().toLowerCase();
  const rows = [...body.rows];
  for (const row of rows) {
    row.hidden = ![...row.cells].some((cell) => cellText(cell).toLowerCase().includes(wanted));
  }
  return wanted ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : "";
}

/** @param {MouseEvent} event */
function clickInTable({ target, detail: clicks }) {
  if (target instanceof HTMLButtonElement) {
    const opens = target.ariaExpanded !== "true";
    target.ariaExpanded = String(opens);
    target.textContent = opens ? "Less" : "More";
  } else if (target instanceof HTMLDivElement && clicks === 3) {
    // The browser's own selection would reach into the next row.
    getSelection()?.selectAllChildren(target);
  }
}

for (const box of document.querySelectorAll(".table")) {
  const body = part(box, "tbody", HTMLTableSectionElement);
  const headers = [...box.querySelectorAll("th")];
  headers.forEach((header, column) => header.addEventListener("click", () => sortRows(body, headers, column)));
  body.addEventListener("click", clickInTable);
  const filter = box.querySelector("input");
  filter?.addEventListener("input", () => {
    part(box, "output", HTMLOutputElement).value = filterRows(body, filter.value);
  });
}
