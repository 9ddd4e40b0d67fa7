// Follows a report's first sentence to its moment, and reads the values there in each way.
const { atBothWidths, isInView } = require("./looking.cjs");

require("./open-page.cjs")((page, all) => atBothWidths(page, all, async () => {
  const seen = {};
  seen.everyLinkLeadsSomewhere = await page.locator("#answers li, .warning h2").evaluateAll((sentences) =>
    sentences.map((sentence) => sentence.querySelector("a")).every((link) => link?.dataset.moment || document.querySelector(link?.hash)));

  const figure = page.locator("#as-it-happened");
  const canvas = figure.locator("canvas");
  const readout = () => figure.locator(".readout").textContent();
  const command = () => figure.locator("code").textContent();
  await page.locator("a.evidence").first().press("Enter");
  await figure.getByText("The others wait").waitFor();
  seen.inView = await isInView(canvas);
  seen.claim = await figure.locator(".claim").textContent();
  seen.linked = await readout();
  await page.keyboard.press("ArrowDown");
  seen.byKeys = await readout();

  const { x, y, width } = await canvas.boundingBox();
  await page.touchscreen.tap(x + width / 2, y + 30);
  seen.byFinger = await readout();
  await page.mouse.move(x + width / 2, y + 47);
  seen.byMouse = await readout();

  await figure.getByRole("button", { name: "Copy" }).click();
  await figure.getByText("Copied.").waitFor();
  seen.copied = await page.evaluate(() => navigator.clipboard.readText());
  await canvas.press("+");
  seen.zoomed = await command();
  await canvas.dragTo(canvas, { sourcePosition: { x: width - 20, y: 50 }, targetPosition: { x: width / 2, y: 50 } });
  seen.dragged = await command();

  // The middle of the run is within the slow step.
  await page.locator("#by-step canvas").press("ArrowLeft");
  seen.step = await page.locator("#by-step .readout").textContent();
  seen.bar = await page.locator(".plot", { hasText: "The time of each step" }).locator(".readout").textContent();
  return seen;
}));
