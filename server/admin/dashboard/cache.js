// The cache: how each field with @cache has been answered, and purging.
import { purge } from "./api.js";
import { percent, whole } from "./figures.js";
import { redraw } from "./redraw.js";
import { ask, button, byId, el, headRow, input, tableRow, write } from "./view.js";

/** @import {Cache, CachedField} from "./api.js" */
/** @import {Column} from "./view.js" */

/** @type {(title: string, count: (field: CachedField) => number) => Column<CachedField>} */
const counted = (title, count) => ({ title, className: "number", cell: (field) => [whole(count(field))] });

/** @param {CachedField} field */
function hitRate({ hits, staleWhileRevalidate, misses }) {
  const served = hits + staleWhileRevalidate;
  return served + misses ? [percent(served / (served + misses))] : [];
}

/** @type {Column<CachedField>[]} */
const columns = [
  { title: "Field", className: "name", cell: ({ field }) => [el("b", "", field)] },
  { title: "Service", className: "text", cell: ({ service }) => [service] },
  { title: "Hit rate", className: "number", cell: hitRate },
  counted("Hits", (field) => field.hits),
  counted("Misses", (field) => field.misses),
  counted("Stale, refreshing", (field) => field.staleWhileRevalidate),
  counted("Stale, in outages", (field) => field.staleIfError),
  { title: "", className: "action", cell: ({ field }) => [button("Purge", field, () => confirmPurge("field", field))] },
];

/** @param {Cache} cache @param {(name: string) => boolean} matches */
export function drawCache({ fields, bytes, redisDown }, matches) {
  byId("cache").hidden = fields.length === 0;
  byId("redis-down").hidden = !redisDown;
  write("cache-size", `${(bytes / 2 ** 20).toFixed(1)} MiB held. Counts are since this gateway started.`);
  const shown = fields.filter(({ field, service }) => matches(field) || matches(service));
  redraw(byId("cached-fields"), [headRow(columns), ...shown.map((field) => tableRow(columns, field, `${field.field} ${field.service}`))]);
}

/** @param {"tag" | "field" | "service"} kind @param {string} name */
function confirmPurge(kind, name) {
  ask("purge-dialog", () => purge(input("purge-kind").value, input("purge-name").value.trim()));
  input("purge-kind").value = kind;
  input("purge-name").value = name;
}

byId("purge").onclick = () => confirmPurge("tag", "");
