// @ts-check
// Steps through a function's passes on the page of a compiler's log.
require("./open-page.cjs")(async (/** @type {any} */ page, /** @type {Record<string, unknown>} */ seen) => {
  await page.getByLabel("Function").selectOption("first");
  await page.getByRole("button", { name: "Next" }).click();
  seen.caption = await page.locator(".caption").textContent();
  seen.removed = await page.locator("#steps del").allTextContents();
  seen.isLast = await page.getByRole("button", { name: "Next" }).isDisabled();
  await page.getByRole("button", { name: "Previous" }).click();
  await page.getByLabel("Whole IR").check();
  seen.whole = await page.locator("#steps pre").textContent();
});
