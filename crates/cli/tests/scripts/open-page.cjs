// Opens the page that the command line names, with no network, and prints what `use` saw as JSON.
const { chromium } = require("playwright-core");
const { pathToFileURL } = require("node:url");

module.exports = async (use) => {
  const address = pathToFileURL(process.argv[2]).href;
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  const page = await browser.newPage({ offline: true, hasTouch: true, permissions: ["clipboard-read", "clipboard-write"] });
  const seen = { problems: [] };
  page.on("pageerror", (error) => seen.problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && seen.problems.push(message.text()));
  page.on("request", (request) => request.url() !== address && seen.problems.push(request.url()));
  await page.goto(address);
  await use(page, seen);
  console.log(JSON.stringify(seen));
  await browser.close();
};
