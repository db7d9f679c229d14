// The dashboard's traffic page, as an operator's browser sees it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { noBrowser as skip, screenshot, selectedText } from "./support/browser.ts";
import { payUnclearly, pointAt, row, startBank, switchOff } from "./support/dashboard.ts";
import { ask, askMany, openDemo, openStrictPage, setCondition } from "./support/demo.ts";
import { startGateway, startService } from "./support/gateway.ts";

const PAGE = `query ProductPage { product(id: "mug") { stock { available } seller { name } delivery { maxDays } reviews { stars } recommendations { id } } }`;
const HOME = `query Home { products { name } }`;

test("the dashboard follows an outage, and its switches work", { skip }, async (t) => {
  const { demo, page } = await openDemo(t, { width: 1440, height: 1100 });
  await page.goto(demo.admin);
  await row(page, "shipping").getByText("idle").waitFor();

  await askMany(demo, 5, PAGE);
  await setCondition(demo, "shipping", "dead");
  await askMany(demo, 30, PAGE);
  await row(page, "shipping").getByText(/breaker (half-)?open/).waitFor();
  await row(page, "Product.delivery").getByText(/served \d+ fallback/).waitFor();

  await row(page, "reviews").getByRole("button", { name: "Switch off" }).click();
  await page.getByLabel("Comes back on").selectOption("1h");
  await page.getByRole("dialog").getByRole("button", { name: "Switch off" }).click();
  await page.getByText("reviews is off until").waitFor();
  assert.match(await ask(demo, PAGE), /SWITCHED_OFF/);
  await row(page, "Product.reviews").getByText("SWITCHED_OFF 1").waitFor();
  await row(page, "Product.reviews").getByText("off with its service").waitFor();
  assert.equal(await row(page, "Product.reviews").getByRole("button").count(), 0);
  await screenshot(page, "dashboard");
  await page.emulateMedia({ colorScheme: "dark" });
  await screenshot(page, "dashboard-dark");

  await row(page, "reviews").getByRole("button", { name: "Switch on" }).click();
  await page.locator("#switched").waitFor({ state: "hidden" });
  assert.doesNotMatch(await ask(demo, PAGE), /SWITCHED_OFF/);

  await page.getByRole("button", { name: "Show shipping" }).click();
  await row(page, "catalog").waitFor({ state: "detached" });
  assert.equal(await page.locator("#services tr").count(), 2);

  await demo.stop();
  await page.getByRole("status").getByText("The gateway is not answering").waitFor();
});

test("the cache's counts are shown, and a field and a tag can be purged", { skip }, async (t) => {
  let calls = 0;
  const service = await startService((_, response) => response.end(String(++calls)));
  t.after(service.stop);
  const gateway = await startGateway({
    "schema.graphqls": `type Query { n: Int! @http(service: "s", get: "/") @cache(ttl: "1h", tags: "\\"a & b\\"") }`,
    "mainstay.yaml": `services: {s: {url: "${service.origin}"}}`,
  });
  t.after(gateway.stop);
  for (let i = 0; i < 4; i++) await ask(gateway, "{ n }");
  const page = await openStrictPage(t);
  await page.goto(gateway.admin);
  await row(page, "Query.n", "cached-fields").getByText("75%").waitFor();

  const confirm = () => page.getByRole("dialog").getByRole("button", { name: "Purge" }).click();
  await page.getByRole("button", { name: "Purge Query.n" }).click();
  await screenshot(page, "dashboard-purge");
  await confirm();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  assert.match(await ask(gateway, "{ n }"), /"n":2/);

  await page.getByRole("button", { name: "Purge…" }).click();
  await page.getByRole("dialog").getByLabel("Name").fill("a & b");
  await confirm();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  assert.match(await ask(gateway, "{ n }"), /"n":3/);
  await screenshot(page, "dashboard-cache");
});

test("what has no non-core calls has no switch, and says why", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await page.goto(demo.admin);
  await row(page, "sellers").getByRole("button").waitFor();
  const refusals = { payments: /only writes/, "Product.stock": /core wherever it can be reached/, inventory: /only core calls/, catalog: /only core calls/ };
  for (const [target, why] of Object.entries(refusals)) {
    const response = await switchOff(demo, target);
    assert.equal(response.status, 400);
    assert.match((await response.json()).error, why);
    assert.deepEqual([await row(page, target).count(), await row(page, target).getByRole("button").count()], [1, 0]);
  }

  // The Go resolver of the recommendations turns out to call the catalog too.
  await ask(demo, PAGE);
  await row(page, "catalog").getByRole("button", { name: "Switch off" }).click();
  await page.getByText("It also has core calls, and those will go on.").waitFor();
  await page.getByRole("dialog").getByRole("button", { name: "Switch off" }).click();
  await row(page, "catalog").getByText("core calls go on").waitFor();
  assert.equal(await row(page, "Query.product").locator(".state").innerText(), "");
});

test("when only inventory is dead, it alone is named, with the page that it hurts", { skip }, async (t) => {
  const { demo, page } = await openDemo(t);
  await setCondition(demo, "inventory", "dead");
  await Promise.all([askMany(demo, 4, PAGE), askMany(demo, 9, HOME)]);
  await page.goto(demo.admin);
  // The slowest of the calls that outlived their pages has ended once it has a latency.
  await page.locator(`tr[data-key=" Product.recommendations"] [data-title=p99]`, { hasText: "s" }).waitFor();
  assert.deepEqual(await page.locator("#troubled li > span").allInnerTexts(), ["inventory 100% degraded"]);

  assert.deepEqual(await page.locator("#by-name .name").allInnerTexts(), ["ProductPage query", "Home query"]);
  assert.deepEqual(await page.locator("#by-name [data-title=Degraded]").allInnerTexts(), ["100%", "0%"]);
  assert.deepEqual(await page.locator("#by-name .reasons .bad").allInnerTexts(), ["Product.stock 4"]);
  for (const title of ["Requests/s", "p99"]) assert.match(await row(page, "Home", "by-name").locator(`[data-title="${title}"]`).innerText(), /\d/);

  await page.getByRole("button", { name: "Show inventory" }).click();
  await row(page, "Home", "by-name").waitFor({ state: "detached" });
  await row(page, "ProductPage", "by-name").waitFor();
});

test("a client that invents names does not push out the page that is hurt", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  await askMany(gateway, 2, "query Home { motto broken }");
  for (let round = 0; round < 6; round++) {
    await Promise.all(Array.from({ length: 50 }, (_, i) => ask(gateway, `query Invented${round}_${i} { __typename }`)));
  }
  await page.goto(gateway.admin);
  await page.locator("#by-name tr").first().getByText("Query.broken 2").waitFor();
  await page.getByRole("button", { name: "Show all 129" }).click();
  await row(page, "(other names)", "by-name").waitFor();
  await page.locator("#by-name tr").nth(128).waitFor();
});

test("a double click on Switch on switches on one thing", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  for (const target of ["flaky", "social"]) await switchOff(gateway, target);
  await page.goto(gateway.admin);
  const position = await pointAt(page.locator("#switched").getByRole("button", { name: "Switch on flaky" }));
  await page.mouse.down();
  await page.mouse.up();
  await row(page, "flaky").getByRole("button", { name: "Switch off" }).waitFor();
  // The second click comes after the redraw, as a double click's and as one of its own.
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.mouse.click(...position);

  await page.mouse.move(0, 0);
  await page.locator("#switched").getByText("flaky").waitFor({ state: "detached" });
  assert.deepEqual(await (await fetch(`${gateway.admin}/api/switches`)).json(), [{ target: "social" }]);
});

test("a row stays under the pointer, and keeps its focus and selection, while the page changes above it", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t, { width: 1024, height: 1100 })]);
  await switchOff(gateway, "flaky");
  await page.goto(gateway.admin);
  const button = row(page, "social").getByRole("button");
  await row(page, "social").locator(".name").selectText();
  await button.focus();
  const [, y] = await pointAt(button);
  const staysPut = async () => assert.ok(Math.abs((await button.boundingBox().then((box) => box!.y + box!.height / 2)) - y) < 2);

  await fetch(`${gateway.admin}/api/switches/flaky`, { method: "DELETE" });
  await page.locator("#switched").waitFor({ state: "hidden" });
  await staysPut();
  await Promise.all([ask(gateway, "query A { broken motto }"), ask(gateway, "query B { broken }"), payUnclearly(gateway, 1), switchOff(gateway, "social")]);
  await page.locator("#by-name tr").nth(2).waitFor();
  await button.getByText("Switch on").waitFor();
  await staysPut();
  assert.equal(await row(page, "social").locator("button:focus").count(), 1);
  assert.equal(await selectedText(page), "social");
});

test("at every width each figure is on the screen, in its row, and nothing covers a reason", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  await Promise.all([askMany(gateway, 30, "query AProductPageWithAVeryLongNameThatHasNowhereToBreakAtAll { motto broken }"), payUnclearly(gateway, 1)]);
  await askMany(gateway, 5, "{ broken }");
  await switchOff(gateway, "Query.broken");
  await ask(gateway, "{ broken }");

  for (const [hash, ready] of [["traffic", "SWITCHED_OFF"], ["writes", "Settle"]] as const) {
    await page.goto(`${gateway.admin}/#${hash}`);
    await page.locator(`#${hash} tbody`).getByText(ready).first().waitFor();
    for (const width of [390, 761, 1024, 1179, 1360, 1440]) {
      await page.setViewportSize({ width, height: 900 });
      const faults = await page.locator(`#${hash} tbody tr`).evaluateAll((rows) => rows.flatMap((tr) => [...tr.children].flatMap((td) => {
        const box = td.getBoundingClientRect();
        const overlaps = [...tr.children].some((other) => {
          const { left, right, top, bottom } = other.getBoundingClientRect();
          return other !== td && Math.min(right, box.right) - Math.max(left, box.left) > 1 && Math.min(bottom, box.bottom) - Math.max(top, box.top) > 1;
        });
        return overlaps || td.scrollWidth > td.clientWidth + 1 || box.right > innerWidth ? [td.textContent] : [];
      })));
      assert.deepEqual(faults, [], `${hash} at ${width}`);
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width);
      assert.equal(await page.locator(`#${hash} td:is(.number, .reasons, .text):not(:empty):not(:visible)`).count(), 0);
    }
  }
});

test("a hung gateway stops looking live long before its answer is given up", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  await page.goto(gateway.admin);
  await page.getByText("Live").waitFor();
  const failed: string[] = [];
  page.on("requestfailed", (request) => failed.push(request.url()));
  gateway.signal("SIGSTOP");
  await page.getByRole("status").getByText("The gateway is not answering").waitFor();
  assert.deepEqual(failed, []);
  gateway.signal("SIGCONT");
  await page.getByText("Live").waitFor();
});

test("the dashboard asks for the token, and takes another after any wrong one", { skip }, async (t) => {
  const project = { "schema.graphqls": `type Query { one: Int! @value(jq: "1") }`, "mainstay.yaml": "" };
  const [gateway, page] = await Promise.all([startGateway(project, () => ["serve", "--dev"]), openStrictPage(t)]);
  t.after(gateway.stop);
  await page.goto(gateway.admin);
  await page.getByText("Services and fields").waitFor();

  const token = "a-long-admin-token-ключ-0123456789";
  const settings = join(gateway.dir, "mainstay.yaml");
  writeFileSync(settings, readFileSync(settings, "utf8").replace("admin: {", `admin: {token: ${token}, `));
  const outcomes = { wrong: "That token was refused.", "“quoted”": "Character 1 is not plain ASCII", "a-鍵": "Character 3", "a\u0001b": "Character 2", [token]: "Services and fields" };
  for (const [typed, outcome] of Object.entries(outcomes)) {
    await page.getByLabel("admin token").fill(typed);
    await page.keyboard.press("Enter");
    await page.getByText(outcome).waitFor();
  }
  await page.reload();
  await page.getByText("Services and fields").waitFor();
});

test("another site's page cannot use the admin port", { skip }, async (t) => {
  const [gateway, page] = await Promise.all([startBank(t), openStrictPage(t)]);
  const site = await startService((_, response) => response.end("another site"));
  t.after(site.stop);
  await page.goto(site.origin);
  const response = page.waitForResponse(/api\/status/);
  await page.evaluate((url) => void (location.href = url), `${gateway.admin}/api/status`);
  assert.equal((await response).status(), 403);
});
