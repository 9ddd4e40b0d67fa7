// Sorts the page of two dumps of tensors, and reads its plot.
require("./open-page.cjs")(async (page, seen) => {
  const growth = page.locator("section", { hasText: "How the error grows" });
  await growth.getByRole("button", { name: "max error" }).click();
  seen.byError = await growth.locator("tbody td:last-child").allTextContents();
  seen.blamed = await growth.locator(".blamed").getAttribute("data-label");
  seen.scale = await growth.locator(".scale span").allTextContents();
});
