// `mainstay demo`, for the tests of the shop and the dashboard.
import type { TestContext } from "node:test";
import type { Page } from "playwright-core";
import { openPage } from "./browser.ts";
import { type Gateway, startGateway } from "./gateway.ts";

/** Runs a demo of its own for one test, and a browser in which any uncaught error fails that test. */
export async function openDemo(t: TestContext, viewport = { width: 1280, height: 920 }): Promise<{ demo: Gateway; page: Page }> {
  const demo = await startGateway({}, ({ listen, admin }) => ["demo", "--listen", listen, "--admin", admin]);
  const page = await openPage(t, viewport);
  const uncaught: Error[] = [];
  page.on("pageerror", (error) => uncaught.push(error));
  t.after(async () => {
    await demo.stop();
    if (uncaught[0]) throw uncaught[0];
  });
  return { demo, page };
}

export async function setCondition(demo: Gateway, service: string, condition: "healthy" | "slow" | "dead"): Promise<void> {
  await fetch(`${demo.origin}/shop/backstage/${service}/${condition}`, { method: "PUT" });
}

/** The writes that took effect, by the services' own count. */
export async function ledger(demo: Gateway): Promise<{ orders: number; charges: number }> {
  return (await (await fetch(`${demo.origin}/shop/backstage`)).json()).ledger;
}
