// Runs the real mainstay binary for a test file.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** The repository's root. */
export const root = fileURLToPath(new URL("../..", import.meta.url));

let built = process.env.MAINSTAY_BIN;

/** The binary that MAINSTAY_BIN names, or else one built from this checkout. */
export function binary(): string {
  if (!built) {
    built = join(root, ".cache", "e2e", "mainstay");
    execFileSync("go", ["generate", "./server/graphiql"], { cwd: root, stdio: "inherit" });
    execFileSync("go", ["build", "-o", built, "."], { cwd: root, stdio: "inherit" });
  }
  return built;
}

export interface Running {
  /** As in http://127.0.0.1:1234. */
  origin: string;
  stop(): Promise<void>;
}

export interface Gateway extends Running {
  /** The GraphQL endpoint. */
  url: string;
  /** The admin port's origin. */
  admin: string;
  /** The project's directory. */
  dir: string;
  /** All that the process has printed. */
  output(): string;
  /** Sends the process a signal, such as SIGSTOP. */
  signal(name: NodeJS.Signals): void;
}

/** Starts an HTTP server on loopback, to stand behind a gateway or to serve a page. */
export async function startService(handler: RequestListener): Promise<Running> {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

/** An address on loopback that nothing listens on, as in 127.0.0.1:1234. */
export async function freeAddress(): Promise<string> {
  const placeholder = await startService(() => {});
  await placeholder.stop();
  return new URL(placeholder.origin).host;
}

export interface Addresses {
  listen: string;
  admin: string;
}

/**
 * Writes a project to a new directory, runs mainstay there and waits until it is ready.
 * `listen` and `admin` are added to the project's mainstay.yaml, if it has one.
 */
export async function startGateway(
  files: Record<string, string>,
  args: (addresses: Addresses) => string[] = () => ["serve"],
  given?: Addresses,
): Promise<Gateway> {
  const addresses = given ?? { listen: await freeAddress(), admin: await freeAddress() };
  const dir = mkdtempSync(join(tmpdir(), "mainstay-e2e-"));
  for (const [name, text] of Object.entries(files)) {
    const ports = name === "mainstay.yaml" ? `\nlisten: ${addresses.listen}\nadmin: {listen: "${addresses.admin}"}\n` : "";
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text + ports);
  }

  const child = spawn(binary(), args(addresses), { cwd: dir });
  const exited = once(child, "exit");
  const kill = () => child.kill();
  process.once("exit", kill);
  child.once("exit", () => process.off("exit", kill));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk: Buffer) => (output += chunk));

  const origin = `http://${addresses.listen}`;
  const stop = async () => {
    child.kill("SIGTERM");
    child.kill("SIGCONT"); // in case a test has paused it
    await exited;
    rmSync(dir, { recursive: true, force: true });
  };
  const giveUp = Date.now() + 60_000;
  while (!(await fetch(`${origin}/readyz`).then((response) => response.ok, () => false))) {
    if (child.exitCode !== null || Date.now() > giveUp) {
      await stop();
      throw new Error(`mainstay did not start:\n${output}`);
    }
    await sleep(50);
  }
  return { origin, url: `${origin}/graphql`, admin: `http://${addresses.admin}`, dir, output: () => output, signal: (name) => void child.kill(name), stop };
}
