// The demo's panel. It changes the services themselves: the gateway is told nothing.
import { byId, h } from "./dom.js";

/**
 * @typedef {"healthy" | "slow" | "dead"} Condition
 * @typedef {{name: string, condition: Condition}} Service
 * @typedef {{services: Service[], ledger: {orders: number, charges: number}, dashboard: string}} Backstage
 */

/** @type {Condition[]} */
const conditions = ["healthy", "slow", "dead"];
const nonCore = ["sellers", "shipping", "reviews", "recommendations"];
const labels = { ready: "", stale: "stale", fallback: "fallback", missing: "null" };

/** @returns {Promise<Backstage>} */
const readBackstage = async () => (await fetch("backstage")).json();

/** @param {() => void} onChange is called when a service's condition has changed. */
export async function showPanel(onChange) {
  const { services, ledger, dashboard } = await readBackstage();

  /** @param {string[]} names @param {Condition} condition */
  async function set(names, condition) {
    await Promise.all(names.map((name) => fetch(`backstage/${name}/${condition}`, { method: "PUT" })));
    for (const name of names) {
      for (const button of byId(`service-${name}`).querySelectorAll("button")) button.ariaPressed = String(button.value === condition);
    }
    onChange();
  }

  for (const { name, condition } of services) {
    const buttons = conditions.map((value) =>
      h("button", { value, ariaPressed: String(value === condition), onclick: () => set([name], value) }, value === "healthy" ? "ok" : value));
    byId(nonCore.includes(name) ? "non-core" : "core").append(
      h("div", { id: `service-${name}`, className: "service", role: "group", ariaLabel: name }, h("span", {}, name), ...buttons),
    );
  }
  byId("kill").onclick = () => set(nonCore, "dead");
  byId("heal").onclick = () => set(services.map(({ name }) => name), "healthy");
  byId("dashboard").setAttribute("href", dashboard);
  await showLedger(ledger);
}

/**
 * Shows how many writes took effect, by the services' own count.
 * @param {Backstage["ledger"]} [known]
 */
export async function showLedger(known) {
  const { orders, charges } = known ?? (await readBackstage()).ledger;
  byId("orders").textContent = String(orders);
  byId("charges").textContent = String(charges);
}

let loadStart = 0;

export function clearTimeline() {
  loadStart = performance.now();
  byId("timeline").replaceChildren();
}

/**
 * Notes that a part of the page has arrived.
 * @param {string} part
 * @param {keyof typeof labels} state
 * @param {string} [code] says why it is degraded.
 */
export function record(part, state, code = "") {
  const elapsed = `${Math.round(performance.now() - loadStart)} ms`;
  const row = h("li", { title: code }, h("span", {}, part), h("em", {}, labels[state]), h("time", {}, elapsed));
  row.dataset.tone = state;
  byId("timeline").append(row);
}
