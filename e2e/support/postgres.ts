// A PostgreSQL server of a test's own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { TestContext } from "node:test";
import { freeAddress } from "./gateway.ts";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65534;

const initdb = [...(process.env.PATH ?? "").split(delimiter), ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [])]
  .map((dir) => join(dir, "initdb"))
  .find((file) => existsSync(file));

/** A test's `skip` option. In CI nothing is skipped. */
export const noPostgres = !initdb && !process.env.CI && "PostgreSQL's initdb is not installed";

export interface Postgres {
  url: string;
  /** Stops it at once, as a crash would. */
  stop(): Promise<void>;
  start(): Promise<void>;
}

/** Runs a server until the test ends. */
export async function startPostgres(t: TestContext): Promise<Postgres> {
  const bin = dirname(realpathSync(initdb!));
  const dir = mkdtempSync(join(tmpdir(), "mainstay-postgres-"));
  const address = await freeAddress();
  // PostgreSQL refuses to run as root.
  const options = { cwd: dir, ...(process.getuid?.() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (options.uid) chownSync(dir, NOBODY, NOBODY);
  execFileSync(join(bin, "initdb"), ["-D", "data", "--username=mainstay", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8"], options);

  const postgres: Postgres = {
    url: `postgres://mainstay@${address}/postgres?sslmode=disable`,
    stop: async () => {},
    async start() {
      const server = spawn(join(bin, "postgres"), ["-D", "data", "-h", "127.0.0.1", "-p", address.split(":")[1]!, "-k", "", "-F"], options);
      const exited = once(server, "exit");
      postgres.stop = async () => void (server.kill("SIGQUIT"), await exited);
      let log = "";
      await new Promise((ready, fail) => {
        server.stderr.on("data", (chunk: Buffer) => (log += chunk).includes("ready to accept connections") && ready(undefined));
        exited.then(() => fail(new Error(`PostgreSQL did not start:\n${log}`)));
      });
    },
  };
  t.after(async () => {
    await postgres.stop();
    rmSync(dir, { recursive: true, force: true });
  });
  await postgres.start();
  return postgres;
}
