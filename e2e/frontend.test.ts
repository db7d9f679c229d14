// examples/frontend, built from the demo's schema and run before the demo.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { after, test } from "node:test";
import { noBrowser, openPage, screenshot } from "./support/browser.ts";
import { freeAddress, root, startGateway } from "./support/gateway.ts";

const demo = await startGateway({}, ({ listen, admin }) => ["demo", "--listen", listen, "--admin", admin]);
after(() => demo.stop());
const inExample = { cwd: join(root, "examples", "frontend"), env: { ...process.env, GATEWAY: demo.origin } };

test("graphql-codegen accepts the schema, and core fields are required in its types", () => {
  // The build compiles src/guarantees.ts.
  assert.match(execFileSync("npm", ["run", "build"], { ...inExample, encoding: "utf8" }), /built in/);
});

test("the example renders with one section failed and one late", { skip: noBrowser }, async (t) => {
  const { origin, port } = new URL(`http://${await freeAddress()}`);
  const vite = spawn("node_modules/.bin/vite", ["preview", "--host", "127.0.0.1", "--port", port], { ...inExample, stdio: "ignore" });
  t.after(() => vite.kill());
  while (vite.exitCode === null && !(await fetch(origin).catch(() => false))) await sleep(50);

  const page = await openPage(t);
  await page.goto(`${origin}/?drill=sellers=fail,reviews=200ms`);
  await page.getByText("in stock").waitFor();
  await page.getByText("The seller's details are unavailable.").waitFor();
  await page.getByRole("listitem").first().waitFor();
  await screenshot(page, "frontend");
});
