// What the tests of the dashboard have in common.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { Locator, Page } from "playwright-core";
import { ask } from "./demo.ts";
import { type Gateway, startGateway, startService } from "./gateway.ts";

/** The row of a service, a field or an operation. */
export const row = (page: Page, name: string, table = "services") =>
  page.locator(`#${table} tr`).filter({ has: page.locator(".name", { hasText: new RegExp(`^${name.replace(/[.()]/g, "\\$&")}( |$)`) }) });

/** Moves the pointer to the middle of an element, and returns where that is. */
export async function pointAt(element: Locator): Promise<[x: number, y: number]> {
  await element.hover();
  const { x, y, width, height } = (await element.boundingBox())!;
  return [x + width / 2, y + height / 2];
}

const BANK_SCHEMA = `
  type Query {
    motto: String @http(service: "social", get: "/ok")
    broken: String @http(service: "flaky", get: "/fail")
  }
  type Mutation { pay(order: ID!): Receipt! @http(service: "bank", post: "/fail") @idempotent(key: "$args.order") }
  type Receipt { reference: String! }`;

/** Runs a gateway in front of a bank that leaves every payment unknown. */
export async function startBank(t: TestContext, settings = ""): Promise<Gateway> {
  const service = await startService((request, response) => response.writeHead(request.url === "/ok" ? 200 : 502).end(`"yes"`));
  t.after(service.stop);
  const url = `url: "${service.origin}"`;
  const gateway = await startGateway({
    "schema.graphqls": BANK_SCHEMA,
    "mainstay.yaml": `services: {social: {${url}}, flaky: {${url}}, bank: {${url}, forward: [authorization]}}\n${settings}`,
  });
  t.after(gateway.stop);
  return gateway;
}

export const pay = (gateway: Gateway, order: number) => ask(gateway, `mutation { pay(order: ${order}) { reference } }`, { authorization: "Bearer buyer" });

/** Makes a payment whose outcome is unknown, and returns its request id. */
export async function payUnclearly(gateway: Gateway, order: number): Promise<string> {
  const { code, requestId } = JSON.parse(await pay(gateway, order)).errors[0].extensions;
  assert.equal(code, "OUTCOME_UNKNOWN");
  return requestId;
}

export const switchOff = (gateway: Gateway, target: string) => fetch(`${gateway.admin}/api/switches/${target}`, { method: "PUT" });
