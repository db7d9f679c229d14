import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { noBrowser, openPage, screenshot } from "./support/browser.ts";
import { startShop } from "./support/shop.ts";

const shop = await startShop();

/** Opens GraphiQL, which can reach nothing but the gateway, and runs an operation named Trial. */
async function run(t: TestContext, operation: string) {
  const page = await openPage(t);
  const faults: Error[] = [];
  page.on("pageerror", (error) => faults.push(error));
  await page.goto(shop.origin);
  await page.locator(".graphiql-query-editor .CodeMirror").click();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(operation);
  // GraphiQL parses after a pause, and until then takes a subscription for a query. Its tab shows when it has.
  await page.locator(".graphiql-tab-button", { hasText: "Trial" }).waitFor();
  await page.locator(".graphiql-execute-button").click();
  const shows = (text: string) => page.locator(".result-window").getByText(text).first().waitFor();
  return { page, faults, shows };
}

test("GraphiQL works offline, and shows deferred data as it arrives", { skip: noBrowser }, async (t) => {
  const { page, faults, shows } = await run(t, 'query Trial {\n  product(id: "1") {\n    name\n    delivery\n    ... @defer {\n      reviews { title }\n    }\n  }\n}');
  await shows("Product 1");
  shop.releaseReviews("1");
  await shows("Sturdy");
  await page.getByLabel("Show Documentation Explorer").click();
  await page.getByRole("link", { name: "Subscription" }).first().waitFor();
  await screenshot(page, "graphiql");
  assert.deepEqual(faults, []);
});

test("GraphiQL follows a subscription", { skip: noBrowser }, async (t) => {
  const { faults, shows } = await run(t, "subscription Trial { ticks(count: 3) { product { name } } }");
  await shows("Product p3");
  assert.deepEqual(faults, []);
});
