// The admin API. Its URLs are relative, so the dashboard works under any path.

/**
 * @typedef {{count: number, degraded: number}} Point
 * @typedef {object} Traffic
 * @property {number} count
 * @property {number} perSecond
 * @property {number} degraded
 * @property {number} coreFailed
 * @property {number} p50
 * @property {number} p99
 * @property {Record<string, number>} [why]
 * @property {Record<string, number>} [served]
 * @property {Point[]} [history]
 * @typedef {{coreBreaker: string, nonCoreBreaker: string, inFlight: number, shedding: boolean}} Protection
 * @typedef {{name: string, traffic: Traffic, switchable: boolean, coreCalls: boolean, switchedOffBy?: string, protection?: Protection}} Activity
 * @typedef {Activity & {role: "core" | "non-core" | "write" | "shared fetch"}} Field
 * @typedef {Activity & {fields: Field[]}} Service
 * @typedef {{field: string, service: string, core: boolean, count: number}} LostField
 * @typedef {{name: string, type: "query" | "mutation" | "subscription" | "", traffic: Traffic, lost: LostField[]}} NamedTraffic
 * @typedef {{target: string, until?: string, coreCalls?: boolean}} Switch
 * @typedef {{field: string, service: string, hits: number, misses: number, staleWhileRevalidate: number, staleIfError: number}} CachedField
 * @typedef {{fields: CachedField[], bytes: number, redisDown: boolean}} Cache
 * @typedef {{requests: Traffic, calls: Traffic, byName: NamedTraffic[], services: Service[], switches: Switch[], cache: Cache, storeDown: boolean}} Status
 * @typedef {"QUEUED" | "RUNNING" | "DONE" | "FAILED" | "UNKNOWN"} WriteStatus
 * @typedef {{id: string, field: string, service: string, status: WriteStatus, requestId: string, code?: string, created: string}} Write
 * @typedef {Partial<Record<WriteStatus, number>>} Counts
 * @typedef {{field: string, result: string}} Mutation
 */

const TOKEN = "mainstay-admin-token";
const TIMEOUT = 10_000;

/** An answer that is not a success. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Tries a token, and keeps it for as long as this tab is open if the gateway takes it.
 * @param {string} token
 */
export async function signIn(token) {
  try {
    await call("GET", "switches", {}, undefined, token);
  } catch (error) {
    const odd = [...token].findIndex((character) => /[^ -~]/.test(character));
    if (odd < 0 && !(error instanceof Refusal)) throw error;
    throw new Error(`That token was refused.${odd < 0 ? "" : ` Character ${odd + 1} is not plain ASCII: copying may have changed it.`}`);
  }
  sessionStorage.setItem(TOKEN, token);
}

/**
 * @template Answer
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string | string[]>} [parameters] Empty ones are left out.
 * @param {string} [body]
 * @returns {Promise<Answer>}
 */
async function call(method, path, parameters = {}, body = undefined, token = sessionStorage.getItem(TOKEN)) {
  const query = new URLSearchParams(Object.entries(parameters).flatMap(([name, texts]) => [texts].flat().filter(Boolean).map((text) => [name, text])));
  // A header is bytes, and the gateway's token is UTF-8.
  const headers = new Headers(token ? { authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {});
  let response, answer;
  try {
    response = await fetch(`api/${path}?${query}`, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT) });
    answer = await response.json();
  } catch (cause) {
    throw new Error("The gateway is not answering", { cause });
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/** @type {(window: string) => Promise<Status>} */
export const getStatus = (window) => call("GET", "status", { window });

/** @type {(target: string, length: string) => Promise<Switch[]>} */
export const switchOff = (target, length) => call("PUT", `switches/${encodeURIComponent(target)}`, { for: length });

/** @type {(target: string) => Promise<Switch[]>} */
export const switchOn = (target) => call("DELETE", `switches/${encodeURIComponent(target)}`);

/** @type {(kind: string, name: string) => Promise<{everywhere: boolean}>} */
export const purge = (kind, name) => call("POST", "cache/purge", { [kind]: name });

/** @type {() => Promise<Mutation[]>} */
export const listMutations = () => call("GET", "mutations");

/** @type {(filter: Record<string, string | string[]>) => Promise<Write[]>} */
export const listWrites = (filter) => call("GET", "operations", filter);

/** @type {() => Promise<Counts>} */
export const countWrites = () => call("GET", "operations/counts");

/**
 * The result travels as typed: parsing it here would round its long numbers.
 * @type {(id: string, outcome: "done" | "failed", result: string) => Promise<object>}
 */
export const settle = (id, outcome, result) => call("POST", `operations/${encodeURIComponent(id)}/${outcome}`, {}, result);
