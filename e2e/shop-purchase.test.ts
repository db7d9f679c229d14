// Buying in the demo's shop. Whatever goes wrong, there is one order, one charge and a receipt.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page, Request, Route } from "playwright-core";
import { noBrowser as skip, screenshot } from "./support/browser.ts";
import { ledger, openDemo, openStrictPage, reaches, setCondition } from "./support/demo.ts";
import type { Gateway } from "./support/gateway.ts";

const message = (page: Page, text: string) => page.locator("#receipt", { hasText: text });
const isOperation = (request: Request, name: string) => new RegExp(`"(query|mutation) ${name}\\b`).test(request.postData() ?? "");

/** Holds the page's next request for an operation. It resolves once the hold is in place, to a function that waits for the request. */
async function holdNext(page: Page, name: string): Promise<() => Promise<Route>> {
  let hold: ((route: Route) => void) | undefined;
  const held = new Promise<Route>((resolve) => (hold = resolve));
  await page.route("**/graphql", (route) => {
    if (!hold || !isOperation(route.request(), name)) return route.fallback();
    hold(route);
    hold = undefined;
  });
  return () => held;
}

/** Settles the one unknown write, as an operator would. */
async function settle(demo: Gateway, outcome: "done" | "failed", result?: string): Promise<void> {
  const [{ id }] = await (await fetch(`${demo.admin}/api/operations?status=UNKNOWN`)).json();
  assert.equal((await fetch(`${demo.admin}/api/operations/${id}/${outcome}`, { method: "POST", body: result })).status, 200);
}

async function choose(page: Page, quantity: number): Promise<void> {
  await page.getByRole("button", { name: "One more" }).click({ clickCount: quantity - 1 });
}

test("the total, with shipping, is shown before it is charged", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await choose(page, 2);
  await page.getByText("Total $128.00 with free shipping.").waitFor();
  await page.getByRole("button", { name: "One fewer" }).click();
  await page.getByText("Total $70.00 with $6.00 shipping.").waitFor();
  await page.locator("#buy").click();
  await message(page, "Order 1001: $70.00 with $6.00 shipping. Receipt PAY-0001.").waitFor();
});

test("frantic clicking buys once", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  let answered = 0;
  const allAnswered = page.waitForResponse((response) => isOperation(response.request(), "Pay") && ++answered === 25);

  await choose(page, 2);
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
  await message(page, "PAY-0002").waitFor();
  assert.deepEqual(await ledger(demo), { orders: 2, charges: 2 });
});

test("a reload at any step resumes the same order", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await choose(page, 2);
  let held = await holdNext(page, "CreateCart");
  await page.locator("#buy").click();

  // Each write is lost once on its way out, and once on its way back.
  const steps = ["CreateCart", "SetQuantity", "Checkout", "Pay"].flatMap((name) => [{ name, arrives: false }, { name, arrives: true }]);
  for (const [i, { arrives }] of steps.entries()) {
    const route = await held();
    if (arrives) await route.fetch();
    held = await holdNext(page, steps[i + 1]?.name ?? "None");
    await page.reload();
    await page.locator("#buy").waitFor();
    assert.notEqual(await page.locator("#buy").innerText(), "Buy now");
  }
  const receipt = message(page, "Order 1001: $128.00 with free shipping. Receipt PAY-0001.");
  await receipt.waitFor();
  await page.reload();
  await receipt.waitFor();
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 1 });
});

test("a purchase outlives Back, and its window", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  const checkout = await holdNext(page, "Checkout");
  await page.locator("#buy").click();
  await (await checkout()).fetch();
  await page.getByRole("navigation").getByRole("link", { name: "Enamel Mug" }).click();
  await reaches(page, "buy", "open");

  const pay = await holdNext(page, "Pay");
  await page.goBack();
  await (await pay()).fetch();
  await page.close();
  const reopened = await page.context().newPage();
  await reopened.goto(`${demo.origin}/shop/`);
  await message(reopened, "Receipt PAY-0001").waitFor();
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 1 });
});

test("when the connection is cut at Paying, trying again brings the receipt", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  const pay = await holdNext(page, "Pay");
  await page.locator("#buy").click();
  const route = await pay();
  await route.fetch();
  await page.clock.pauseAt(Date.now() + 5000); // so that it is the click that tries again, and not the page's timer
  await route.abort("connectionreset");

  await message(page, "We can’t reach the shop").waitFor();
  await page.getByRole("button", { name: "Try again" }).click();
  await message(page, "Receipt PAY-0001").waitFor();
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 1 });
});

test("more than there is in stock is refused, and it can sell out and be restocked", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  const buy = async () => {
    await page.locator("#buy").click();
    await page.getByRole("button", { name: "Start a new order" }).click();
  };
  await choose(page, 9);
  await buy();
  await buy();
  await page.getByText("6 in stock", { exact: true }).waitFor();

  await page.locator("#buy").click();
  await page.getByText("We have only 6 left. Nothing was ordered.").waitFor();
  assert.deepEqual(await ledger(demo), { orders: 2, charges: 2 });
  await page.getByRole("button", { name: "One fewer" }).click({ clickCount: 3 });
  await buy();
  await page.getByRole("button", { name: "Sold out", disabled: true }).waitFor();

  await page.getByRole("button", { name: "Restock" }).click();
  await page.getByText("24 in stock").waitFor();
  await reaches(page, "buy", "open");
});

test("with orders dead nothing is ordered, and after healing it completes", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await setCondition(demo, "orders", "dead");
  await page.goto(`${demo.origin}/shop/`);
  await page.locator("#buy").click();
  await message(page, "We couldn’t place your order. You have not been charged.").waitFor();
  await setCondition(demo, "orders", "healthy");
  await page.getByRole("button", { name: "Try again" }).click();
  await message(page, "Receipt PAY-0001").waitFor();
});

test("an order whose outcome is unknown is being checked, and carries on once it is settled", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  const checkout = await holdNext(page, "Checkout");
  await page.locator("#buy").click();
  const route = await checkout();
  await setCondition(demo, "orders", "dead");
  await route.continue();
  const checking = message(page, "We are checking whether your order was placed");
  await checking.waitFor();

  await setCondition(demo, "orders", "healthy");
  await page.locator("#buy").click();
  await checking.waitFor();
  assert.deepEqual(await ledger(demo), { orders: 0, charges: 0 });

  await settle(demo, "failed");
  await message(page, "Receipt PAY-0001").waitFor();
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 1 });
});

test("a payment is followed across a dropped socket, and one that failed waits for its buyer", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await setCondition(demo, "payments", "dead");
  let dropped = false;
  await page.routeWebSocket("**/graphql", (socket) => {
    const server = socket.connectToServer();
    socket.onMessage(async (message) => {
      if (dropped || !String(message).includes("subscription Payment")) return server.send(message);
      dropped = true;
      await socket.close();
    });
  });
  await page.goto(`${demo.origin}/shop/`);
  await page.locator("#buy").click();
  await reaches(page, "buy", "checking");

  await setCondition(demo, "payments", "healthy");
  await settle(demo, "failed");
  await reaches(page, "buy", "failed");
  await page.reload();
  await reaches(page, "buy", "failed");
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 0 });
  await page.getByRole("button", { name: "Try again" }).click();
  await reaches(page, "buy", "paid");
  assert.deepEqual(await ledger(demo), { orders: 1, charges: 1 });
});

test("an outage of the page does not hide the receipt, and another visitor never sees it", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(`${demo.origin}/shop/`);
  await page.locator("#buy").click();
  await reaches(page, "buy", "paid");
  const other = await openStrictPage(t);
  await other.goto(`${demo.origin}/shop/`);
  await reaches(other, "buy", "open");

  await setCondition(demo, "catalog", "dead");
  await page.getByRole("alert").getByText("Receipt PAY-0001").waitFor();
});
