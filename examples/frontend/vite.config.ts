import { defineConfig } from "vite";

// The dev server passes /graphql on, so the gateway needs no `origins`.
export default defineConfig({
  server: { proxy: { "/graphql": process.env.GATEWAY ?? "http://127.0.0.1:8080" } },
});
