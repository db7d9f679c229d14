// The dashboard's writes page, as an operator's browser sees it.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { noBrowser as skip, screenshot } from "./support/browser.ts";
import { pay, payUnclearly, pointAt, row, startBank } from "./support/dashboard.ts";
import { ask, openDemo, openStrictPage, reaches, setCondition } from "./support/demo.ts";
import { noPostgres, startPostgres } from "./support/postgres.ts";

/** Searches for an order's payment, and waits until it is the only row. */
async function find(page: Page, order: number): Promise<void> {
  await page.getByLabel("Mutation", { exact: true }).selectOption("pay");
  await page.getByLabel("Key", { exact: true }).fill(String(order));
  await page.locator("#write-list tr:only-child").waitFor();
}

async function settleAsDone(page: Page, result: string): Promise<void> {
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("It happened").check();
  await dialog.getByLabel("Result as JSON").fill(result);
  await dialog.getByRole("button", { name: "Settle" }).click();
}

test("an operator finds an order's payment and settles it, and the waiting customer sees it", { skip }, async (t) => {
  const { demo, page: shop } = await openDemo(t);
  await setCondition(demo, "payments", "dead");
  await shop.goto(`${demo.origin}/shop/`);
  await shop.locator("#buy").click();
  await reaches(shop, "buy", "checking");

  const page = await openStrictPage(t);
  await page.goto(demo.admin);
  await page.getByRole("link", { name: "1 unknown" }).click();
  await page.locator("#write-list tr").nth(1).waitFor(); // the checkout, and the payment
  await find(page, 1001);
  await page.getByRole("button", { name: "Settle" }).click();
  const refusal = page.getByRole("dialog").getByRole("alert");
  await settleAsDone(page, "{reference");
  await refusal.getByText("is not JSON").waitFor();
  await settleAsDone(page, `"PAY-7"`);
  await refusal.getByText(`It must look like {"reference": String!}`).waitFor();
  await screenshot(page, "dashboard-settle");
  await settleAsDone(page, `{"reference": "PAY-7"}`);

  await page.locator("#unknown-badge").waitFor({ state: "hidden" });
  await shop.locator("#receipt").getByText("Receipt PAY-7").waitFor();
});

test("an empty result is settled only after a warning", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  await payUnclearly(gateway, 1);
  await page.goto(`${gateway.admin}/#writes`);
  await page.getByRole("button", { name: "Settle" }).click();
  const sent: string[] = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.url()));
  await settleAsDone(page, " ");
  await page.getByLabel("Settle it without a result").check();
  assert.deepEqual(sent, []);

  await page.getByRole("dialog").getByRole("button", { name: "Settle" }).dblclick();
  await page.locator("#write-list").getByText("DONE").waitFor();
  assert.equal(sent.length, 1);
});

test("new writes wait while the pointer is on the list, so Settle opens the one that it was on", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  await payUnclearly(gateway, 1);
  const wanted = await payUnclearly(gateway, 2);
  await page.goto(`${gateway.admin}/#writes`);
  await page.getByLabel("Status").selectOption("UNKNOWN");
  const position = await pointAt(page.getByRole("row").filter({ hasText: wanted }).getByRole("button"));

  // Meanwhile two more come, and somebody else settles the oldest.
  for (const order of [3, 4]) await payUnclearly(gateway, order);
  const [{ id }] = await (await fetch(`${gateway.admin}/api/operations?field=pay&key=1`)).json();
  await fetch(`${gateway.admin}/api/operations/${id}/failed`, { method: "POST" });
  await page.getByRole("button", { name: "Show 2 new" }).waitFor();
  await page.locator("#write-list tr").nth(1).getByText("FAILED").waitFor();
  await page.mouse.click(...position);
  await page.getByRole("dialog").getByText(wanted).waitFor();

  await page.getByRole("button", { name: "Cancel" }).click();
  await page.mouse.move(0, 0);
  await page.locator("#write-list tr").nth(2).waitFor();
  assert.equal(await page.locator("#write-list").getByText("FAILED").count(), 0);
});

test("on PostgreSQL, two instances share switches and writes, and both warn while it is down", { skip: skip || noPostgres }, async (t) => {
  const postgres = await startPostgres(t);
  const settings = `store: ${postgres.url}`;
  const [one, two, first, second] = await Promise.all([startBank(t, settings), startBank(t, settings), openStrictPage(t), openStrictPage(t)]);
  await Promise.all([first.goto(one.admin), second.goto(two.admin)]);

  await row(first, "social").getByRole("button", { name: "Switch off" }).click();
  await first.getByRole("dialog").getByRole("button", { name: "Switch off" }).click();
  await row(second, "Query.motto").getByText("off with its service").waitFor();
  assert.match(await ask(two, "{ motto }"), /SWITCHED_OFF/);

  const requestId = await payUnclearly(two, 1042);
  await payUnclearly(two, 1043);
  await first.getByRole("link", { name: "Writes" }).click();
  await first.locator("#write-list tr").nth(1).waitFor();
  await find(first, 1042);
  await first.getByRole("button", { name: "Settle" }).click();
  const facts = await first.locator("#facts").innerText();
  const [{ created }] = await (await fetch(`${one.admin}/api/operations?field=pay&key=1042`)).json();
  for (const fact of ["1042", requestId, new Date(created).toISOString()]) assert.ok(facts.includes(fact), `${fact} is not in ${facts}`);
  await settleAsDone(first, `{"reference": "PAY-7"}`);
  await first.locator("#write-list").getByText("DONE").waitFor();
  assert.equal(await pay(two, 1042), `{"data":{"pay":{"reference":"PAY-7"}}}`);

  await postgres.stop();
  for (const page of [first, second]) {
    await page.getByText("The store is not answering").waitFor();
    assert.equal(await page.getByRole("status").innerText(), "Live");
  }
  await first.getByText("The store could not be used").waitFor();
  await screenshot(second, "dashboard-store-down");
  await postgres.start();
  for (const page of [first, second]) await page.locator("#store-down").waitFor({ state: "hidden" });
});
