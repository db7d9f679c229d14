import type { CodegenConfig } from "@graphql-codegen/cli";

export default {
  // Or a file written by `mainstay schema`.
  schema: `${process.env.GATEWAY ?? "http://127.0.0.1:8080"}/graphql`,
  documents: ["src/*.tsx"],
  generates: {
    "src/generated/": { preset: "client", config: { useTypeImports: true } },
  },
} satisfies CodegenConfig;
