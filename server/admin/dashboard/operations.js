// The table of operations by name, which says which pages are hurt.
import { trafficColumns, whole } from "./figures.js";
import { redrawInPlace } from "./redraw.js";
import { byId, el, headRow, refresh, tableRow, tag, write } from "./view.js";

/** @import {NamedTraffic} from "./api.js" */

/** The rows shown until all are asked for. The most degraded come first. */
const FIRST_ROWS = 8;

/** @param {NamedTraffic} operation */
const titleOf = ({ name, type }) => name || (type ? "(no name)" : "(other names)");

/** @type {import("./view.js").Column<NamedTraffic>[]} */
const columns = [
  { title: "Name", className: "name", cell: (operation) => [titleOf(operation), " ", el("small", "quiet", operation.type)] },
  ...trafficColumns("Requests/s", (/** @type {NamedTraffic} */ { lost }) => (lost.some(({ core }) => core) ? "bad" : "warn")),
  { title: "Fields lost", className: "reasons", cell: ({ lost }) => lost.map(({ field, core, count }) => tag(core ? "bad" : "warn", field, whole(count))) },
];

let showsAll = false;

/** @param {NamedTraffic[]} operations @param {(name: string) => boolean} matches */
export function drawOperations(operations, matches) {
  const found = operations.filter((operation) => [titleOf(operation), ...operation.lost.flatMap(({ field, service }) => [field, service])].some(matches));
  const shown = showsAll ? found : found.slice(0, FIRST_ROWS);
  redrawInPlace(byId("by-name"), shown.map((operation) => tableRow(columns, operation, `${operation.type} ${operation.name}`)));
  write("no-names", found.length > 0 ? "" : operations.length > 0 ? "No operation matches the filter." : "No requests in this window.");
  write("all-names", found.length <= FIRST_ROWS ? "" : showsAll ? "Show fewer" : `Show all ${found.length}`);
}

byId("by-name").before(el("thead", "", headRow(columns)));
byId("all-names").onclick = () => {
  showsAll = !showsAll;
  refresh();
};
