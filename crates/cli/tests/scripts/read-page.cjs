// Reads, sorts and filters a report's page.
require("./open-page.cjs")(async (page, seen) => {
  const table = page.locator("section", { hasText: "Host time" });
  const names = () => table.locator("tbody tr:visible td:last-child").allTextContents();
  seen.headings = await page.locator("h2").allTextContents();
  seen.names = await names();
  for (const key of ["byTotal", "byTotalReversed"]) {
    await table.getByRole("button", { name: "total" }).click();
    seen[key] = await names();
  }
  await table.getByRole("searchbox").fill("MATM");
  seen.filtered = await names();
  seen.frames = await page.locator(".frames button").allTextContents();
  seen.title = await page.title();
});
