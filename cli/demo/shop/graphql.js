// All the GraphQL client that the shop needs. A real one would use Apollo, urql or Relay.

/** @typedef {{message: string, path?: (string | number)[], extensions?: {code?: string}}} GraphQLError */
/** @typedef {{path: (string | number)[], code: string, served: "STALE" | "FALLBACK"}} Degraded */
/**
 * @template Data
 * @typedef {{data: Data | null, errors: GraphQLError[], degraded: Degraded[]}} Result
 */

/** A failed operation, with the gateway's code for it. */
export class Failure extends Error {
  /** @param {GraphQLError | undefined} error */
  constructor(error) {
    super(error?.message ?? "The gateway sent no data.");
    this.code = error?.extensions?.code ?? "";
  }
}

/**
 * @param {object} request
 * @param {string} accept
 * @param {AbortSignal} [signal]
 */
const post = (request, accept, signal) =>
  fetch("/graphql", { method: "POST", headers: { "content-type": "application/json", accept }, body: JSON.stringify(request), signal });

/**
 * Runs an operation whose data is all needed, and throws a Failure without it.
 * @template Data
 * @param {{query: string, variables?: object, extensions?: object}} request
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
 * @param {{query: string, variables: object}} request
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

/**
 * Follows a subscription over graphql-ws until signal aborts.
 * @template Data
 * @param {{query: string, variables: object}} request
 * @param {AbortSignal} signal
 * @param {(data: Data) => void} onEvent
 */
export function subscribe(request, signal, onEvent) {
  const socket = new WebSocket(`ws://${location.host}/graphql`, "graphql-transport-ws");
  signal.addEventListener("abort", () => socket.close());
  socket.onopen = () => socket.send(JSON.stringify({ type: "connection_init" }));
  socket.onmessage = (event) => {
    const { type, payload } = JSON.parse(event.data);
    if (type === "connection_ack") socket.send(JSON.stringify({ type: "subscribe", id: "1", payload: request }));
    if (type === "ping") socket.send(JSON.stringify({ type: "pong" }));
    if (type === "next" && payload.data) onEvent(payload.data);
  };
}
