// What a real browser lets pages on other origins do with the visitor's cookies.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { noBrowser, openPage } from "./support/browser.ts";
import { startService } from "./support/gateway.ts";
import { startShop } from "./support/shop.ts";

const site = () => startService((_, response) => response.setHeader("Content-Type", "text/html").end("<title>site</title>"));
const [listed, foreign] = [await site(), await site()];
after(() => Promise.all([listed.stop(), foreign.stop()]));
const shop = await startShop(`origins: ["${listed.origin}"]`);

const post = (page: Page, query: string, type = "application/json") =>
  page.evaluate(
    ({ url, query, type }) =>
      fetch(url, { method: "POST", credentials: "include", headers: { "Content-Type": type }, body: JSON.stringify({ query }) }).then(
        (response) => response.text(),
        () => "blocked",
      ),
    { url: shop.url, query, type },
  );

const askBySocket = (page: Page, query: string) =>
  page.evaluate(
    ({ url, query }) =>
      new Promise<string>((resolve) => {
        const socket = new WebSocket(url, "graphql-transport-ws");
        socket.addEventListener("error", () => resolve("blocked"));
        socket.addEventListener("open", () => socket.send('{"type":"connection_init"}'));
        socket.addEventListener("message", ({ data }: MessageEvent<string>) => {
          if (data.includes("connection_ack")) socket.send(JSON.stringify({ type: "subscribe", id: "1", payload: { query } }));
          else resolve(data);
        });
      }),
    { url: shop.url.replace("http", "ws"), query },
  );

test("a cookie session works from a listed origin, and from no other", { skip: noBrowser }, async (t) => {
  const page = await openPage(t);
  await page.goto(listed.origin);
  await post(page, 'mutation { signIn(name: "first") }');
  assert.deepEqual((await page.context().cookies()).map(({ name }) => name).sort(), ["session", "theme"]);
  assert.match(await askBySocket(page, "{ viewer }"), /"viewer":"session=first"/);

  await page.goto(foreign.origin);
  const takeOver = 'mutation { signIn(name: "second") }';
  assert.equal(await post(page, takeOver), "blocked");
  assert.equal(await post(page, takeOver, "text/plain"), "blocked");
  assert.equal(await askBySocket(page, takeOver), "blocked");
  assert.equal((await page.goto(`${shop.url}?query=${encodeURIComponent(takeOver)}`))?.status(), 405);

  await page.goto(listed.origin);
  assert.equal(await post(page, "{ viewer }"), '{"data":{"viewer":"session=first"}}');
});
