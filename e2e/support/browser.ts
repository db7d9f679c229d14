// Headless Chromium, cut off from everything but loopback.
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, type TestContext } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { root } from "./gateway.ts";

function findChromium(): string | undefined {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(dir, name)));
  return process.env.CHROMIUM ?? onPath.find((file) => existsSync(file));
}

/** A test's `skip` option. In CI nothing is skipped, so a missing browser fails. */
export const noBrowser = !findChromium() && !process.env.CI && "Chromium is not on PATH, and CHROMIUM is not set";

/** One browser serves all the tests of a file. */
let browser: Promise<Browser> | undefined;
after(async () => (await browser)?.close());

/** Opens a page with storage of its own, which closes when the test ends. */
export async function openPage(t: TestContext, viewport = { width: 1280, height: 800 }): Promise<Page> {
  browser ??= chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
  });
  const context = await (await browser).newContext({ viewport });
  t.after(() => context.close());
  return context.newPage();
}

/** Saves the page as .cache/screenshots/NAME.png, for a person to look at. */
export async function screenshot(page: Page, name: string): Promise<void> {
  const dir = join(root, ".cache", "screenshots");
  mkdirSync(dir, { recursive: true });
  await page.screenshot({ path: join(dir, `${name}.png`) });
}

export const selectedText = (page: Page) => page.evaluate(() => String(getSelection()).trim());
