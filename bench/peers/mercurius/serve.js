// What every Mercurius contender shares: its fastest settings, and a pooled client.
import { gzipSync } from "node:zlib";
import Fastify from "fastify";
import mercurius from "mercurius";
import { Pool } from "undici";

/** @typedef {import("mercurius").MercuriusContext} Context */

/**
 * Returns a function that reads JSON from a service on the caller's behalf.
 * @param {string} origin
 * @returns {<T>(path: string, context: Context) => Promise<T>}
 */
export function service(origin) {
  const pool = new Pool(origin, { allowH2: true });
  return async (path, { reply }) => {
    const headers = { authorization: reply.request.headers.authorization };
    const { statusCode, body } = await pool.request({ method: "GET", path, headers });
    if (statusCode !== 200) {
      await body.dump();
      throw new Error(`the service answered ${statusCode}`);
    }
    return /** @type {Promise<never>} */ (body.json());
  };
}

/**
 * Serves a schema on $PORT, compiling each operation after its first run. With $COMPRESS, it answers in gzip at the fastest level.
 * @param {import("mercurius").MercuriusOptions} options
 */
export async function serve(options) {
  const app = Fastify();
  if (process.env.COMPRESS) {
    app.addHook("onSend", (_request, reply, body, done) => {
      reply.header("content-encoding", "gzip");
      done(null, gzipSync(String(body), { level: 1 }));
    });
  }
  app.register(mercurius, { jit: 1, ...options });
  await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT) });
}
