// What the scripts that use a page have in common.

/** Runs `use` on a fresh page at each width, and keeps what it saw under the width's name. */
exports.atBothWidths = async (page, seen, use) => {
  const address = page.url();
  for (const [name, width] of [["wide", 1280], ["phone", 390]]) {
    await page.setViewportSize({ width, height: 800 });
    await page.goto("about:blank");
    await page.goto(address);
    seen[name] = await use();
  }
};

/** Whether a reader sees the element's start, with nothing over it. */
exports.isInView = (locator) =>
  locator.evaluate((element) => {
    const { top, left } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 9, top + 9));
  });
