// The demo's product page and panel, as a visitor's browser sees them.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page, WebSocketRoute } from "playwright-core";
import { noBrowser as skip, screenshot, selectedText } from "./support/browser.ts";
import { askMany, openDemo, reaches, setCondition, startDemo } from "./support/demo.ts";

const SECTIONS = ["seller", "delivery", "reviews", "recommendations"];

const control = (page: Page, service: string, name: string, pressed?: boolean) =>
  page.getByRole("group", { name: service, exact: true }).getByRole("button", { name, pressed });

async function isWhole(page: Page): Promise<void> {
  for (const id of SECTIONS) await page.locator(`#${id}[data-state=ready]:not([aria-busy])`).waitFor();
}

test("the shop still sells with every non-core service dead", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await isWhole(page);
  assert.equal(await page.locator("#recommendations a").count(), 4);
  await screenshot(page, "shop-healthy");

  await page.getByRole("button", { name: "Kill all four" }).click();
  const degraded = { seller: "missing", delivery: "fallback", reviews: "stale", recommendations: "missing" };
  for (const [id, state] of Object.entries(degraded)) await reaches(page, id, state);
  assert.deepEqual(await page.locator("#name, #price, #stock, .note:visible").allInnerTexts(), ["Storm Lantern", "$64.00", "24 in stock", "usual estimate", "cached"]);
  await screenshot(page, "shop-degraded");

  await page.getByRole("link", { name: "Enamel Mug" }).click();
  await reaches(page, "reviews", "missing"); // these were never cached
  await page.locator("#buy").click();
  await reaches(page, "buy", "paid");
});

test("slow core data shows as loading, and a slow section streams in after it", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await setCondition(demo, "reviews", "slow");
  const query = new Promise<() => Promise<void>>((held) => page.route("**/graphql", (route) => held(() => route.continue()), { times: 1 }));
  await page.goto(`${demo.origin}/shop/`);
  await page.getByText("Loading…").waitFor();
  await (await query)();

  await reaches(page, "reviews", "ready");
  assert.equal(await page.getByText("Loading…").isVisible(), false);
  const arrival = async (part: string) => parseInt(await page.locator(`#part-${part} time`).innerText());
  assert.ok((await arrival("core-data")) < (await arrival("reviews")));
});

test("without core data the shop says so, and comes back with it", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await control(page, "inventory", "dead").click();
  await page.getByRole("alert").waitFor();
  assert.equal(await page.locator("#buy").isVisible(), false);
  await screenshot(page, "shop-core-down");
  await control(page, "inventory", "ok").click();
  await page.locator("#buy").waitFor();
});

test("after healing, the page recovers by itself once the breakers have closed", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  for (const service of ["inventory", "sellers"]) await setCondition(demo, service, "dead");
  await page.goto(`${demo.origin}/shop/`);
  await page.getByRole("alert").waitFor();
  for (const field of ["seller { name }", "stock { available }"]) {
    for (let open = false; !open; ) open = (await askMany(demo, 10, `{ product(id: "mug") { ${field} } }`)).join().includes("CIRCUIT_OPEN");
  }
  await page.getByRole("button", { name: "Heal everything" }).click();
  await isWhole(page);
  await page.locator("#stock-lost").waitFor({ state: "hidden" });
});

test("a socket that drops, or goes silent, is opened again", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  const sockets: WebSocketRoute[] = [];
  let silent = false;
  await page.routeWebSocket("**/graphql", (socket) => {
    sockets.push(socket);
    if (!silent) socket.connectToServer();
  });
  await page.clock.install();
  await page.goto(`${demo.origin}/shop/`);
  await isWhole(page);

  // The sockets that replace this one never answer, until the page has given up on them too.
  silent = true;
  await sockets[0]!.close();
  await page.getByText("reconnecting").waitFor();
  await page.locator("#buy").click();
  await reaches(page, "buy", "paid");
  assert.equal(await page.locator("#stock").innerText(), "24 in stock");
  silent = false;
  for (let pings = 0; pings < 2; pings++) await page.clock.fastForward(5000);
  await page.getByText("23 in stock").waitFor();
  await page.getByText("reconnecting").waitFor({ state: "hidden" });
});

test("an unknown product is no outage, and an empty id is the front page", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  for (const id of ["anchor", "..", " ", "a/b", "<b>"]) {
    await page.goto(`${demo.origin}/shop/?${new URLSearchParams({ product: id })}`);
    await page.getByText("We don’t sell that").waitFor();
  }
  await page.goto(`${demo.origin}/shop/?product=`);
  await page.getByRole("heading", { name: "Storm Lantern" }).waitFor();
});

test("a second window follows the services, the counts, the stock and the purchase", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  const second = await page.context().newPage();
  for (const each of [second, page]) await each.goto(`${demo.origin}/shop/`);
  await control(page, "sellers", "dead").click();
  await page.locator("#buy").click();

  await control(second, "sellers", "dead", true).waitFor();
  await reaches(second, "seller", "missing");
  await second.locator("#receipt", { hasText: "Receipt PAY-0001" }).waitFor();
  await second.getByText("23 in stock").waitFor();
  await second.locator(".ledger", { hasText: /1 ordered\s+1 charged/ }).waitFor();
});

test("the panel says when the demo has stopped, and the next run starts afresh", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await page.locator("#buy").click();
  await reaches(page, "buy", "paid");

  await demo.stop();
  await page.getByText("The demo is not answering").waitFor();
  assert.equal(await page.getByRole("button", { name: "Kill all four" }).isDisabled(), true);

  await startDemo(t, demo);
  await reaches(page, "buy", "open");
  await page.getByText("24 in stock").waitFor();
  assert.equal(await page.locator("#stopped").isVisible(), false);
});

test("a redraw keeps the focus and the selected text", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await isWhole(page);
  const redraw = async (condition: "dead" | "healthy") => {
    await setCondition(demo, "sellers", condition);
    await reaches(page, "seller", condition === "dead" ? "missing" : "ready");
    await page.locator("#recommendations:not([aria-busy])").waitFor();
  };

  await page.locator("#recommendations a").first().focus();
  await redraw("dead");
  assert.equal(await page.locator("#recommendations a:focus").count(), 1);
  await page.locator(".review h3").first().selectText();
  await redraw("healthy");
  assert.equal(await selectedText(page), "Stayed lit all night");
});

test("on a phone the panel is within reach, with buttons for fingers", { skip }, async (t) => {
  const { demo, page } = await openDemo(t, { width: 390, height: 844 });
  await page.goto(`${demo.origin}/shop/`);
  await isWhole(page);
  const toggle = page.getByRole("button", { name: "Demo controls" });
  assert.ok((await toggle.boundingBox())!.y < 844);
  await toggle.click();
  for (const button of await page.locator("aside button").all()) {
    const { width, height } = (await button.boundingBox())!;
    assert.ok(width >= 44 && height >= 44, `${await button.innerText()} is ${width} by ${height}`);
  }
  await control(page, "sellers", "dead").click();
  await reaches(page, "seller", "missing");
  await screenshot(page, "shop-phone");
});

test("a service's text is never markup, and a phone needs no sideways scrolling", { skip }, async (t) => {
  const { demo, page } = await openDemo(t, { width: 390, height: 1400 });
  await page.route("**/graphql", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace(/"(name|title|body|description)":"/g, "$&<u>a</u>") });
  });
  await page.goto(`${demo.origin}/shop/`);
  await isWhole(page);
  assert.equal(await page.locator("#name").innerText(), "<u>a</u>Storm Lantern");
  assert.equal(await page.locator("u").count(), 0);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
});
