// How traffic is shown, whether it is that of an operation, a service or a field.
import { el } from "./view.js";

/** @import {Point, Traffic} from "./api.js" */
/** @import {Child, Column, Tone} from "./view.js" */

export const rate = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 }).format;
export const whole = new Intl.NumberFormat("en").format;
/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${Number((share * 100).toFixed(1))}%`);
/** @param {number} ms */
export const latency = (ms) => (ms === 0 ? "–" : ms < 1 ? "<1 ms" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** A bar for each two seconds, with its degraded share in red. @param {Point[]} [history] */
export function bars(history = []) {
  const highest = Math.max(1, ...history.map(({ count }) => count));
  return el("span", "bars", ...history.map(({ count, degraded }) => {
    const bar = el("i", "");
    bar.style.height = `${Math.ceil((100 * count) / highest)}%`;
    bar.style.setProperty("--share", `${Math.ceil((100 * degraded) / Math.max(1, count))}%`);
    return bar;
  }));
}

/**
 * The columns that every table of traffic has.
 * @template {{traffic: Traffic}} Row
 * @param {string} rateTitle
 * @param {(row: Row) => Tone} toneOf gives the tone of a degraded share above zero.
 * @returns {Column<Row>[]}
 */
export function trafficColumns(rateTitle, toneOf) {
  /** @type {(title: string, figure: (row: Row) => Child) => Column<Row>} */
  const number = (title, figure) => ({ title, className: "number", cell: (row) => (row.traffic.count ? [figure(row)] : []) });
  return [
    { title: "Last minute", className: "chart", cell: ({ traffic: { history } }) => (history?.some(({ count }) => count) ? [bars(history)] : []) },
    number(rateTitle, ({ traffic }) => rate(traffic.perSecond)),
    number("p50", ({ traffic }) => latency(traffic.p50)),
    number("p99", ({ traffic }) => latency(traffic.p99)),
    number("Degraded", (row) => el("span", row.traffic.degraded ? toneOf(row) : "quiet", percent(row.traffic.degraded))),
  ];
}
