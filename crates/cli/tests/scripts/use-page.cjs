// Uses a report's flame graph, and looks at the page in the dark, on a phone and on paper.
require("./open-page.cjs")(async (page, seen) => {
  const inView = (all) => all.filter((it) => {
    const { top, bottom, left } = it.getBoundingClientRect();
    return bottom <= innerHeight && it.contains(document.elementFromPoint(left + 9, (top + bottom) / 2));
  }).length;
  seen.answerOnFirstScreen = (await page.getByText("The device was busy").evaluateAll(inView)) === 1;
  seen.plotsOnFirstScreen = await page.locator(".plot").evaluateAll(inView);

  const graph = page.locator(".flame.host");
  for (const [key, text] of [["found", "forward("], ["notFound", "[nothing"]]) {
    await graph.getByRole("searchbox").fill(text);
    seen[key] = await graph.locator("output").textContent();
  }
  const deep = graph.locator(".frames button", { hasText: "forward(55)" });
  await deep.click();
  seen.zoomedInView = (await deep.evaluateAll(inView)) === 1;
  await page.keyboard.press("ArrowDown");
  seen.focusAfterArrow = await page.evaluate(() => document.activeElement.textContent);
  const kernels = await page.locator(".flame.device .frames button", { hasText: "gemm" }).allTextContents();
  seen.endsOfLongNames = kernels.map((name) => name.slice(-6));

  await page.emulateMedia({ colorScheme: "dark" });
  const colour = await deep.evaluate((frame) => getComputedStyle(frame).backgroundColor);
  seen.framesAreDark = colour.match(/[\d.]+/g).every((channel) => channel < 0.6);

  const nothingSticksOut = () => document.documentElement.scrollWidth <= innerWidth &&
    [...document.querySelectorAll(".scroll")].every((box) => box.scrollWidth <= box.clientWidth);
  await page.setViewportSize({ width: 390, height: 800 });
  const name = await page.locator("section", { hasText: "Host time" }).locator("td:last-child").first().boundingBox();
  seen.nameFitsPhone = name.x < 40 && (await page.evaluate(nothingSticksOut));
  await page.setViewportSize({ width: 700, height: 1000 });
  await page.emulateMedia({ media: "print" });
  const isCut = await page.locator(".scroll").evaluateAll((all) => all.some((it) => it.scrollHeight > it.clientHeight));
  seen.printsWhole = !isCut && (await page.evaluate(nothingSticksOut));
});
