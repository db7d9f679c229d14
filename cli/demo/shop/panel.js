// The demo's panel. It changes the services themselves: the gateway is told nothing.
import { byId, draw, h } from "./dom.js";

/**
 * @typedef {"healthy" | "slow" | "dead"} Condition
 * @typedef {{name: string, condition: Condition}} Service
 * @typedef {{services: Service[], ledger: {orders: number, charges: number}, dashboard: string}} Backstage
 * @typedef {keyof typeof labels} PartState
 */

const POLL_INTERVAL = 1000;
const TIMEOUT = 3000;

/** @type {Condition[]} */
const conditions = ["healthy", "slow", "dead"];
const nonCore = ["sellers", "shipping", "reviews", "recommendations"];
const labels = { ready: "", stale: "stale", fallback: "fallback", missing: "null" };

/** @param {string} method @param {string} path */
async function backstage(method, path) {
  const response = await fetch(`backstage${path}`, { method, signal: AbortSignal.timeout(TIMEOUT) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

let wake = () => {};

/** Brings the panel up to date now, rather than at its next turn. */
export const refreshPanel = () => wake();

/**
 * Keeps the panel current, whichever window changes the services.
 * @param {() => void} onChange is called when a service's condition has changed, or the demo is back.
 */
export async function showPanel(onChange) {
  byId("restock").onclick = () => change([backstage("POST", "/restock")]);
  byId("panel-toggle").onclick = () => (byId("panel-toggle").ariaExpanded = String(byId("panel-toggle").ariaExpanded !== "true"));
  for (let shown; ; ) {
    const nextTurn = new Promise((resolve) => setTimeout((wake = () => resolve(undefined)), POLL_INTERVAL));
    /** @type {Backstage | undefined} */
    const state = await backstage("GET", "").then((response) => response.json()).catch(() => undefined);
    byId("stopped").hidden = Boolean(state);
    byId("controls").toggleAttribute("disabled", !state);
    if (state) drawPanel(state);
    const latest = state?.services.map(({ condition }) => condition).join() ?? "stopped";
    if (state && shown && latest !== shown) onChange();
    shown = latest;
    await nextTurn;
  }
}

/** The panel then shows what came of the requests, or that the demo has stopped. @param {Promise<Response>[]} requests */
const change = (requests) => Promise.allSettled(requests).then(refreshPanel);

/** @param {string[]} names @param {Condition} condition */
const set = (names, condition) => change(names.map((name) => backstage("PUT", `/${name}/${condition}`)));

/** @param {Backstage} state */
function drawPanel({ services, ledger, dashboard }) {
  for (const { name, condition } of services) {
    const row = byId(`service-${name}`) ?? addService(name);
    for (const button of row.querySelectorAll("button")) button.ariaPressed = String(button.value === condition);
  }
  byId("kill").onclick = () => set(nonCore, "dead");
  byId("heal").onclick = () => set(services.map(({ name }) => name), "healthy");
  byId("dashboard").setAttribute("href", dashboard);
  draw("orders", String(ledger.orders));
  draw("charges", String(ledger.charges));
}

/** @param {string} name */
function addService(name) {
  const buttons = conditions.map((value) => h("button", { value, onclick: () => set([name], value) }, value === "healthy" ? "ok" : value));
  const row = h("div", { id: `service-${name}`, className: "service", role: "group", ariaLabel: name }, h("span", {}, name), ...buttons);
  return byId(nonCore.includes(name) ? "non-core" : "core").appendChild(row);
}

let clicks = 0;

export const countClick = () => draw("clicks", String(++clicks));

let loadStart = 0;

/** @param {string} part */
const rowId = (part) => `part-${part.replace(" ", "-")}`;

/** @param {string[]} parts */
export const clearTimeline = (parts) => draw("timeline", ...parts.map((part) => h("li", { id: rowId(part) }, h("span", {}, part))));

export const startTimeline = () => (loadStart = performance.now());

/**
 * Notes that a part of the page has arrived.
 * @param {string} part
 * @param {PartState} state
 * @param {string} [code] says why it is degraded.
 */
export function record(part, state, code = "") {
  const elapsed = `${Math.round(performance.now() - loadStart)} ms`;
  Object.assign(byId(rowId(part)), { title: code }).dataset.tone = state;
  draw(rowId(part), h("span", {}, part), h("em", {}, labels[state]), h("time", {}, elapsed));
}
