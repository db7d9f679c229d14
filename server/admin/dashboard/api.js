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
 * @typedef {{name: string, traffic: Traffic, switchable: boolean, protection?: Protection}} Activity
 * @typedef {Activity & {role: "core" | "non-core" | "write"}} Field
 * @typedef {Activity & {fields: Field[]}} Service
 * @typedef {{target: string, until?: string}} Switch
 * @typedef {{requests: Traffic, calls: Traffic, services: Service[], switches: Switch[]}} Status
 * @typedef {"QUEUED" | "RUNNING" | "DONE" | "FAILED" | "UNKNOWN"} OperationStatus
 * @typedef {{id: string, field: string, service: string, status: OperationStatus, requestId: string, code?: string, created: string}} Operation
 * @typedef {Partial<Record<OperationStatus, number>>} Counts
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
 * Keeps the token for as long as this tab is open.
 * @param {string} token
 */
export const signIn = (token) => sessionStorage.setItem(TOKEN, token);

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/**
 * @template Answer
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} [parameters] Empty ones are left out.
 * @param {string} [body]
 * @returns {Promise<Answer>}
 */
async function call(method, path, parameters = {}, body = undefined) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, text]) => text));
  const headers = new Headers(hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {});
  const response = await fetch(`api/${path}?${query}`, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT) });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/** @type {(window: string) => Promise<Status>} */
export const getStatus = (window) => call("GET", "status", { window });

/** @type {(target: string, length: string) => Promise<Switch[]>} */
export const switchOff = (target, length) => call("PUT", `switches/${encodeURIComponent(target)}`, { for: length });

/** @type {(target: string) => Promise<Switch[]>} */
export const switchOn = (target) => call("DELETE", `switches/${encodeURIComponent(target)}`);

/** @type {(filter: {status: string, before: string, limit: string}) => Promise<Operation[]>} */
export const listOperations = (filter) => call("GET", "operations", filter);

/** @type {() => Promise<Counts>} */
export const countOperations = () => call("GET", "operations/counts");

/**
 * The result travels as typed: parsing it here would round its long numbers.
 * @type {(id: string, outcome: "done" | "failed", result: string) => Promise<object>}
 */
export const settle = (id, outcome, result) => call("POST", `operations/${encodeURIComponent(id)}/${outcome}`, {}, result);
