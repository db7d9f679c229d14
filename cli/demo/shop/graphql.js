// Queries and mutations over HTTP. The demo has no bundler and works offline; a real shop would use Apollo, urql or Relay.
import { authorization, startOver } from "./visitor.js";

/** Longer than the gateway's coreDeadline, so that only a connection that has died reaches it. */
const TIMEOUT = 20_000;

/** @typedef {{query: string, variables?: object}} Request */
/** @typedef {"DONE" | "FAILED" | "UNKNOWN"} Outcome */
/** @typedef {{message: string, path?: (string | number)[], extensions?: {code?: string, outcome?: Outcome}}} GraphQLError */
/** @typedef {{path: (string | number)[], code: string, served: "STALE" | "FALLBACK"}} Degraded */
/**
 * @template Data
 * @typedef {{data: Data | null, errors: GraphQLError[], degraded: Degraded[]}} Result
 */

/** An error that the gateway answered with. */
export class Failure extends Error {
  /** @param {GraphQLError | undefined} error */
  constructor(error) {
    super(error?.message ?? "The gateway sent no data.");
    this.code = error?.extensions?.code ?? "";
    /** What became of a mutation's write. */
    this.outcome = error?.extensions?.outcome ?? "UNKNOWN";
  }
}

/**
 * @param {Request} request
 * @param {string} accept
 * @param {...AbortSignal} signals
 */
async function post(request, accept, ...signals) {
  const headers = { "content-type": "application/json", accept, authorization: await authorization() };
  const signal = AbortSignal.any([...signals, AbortSignal.timeout(TIMEOUT)]);
  const response = await fetch("/graphql", { method: "POST", headers, body: JSON.stringify(request), signal });
  if (response.status === 401) startOver(headers.authorization);
  return response;
}

/**
 * Runs an operation whose data is all needed, and throws a Failure without it.
 * @template Data
 * @param {Request} request
 * @returns {Promise<Data>}
 */
export async function run(request) {
  const { data, errors } = await (await post(request, "application/json")).json();
  if (!data || errors) throw new Failure(errors?.[0]);
  return data;
}

/**
 * Runs a query with @defer, and yields the result so far as each part arrives.
 * @template Data
 * @param {Request} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Result<Data>>}
 */
export async function* stream(request, signal) {
  const response = await post(request, "multipart/mixed;deferSpec=20220824, application/json", signal);
  /** @type {Result<Data>} */
  const result = { data: null, errors: [], degraded: [] };
  for await (const line of lines(response)) {
    // The gateway puts each payload on one line. The other lines are multipart's framing.
    if (!line.startsWith("{")) continue;
    const payload = JSON.parse(line);
    result.data ??= payload.data;
    result.errors.push(...(payload.errors ?? []));
    result.degraded = payload.extensions?.degraded ?? result.degraded;
    for (const { path, data, errors = [] } of payload.incremental ?? []) {
      let target = /** @type {any} */ (result.data);
      for (const key of path) target = target[key];
      Object.assign(target, data);
      result.errors.push(...errors);
    }
    yield result;
  }
}

/** @param {Response} response */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const whole = (rest + chunk.value).split("\r\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
  yield rest;
}
