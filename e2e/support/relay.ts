import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { binary, root } from "./gateway.ts";

/**
 * Compiles the documents in one of e2e's folders as a project would: against the schema that its gateway prints.
 * The result loads an artifact by name. The ids of persisted documents go to persisted.json, if `persist` is set.
 */
export function compileRelay(project: string, folder: string, persist = false): <Artifact>(name: string) => Artifact {
  writeFileSync(join(project, "printed.graphql"), execFileSync(binary(), ["schema"], { cwd: project }));
  cpSync(join(root, "e2e", folder), join(project, "src"), { recursive: true });
  writeFileSync(join(project, "persisted.json"), "{}");
  writeFileSync(
    join(project, "relay.config.json"),
    JSON.stringify({
      src: "src",
      schema: "printed.graphql",
      language: "javascript",
      eagerEsModules: false,
      persistConfig: persist ? { file: "persisted.json", algorithm: "MD5" } : undefined,
    }),
  );
  execFileSync(join(root, "e2e", "node_modules", ".bin", "relay-compiler"), ["--noWatchman"], { cwd: project });
  const generated = createRequire(join(project, "src", "__generated__", "index.js"));
  return (name) => generated(`./${name}.graphql.js`);
}
