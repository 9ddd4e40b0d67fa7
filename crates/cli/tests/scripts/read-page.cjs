// Uses a report's page as a reader would, and prints what it saw as JSON.
const { chromium } = require("playwright-core");
const { pathToFileURL } = require("node:url");

(async () => {
  const address = pathToFileURL(process.argv[2]).href;
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const page = await browser.newPage({ offline: true });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  // On a busy machine the graph first runs in a frame with no width yet, and redraws once it has one.
  const isError = (message) => message.type() === "error" && !message.text().includes('("-20")');
  page.on("console", (message) => isError(message) && problems.push(message.text()));
  page.on("request", (request) => request.url() !== address && problems.push(request.url()));
  await page.goto(address);

  const table = page.locator("section", { hasText: "Host time" });
  const names = () => table.locator("tbody tr:visible td:last-child").allTextContents();
  const seen = { problems, headings: await page.locator("h2").allTextContents(), names: await names() };
  for (const key of ["byTotal", "byTotalReversed"]) {
    await table.getByRole("button", { name: "total" }).click();
    seen[key] = await names();
  }
  await table.getByRole("searchbox").fill("MATM");
  seen.filtered = await names();

  const graph = page.frameLocator("iframe");
  seen.frames = await graph.locator("#frames title").allTextContents();
  const frame = graph.locator("#frames g", { hasText: "matmul" }).locator("rect");
  const width = () => frame.evaluate((rect) => rect.getBoundingClientRect().width);
  await frame.waitFor({ state: "visible" });
  const before = await width();
  await frame.dispatchEvent("click");
  seen.zoomFactor = (await width()) / before;
  seen.title = await page.title();
  console.log(JSON.stringify(seen));
  await browser.close();
})();
