// What every script of a page needs.
/* exported part, duration, percent */

/**
 * The element that the page's markup promises.
 * @template {HTMLElement} T
 * @param {ParentNode} box
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function part(box, selector, type) {
  const element = box.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * A time to three figures, as the sentences give it.
 * @param {number} nanos
 */
function duration(nanos) {
  const size = Math.abs(nanos);
  if (size < 999.5) return `${Math.round(nanos)} ns`;
  const [scale, unit] = size < 999.5e3 ? [1e3, "µs"] : size < 999.5e6 ? [1e6, "ms"] : [1e9, "s"];
  const decimals = Number(size / scale < 99.95) + Number(size / scale < 9.995);
  return `${(nanos / scale).toFixed(decimals)} ${unit}`;
}

/** @param {number} share From 0 to 1. */
function percent(share) {
  return `${(100 * share).toFixed(share < 0.0095 ? 1 : 0)}%`;
}

// Paper cannot be clicked, so all that is folded opens for it.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details")].filter((details) => !details.open);
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
