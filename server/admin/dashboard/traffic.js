// The traffic page: how each service and field is doing, and the switches.
import { getStatus, switchOff, switchOn } from "./api.js";
import { ask, button, byId, el, input, redraw, refresh, tag, tile } from "./view.js";

/** @import {Activity, Point, Service, Status, Switch, Traffic} from "./api.js" */
/** @import {Child} from "./view.js" */

/** The most rows drawn at once. The filter reaches the rest. */
const MAX_ROWS = 600;
/** The title of the fields that call no service. */
const OWN_FIELDS = "In the gateway";

const rate = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 }).format;
const whole = new Intl.NumberFormat("en").format;
/** @param {number} share */
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${Number((share * 100).toFixed(1))}%`);
/** @param {number} ms */
const latency = (ms) => (ms === 0 ? "–" : ms < 1 ? "<1 ms" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
/** @param {Record<string, number>} [counts] */
const mostFirst = (counts = {}) => Object.entries(counts).sort(([, a], [, b]) => b - a);
/** @param {Record<string, number>} [served] */
const describeServed = (served) => mostFirst(served).map(([name, n]) => `${whole(n)} ${name.toLowerCase()}`).join(", ");

export async function drawTraffic() {
  const status = await getStatus(input("window").value);
  redraw(byId("summary"), summary(status));
  redraw(byId("troubled"), status.services.filter(({ traffic }) => traffic.degraded > 0).map(describeTrouble));
  redraw(byId("switched"), status.switches.map(describeSwitch));
  const off = new Set(status.switches.map(({ target }) => target));
  const rows = status.services.flatMap((service) => serviceRows(service, off));
  const shown = rows.slice(0, MAX_ROWS).map((draw) => draw());
  if (rows.length > MAX_ROWS) shown.push(el("tr", "", el("td", "quiet", `${rows.length - MAX_ROWS} more: use the filter`)));
  redraw(byId("services"), shown);
}

/** @param {Status} status */
function summary({ requests, calls }) {
  const refused = requests.why?.OVERLOADED;
  return [
    tile("Requests a second", rate(requests.perSecond), "", `${whole(requests.count)} in the window${refused ? `, ${whole(refused)} refused as overload` : ""}`, bars(requests.history)),
    tile("Latency, p99", latency(requests.p99), "", `p50 ${latency(requests.p50)}`),
    tile("Responses degraded", percent(requests.degraded), requests.degraded ? "warn" : "good", describeServed(calls.served) || "No values lost"),
    tile("Core calls failed", whole(calls.coreFailed), calls.coreFailed ? "bad" : "good", calls.coreFailed ? "Pages or writes are failing" : "Core data is getting through"),
  ];
}

/** The table keeps its order, so that no row moves under the pointer. Trouble is named above it. @param {Service} service */
function describeTrouble({ name, traffic }) {
  const title = name || OWN_FIELDS;
  const show = () => {
    input("filter").value = title;
    refresh();
  };
  const share = el("span", traffic.coreFailed ? "bad" : "warn", ` ${percent(traffic.degraded)} degraded `);
  return el("span", "", el("b", "", title), share, button("Show", title, show));
}

/** @param {Switch} off */
function describeSwitch({ target, until }) {
  const expiry = until ? `until ${new Date(until).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}` : "with no expiry";
  return el("span", "", el("b", "", target), ` is off ${expiry} `, onButton(target));
}

/** @param {string} target */
const onButton = (target) => button("Switch on", target, () => switchOn(target).then(refresh, (error) => alert(error.message)));

/** @param {string} target */
const offButton = (target) => button("Switch off", target, () => ask("switch-dialog", target, () => switchOff(target, input("expiry").value)));

/**
 * Returns a function to draw each row that passes the filter.
 * @param {Service} service
 * @param {Set<string>} off
 */
function serviceRows(service, off) {
  /** @param {Activity} activity */
  const matches = ({ name }) => (name || OWN_FIELDS).toLowerCase().includes(input("filter").value.trim().toLowerCase());
  const fields = service.fields.filter((field) => matches(service) || matches(field));
  if (!matches(service) && fields.length === 0) return [];
  return [
    () => row("service", [service.name || OWN_FIELDS], service, off),
    ...fields.map((field) => () => row("field", [field.name, el("small", "quiet", field.role)], field, off)),
  ];
}

/** @param {"service" | "field"} kind @param {Child[]} title @param {Activity} activity @param {Set<string>} off */
function row(kind, title, activity, off) {
  const { name, traffic, switchable } = activity;
  const figures = [rate(traffic.perSecond), latency(traffic.p50), latency(traffic.p99)];
  const cells = [
    title,
    state(kind, activity, off.has(name)),
    traffic.history?.some(({ count }) => count) ? [bars(traffic.history)] : [],
    ...figures.map((figure) => (traffic.count ? [figure] : [])),
    traffic.count ? [el("span", traffic.coreFailed ? "bad" : traffic.degraded ? "warn" : "quiet", percent(traffic.degraded))] : [],
    why(kind, traffic),
    off.has(name) ? [onButton(name)] : switchable ? [offButton(name)] : [],
  ];
  return el("tr", kind, ...cells.map((children) => el("td", "", ...children)));
}

/** @param {"service" | "field"} kind @param {Activity} activity @param {boolean} isOff */
function state(kind, { name, traffic, protection }, isOff) {
  const { coreBreaker = "closed", nonCoreBreaker = "closed", shedding, inFlight } = protection ?? {};
  const tags = [];
  if (isOff) tags.push(tag("warn", "switched off"));
  if (coreBreaker !== "closed") tags.push(tag("bad", `core breaker ${coreBreaker}`));
  if (nonCoreBreaker !== "closed") tags.push(tag("warn", `breaker ${nonCoreBreaker}`));
  if (shedding) tags.push(tag("warn", `shedding, ${whole(inFlight ?? 0)} in flight`));
  if (tags.length > 0 || kind === "field" || name === "") return tags;
  return [traffic.count ? tag(traffic.degraded ? "quiet" : "good", "breakers closed") : tag("quiet", "idle")];
}

/** A service says what went wrong, and its fields what pages got instead. @param {"service" | "field"} kind @param {Traffic} traffic */
function why(kind, traffic) {
  const tone = traffic.coreFailed ? "bad" : "warn";
  const codes = mostFirst(traffic.why).map(([code, n]) => tag(tone, `${code} ${whole(n)}`));
  return kind === "field" && traffic.served ? [...codes, el("small", "quiet", `served ${describeServed(traffic.served)}`)] : codes;
}

/** A bar for each two seconds, with its degraded share in red. @param {Point[]} [history] */
function bars(history = []) {
  const highest = Math.max(1, ...history.map(({ count }) => count));
  return el("span", "bars", ...history.map(({ count, degraded }) => {
    const bar = el("i", "");
    bar.style.height = `${Math.ceil((100 * count) / highest)}%`;
    bar.style.setProperty("--share", `${Math.ceil((100 * degraded) / Math.max(1, count))}%`);
    return bar;
  }));
}

input("filter").oninput = input("window").onchange = refresh;
