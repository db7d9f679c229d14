// The demo's shop, as a customer's browser sees it.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { noBrowser as skip, screenshot } from "./support/browser.ts";
import { ledger, openDemo, setCondition } from "./support/demo.ts";

const reaches = (page: Page, id: string, state: string) => page.locator(`#${id}[data-state=${state}]`).waitFor();
const press = (page: Page, service: string, name: string) => page.getByRole("group", { name: service }).getByRole("button", { name }).click();

test("the shop still sells with every non-core service dead", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  for (const id of ["seller", "reviews", "recommendations"]) await reaches(page, id, "ready");
  assert.equal(await page.locator("#recommendations a").count(), 4);
  await screenshot(page, "shop-healthy");

  await page.getByRole("button", { name: "Kill all four" }).click();
  const degraded = { seller: "missing", delivery: "fallback", reviews: "stale", recommendations: "missing" };
  for (const [id, state] of Object.entries(degraded)) await reaches(page, id, state);
  assert.deepEqual(await page.locator("#name, #price, #stock, .note").allInnerTexts(), ["Storm Lantern", "$64.00", "24 in stock", "usual estimate", "cached"]);
  await screenshot(page, "shop-degraded");

  await page.getByRole("link", { name: "Enamel Mug" }).click();
  await reaches(page, "reviews", "missing"); // these were never cached
  await page.locator("#buy").click();
  await reaches(page, "buy", "paid");
});

test("the product shows before a slow section, which then streams in", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await setCondition(demo, "reviews", "slow");
  await page.goto(`${demo.origin}/shop/`);
  await reaches(page, "reviews", "ready");
  const arrivals = await page.locator("#timeline span").allInnerTexts();
  assert.deepEqual([arrivals[0], arrivals.at(-1)], ["core data", "reviews"]);
});

test("without core data the shop says so, and comes back with it", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await press(page, "inventory", "dead");
  await page.getByRole("alert").waitFor();
  assert.equal(await page.locator("#buy").isVisible(), false);
  await screenshot(page, "shop-core-down");
  await press(page, "inventory", "ok");
  await page.locator("#buy").waitFor();
});

test("frantic clicking buys once", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  const isPay = (body: string | null) => body?.includes("mutation Pay") ?? false;
  let answered = 0;
  const allAnswered = page.waitForResponse((response) => isPay(response.request().postData()) && ++answered === 25);

  await page.getByRole("button", { name: "One more" }).click();
  await page.locator("#buy").click({ clickCount: 20 });
  await reaches(page, "buy", "paid");
  await page.locator("#buy").click({ clickCount: 5 });
  await allAnswered;
  await page.getByText("22 in stock").waitFor(); // by the subscription
  assert.equal(await page.locator("#receipt").innerText(), "Order 1001: $128.00 with free shipping. Receipt PAY-0001.");
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 1 });
  await screenshot(page, "shop-paid");

  // A slow provider outlasts the mutation's wait, so this receipt comes by subscription.
  await setCondition(demo, "payments", "slow");
  await page.getByRole("button", { name: "Start a new order" }).click();
  await page.locator("#buy").dblclick();
  await page.getByText("PAY-0002").waitFor();
  assert.deepEqual(await ledger(demo), { orders: 2, charges: 2 });
});

test("a service's text is never markup, and a phone needs no sideways scrolling", { skip }, async (t) => {
  const { demo, page } = await openDemo(t, { width: 390, height: 1400 });
  await page.route("**/graphql", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace(/"(name|title|body|description)":"/g, "$&<u>a</u>") });
  });
  await page.goto(`${demo.origin}/shop/`);
  await reaches(page, "reviews", "ready");
  assert.equal(await page.locator("#name").innerText(), "<u>a</u>Storm Lantern");
  assert.equal(await page.locator("u").count(), 0);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
  await screenshot(page, "shop-phone");
});
