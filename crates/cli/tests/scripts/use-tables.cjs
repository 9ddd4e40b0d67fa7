// Filters, sorts and opens a report's tables, and prints the page to page.pdf.
const { atBothWidths } = require("./looking.cjs");

require("./open-page.cjs")(async (page, all) => {
  const section = (title) => page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
  await atBothWidths(page, all, async () => {
    const seen = {};
    const host = section("Host time");
    await host.getByRole("searchbox").fill("op1");
    seen.filtered = [await host.locator("output").textContent(), await host.locator("tbody tr:visible").count()];
    await host.getByRole("searchbox").fill("");
    for (const key of ["Tab", "Tab", "Enter", "Enter"]) await page.keyboard.press(key);
    seen.firstAfterSortingByKeys = await host.locator("tbody td:last-child").first().textContent();

    const cell = section("Device time").locator("td.long").first();
    const isWhole = () => cell.locator("div").evaluate((name) => name.scrollHeight <= name.clientHeight);
    const wasCut = !(await isWhole());
    await cell.getByRole("button", { name: "More" }).press("Enter");
    seen.opensByKeys = wasCut && (await isWhole());
    await cell.locator("div").click({ clickCount: 3 });
    seen.tripleClick = await page.evaluate(() => getSelection().toString());
    seen.staysOpen = await isWhole();
    seen.nothingSticksOut = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
    return seen;
  });
  await page.reload();
  await page.pdf({ path: "page.pdf" });
});
