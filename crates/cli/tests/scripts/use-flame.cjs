// Searches and zooms a report's flame graph.
const { atBothWidths, isInView } = require("./looking.cjs");

require("./open-page.cjs")((page, all) => atBothWidths(page, all, async () => {
  const seen = {};
  const graph = page.locator(".flame.host");
  const topFrame = () => graph.locator(".frames button").first().textContent();
  for (const [key, text] of [["rare", "rarest"], ["notFound", "[nothing"], ["found", "forward("]]) {
    await graph.getByRole("searchbox").fill(text);
    seen[key] = await graph.locator("output").textContent();
  }
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await graph.getByRole("button", { name: "Next" }).click();
  seen.stepped = [await graph.locator("output").textContent(), await topFrame()];

  const deep = graph.locator(".frames button", { hasText: "forward(55)" });
  await deep.click();
  seen.zoomedInView = await isInView(deep);
  seen.wayBackInView = await isInView(graph.getByRole("button", { name: "Zoom out" }));
  await page.keyboard.press("ArrowDown");
  seen.focusAfterArrow = await page.evaluate(() => document.activeElement.textContent);
  await page.goBack();
  seen.afterBack = await topFrame();
  await graph.getByRole("button", { name: "All", exact: true }).click();
  seen.afterAll = await topFrame();

  await page.locator(".flame.device .frames button", { hasText: "gemm" }).first().hover();
  seen.longNameStartsWithItsTime = (await page.locator(".flame.device .readout").textContent()).startsWith("200 µs");
  return seen;
}));
