// The table of services, each with the fields that call it.
import { trafficColumns, whole } from "./figures.js";
import { redraw } from "./redraw.js";
import { switchButtons, switchTags } from "./switches.js";
import { byId, el, headRow, tableRow, tag, write } from "./view.js";

/** @import {Activity, Field, Service} from "./api.js" */
/** @typedef {Service | Field} Row */

/** The most rows drawn at once. The filter reaches the rest. */
const MAX_ROWS = 600;

/** The service with no name holds the fields that call none. @param {Activity} activity */
export const titleOf = ({ name }) => name || "In the gateway";
/** @param {Activity} activity */
export const toneOf = ({ traffic }) => (traffic.coreFailed ? "bad" : "warn");
/** @param {Record<string, number>} [counts] */
const mostFirst = (counts = {}) => Object.entries(counts).sort(([, a], [, b]) => b - a);
/** @param {Record<string, number>} [served] */
export const describeServed = (served) => mostFirst(served).map(([name, n]) => `${whole(n)} ${name.toLowerCase()}`).join(", ");

/** @type {import("./view.js").Column<Row>[]} */
const columns = [
  { title: "Name", className: "name", cell: (row) => ("role" in row ? [row.name, " ", el("small", "quiet", row.role)] : [titleOf(row)]) },
  { title: "State", className: "state", cell: state },
  ...trafficColumns("Calls/s", toneOf),
  { title: "Why", className: "reasons", cell: why },
  { title: "Non-core", className: "action", cell: switchButtons },
];

/** @param {Service[]} services @param {(name: string) => boolean} matches */
export function drawServices(services, matches) {
  const rows = services.flatMap((service) => {
    const isMatch = matches(titleOf(service));
    const fields = service.fields.filter(({ name }) => isMatch || matches(name));
    if (!isMatch && fields.length === 0) return [];
    return [service, ...fields].map((row) => ({ row, key: `${service.name} ${row.name}` }));
  });
  redraw(byId("services"), rows.slice(0, MAX_ROWS).map(({ row, key }) => tableRow(columns, row, key, "role" in row ? "field" : "service")));
  write("no-services", rows.length > MAX_ROWS ? `${rows.length - MAX_ROWS} more: use the filter.` : rows.length > 0 ? "" : "No service or field to show.");
}

/** @param {Row} row */
function state(row) {
  const { coreBreaker = "closed", nonCoreBreaker = "closed", shedding, inFlight = 0 } = row.protection ?? {};
  const tags = switchTags(row);
  if (coreBreaker !== "closed") tags.push(tag("bad", `core breaker ${coreBreaker}`));
  if (nonCoreBreaker !== "closed") tags.push(tag("warn", `breaker ${nonCoreBreaker}`));
  if (shedding) tags.push(tag("warn", "shedding,", `${whole(inFlight)} in flight`));
  if (tags.length > 0 || "role" in row || row.name === "") return tags;
  return [row.traffic.count ? tag(row.traffic.degraded ? "quiet" : "good", "breakers closed") : tag("quiet", "idle")];
}

/** A service says what went wrong, and its fields also what pages got instead. @param {Row} row */
function why(row) {
  const { why, served } = row.traffic;
  const codes = Object.entries(why ?? {}).map(([code, n]) => tag(toneOf(row), code, whole(n)));
  return "role" in row && served ? [...codes, el("small", "quiet", `served ${describeServed(served)}`)] : codes;
}

byId("services").before(el("thead", "", headRow(columns)));
