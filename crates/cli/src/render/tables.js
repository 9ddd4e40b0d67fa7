// Sorting and filtering for every table of the page.
for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const headers = [...box.querySelectorAll("th")];

  headers.forEach((header, column) => header.addEventListener("click", () => {
    const numeric = header.classList.contains("number");
    const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const compare = numeric
      ? (a, b) => (Number(a.dataset.value) || 0) - (Number(b.dataset.value) || 0)
      : (a, b) => a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (descending ? -1 : 1));
    body.append(...rows);
  }));

  box.querySelector("input")?.addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const row of rows) {
      const texts = [...row.querySelectorAll("div")].map((cell) => cell.textContent.toLowerCase());
      row.hidden = wanted !== "" && !texts.some((text) => text.includes(wanted));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector("output").value = wanted ? `${shown} of ${rows.length} rows` : "";
  });

  body.addEventListener("click", ({ target }) => {
    if (getSelection().isCollapsed) target.closest("tr")?.classList.toggle("expanded");
  });
}
