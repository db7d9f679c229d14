// The dashboard, as an operator's browser sees it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { noBrowser as skip, openPage, screenshot } from "./support/browser.ts";
import { openDemo, setCondition } from "./support/demo.ts";
import { type Gateway, startGateway, startService } from "./support/gateway.ts";

const PAGE = `{ product(id: "mug") { stock { available } seller { name } delivery { maxDays } reviews { stars } recommendations { id } } }`;

async function ask(gateway: Gateway, query: string): Promise<string> {
  const response = await fetch(gateway.url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ query }) });
  return response.text();
}

const visitors = (gateway: Gateway, count: number) => Promise.all(Array.from({ length: count }, () => ask(gateway, PAGE)));

test("the dashboard follows an outage, and its switches work", { skip }, async (t) => {
  const { demo, page } = await openDemo(t, { width: 1400, height: 1100 });
  await page.goto(demo.admin);
  const row = (name: string) => page.locator("#services tr").filter({ has: page.locator("td:first-child", { hasText: new RegExp(`^${name}`) }) });
  await row("shipping").getByText("idle").waitFor();

  await visitors(demo, 5);
  await setCondition(demo, "shipping", "dead");
  await visitors(demo, 30);
  await row("shipping").getByText(/breaker (half-)?open/).waitFor();
  await row("Product.delivery").getByText(/served \d+ fallback/).waitFor();
  assert.equal(await row("Query.products").getByRole("button").count(), 0, "core data has no switch");

  await row("reviews").getByRole("button", { name: "Switch off" }).click();
  await page.getByLabel("Comes back on").selectOption("1h");
  await screenshot(page, "dashboard-switch");
  await page.getByRole("dialog").getByRole("button", { name: "Switch off" }).click();
  await page.getByText("reviews is off until").waitFor();
  assert.match(await ask(demo, PAGE), /SWITCHED_OFF/);
  await row("Product.reviews").getByText("SWITCHED_OFF 1").waitFor();
  await screenshot(page, "dashboard");
  await page.emulateMedia({ colorScheme: "dark" });
  await screenshot(page, "dashboard-dark");

  await row("reviews").getByRole("button", { name: "Switch on" }).click();
  await page.locator("#switched").waitFor({ state: "hidden" });
  assert.doesNotMatch(await ask(demo, PAGE), /SWITCHED_OFF/);

  await page.getByRole("button", { name: "Show shipping" }).click();
  await row("catalog").waitFor({ state: "detached" });
  assert.equal(await page.locator("#services tr").count(), 2);

  await demo.stop();
  await page.getByText("The gateway is not answering").waitFor();
});

test("an operator settles an unknown payment, and the waiting customer sees it", { skip }, async (t) => {
  const { demo, page: shop } = await openDemo(t);
  await setCondition(demo, "payments", "dead");
  await shop.goto(`${demo.origin}/shop/`);
  await shop.locator("#buy").click();
  await shop.locator("#receipt").getByText("We are checking the payment").waitFor();

  const page = await shop.context().browser()!.newPage();
  await page.goto(demo.admin);
  await page.getByRole("link", { name: "1 unknown" }).click();
  await page.getByRole("button", { name: "Settle" }).waitFor();
  await screenshot(page, "dashboard-writes");
  await page.getByRole("button", { name: "Settle" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("It happened").check();
  await dialog.getByLabel("Result").fill("{reference");
  await dialog.getByRole("button", { name: "Settle" }).click();
  await dialog.getByText("is not JSON").waitFor();
  await screenshot(page, "dashboard-settle");
  await dialog.getByLabel("Result").fill(`{"reference": "BY-HAND"}`);
  await dialog.getByRole("button", { name: "Settle" }).click();

  await page.locator("#unknown-badge").waitFor({ state: "hidden" });
  await shop.locator("#receipt").getByText("Receipt BY-HAND").waitFor();
});

test("the dashboard asks for the token once the settings have one", { skip }, async (t) => {
  const project = { "schema.graphqls": `type Query { one: Int! @value(jq: "1") }`, "mainstay.yaml": "" };
  const gateway = await startGateway(project, () => ["serve", "--dev"]);
  t.after(gateway.stop);
  const page = await openPage(t);
  await page.goto(gateway.admin);
  await page.getByText("Services and fields").waitFor();

  const token = "a-long-admin-token-0123456789";
  const settings = join(gateway.dir, "mainstay.yaml");
  writeFileSync(settings, readFileSync(settings, "utf8").replace("admin: {", `admin: {token: ${token}, `));
  for (const [typed, outcome] of [["wrong", "That token was refused"], [token, "Services and fields"]] as const) {
    await page.getByLabel("admin token").fill(typed);
    await page.keyboard.press("Enter");
    await page.getByText(outcome).waitFor();
  }
});

test("another site's page cannot use the admin port", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  const site = await startService((_, response) => response.end("another site"));
  t.after(site.stop);
  await page.goto(site.origin);
  const response = page.waitForResponse(/api\/status/);
  await page.evaluate((url) => void (location.href = url), `${demo.admin}/api/status`);
  assert.equal((await response).status(), 403);
});
