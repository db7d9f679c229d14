// `mainstay demo`, for the tests of the shop and the dashboard.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { Page } from "playwright-core";
import { openPage } from "./browser.ts";
import { type Gateway, startGateway } from "./gateway.ts";

/** Opens a page in which any uncaught error fails the test. So does one in another window that it opens. */
export async function openStrictPage(t: TestContext, viewport = { width: 1280, height: 920 }): Promise<Page> {
  const page = await openPage(t, viewport);
  const uncaught: Error[] = [];
  page.context().on("weberror", (error) => uncaught.push(error.error()));
  t.after(() => assert.deepEqual(uncaught, []));
  return page;
}

/** Runs a demo until the test ends. Given one that has stopped, it takes that one's addresses. */
export async function startDemo(t: TestContext, previous?: Gateway): Promise<Gateway> {
  const addresses = previous && { listen: new URL(previous.origin).host, admin: new URL(previous.admin).host };
  const demo = await startGateway({}, ({ listen, admin }) => ["demo", "--listen", listen, "--admin", admin], addresses);
  t.after(demo.stop);
  return demo;
}

export async function openDemo(t: TestContext, viewport?: { width: number; height: number }): Promise<{ demo: Gateway; page: Page }> {
  const [demo, page] = await Promise.all([startDemo(t), openStrictPage(t, viewport)]);
  return { demo, page };
}

/** Waits until an element of the shop is in a state. */
export const reaches = (page: Page, id: string, state: string) => page.locator(`#${id}[data-state=${state}]`).waitFor();

export async function ask(gateway: Gateway, query: string, headers: Record<string, string> = {}): Promise<string> {
  const response = await fetch(gateway.url, { method: "POST", headers: { "content-type": "application/json", ...headers }, body: JSON.stringify({ query }) });
  return response.text();
}

/** Sends a query many times at once. */
export const askMany = (gateway: Gateway, count: number, query: string) => Promise.all(Array.from({ length: count }, () => ask(gateway, query)));

export async function setCondition(demo: Gateway, service: string, condition: "healthy" | "slow" | "dead"): Promise<void> {
  await fetch(`${demo.origin}/shop/backstage/${service}/${condition}`, { method: "PUT" });
}

/** The writes that took effect, by the services' own count. */
export async function ledger(demo: Gateway): Promise<{ orders: number; charges: number }> {
  return (await (await fetch(`${demo.origin}/shop/backstage`)).json()).ledger;
}
