// The writes page: the store's keyed and asynchronous writes, and the search for one.
import { countWrites, listMutations, listWrites } from "./api.js";
import { isInUse, keepStill, keyed, redraw } from "./redraw.js";
import { confirmSettling, localTime } from "./settle.js";
import { button, byId, el, headRow, input, refresh, tableRow, tag, tile, write } from "./view.js";

/** @import {Counts, Mutation, Write, WriteStatus} from "./api.js" */

const PAGE_SIZE = 50;

/** @type {Record<WriteStatus, import("./view.js").Tone>} */
const tones = { QUEUED: "quiet", RUNNING: "warn", DONE: "good", FAILED: "quiet", UNKNOWN: "bad" };

/** The search as it was last sent. `before` is the write after which the list begins, or "" for the newest. */
let search = { status: "", field: "", key: "", subject: "", before: "" };
/** @type {Write[]} The rows on the page. It is emptied when the search changes. */
let shown = [];
/** @type {Mutation[]} */
let mutations = [];

/** @type {import("./view.js").Column<Write>[]} */
const columns = [
  { title: "Mutation", className: "name", cell: ({ field, service }) => [field, " ", el("small", "quiet", service)] },
  { title: "Status", className: "state", cell: ({ status, code }) => [tag(tones[status], status), el("small", "quiet", code ?? "")] },
  { title: "Started", className: "text", cell: ({ created }) => [localTime(created)] },
  { title: "Request id", className: "text", cell: ({ requestId }) => [el("code", "", requestId)] },
  { title: "Write id", className: "text", cell: ({ id }) => [el("code", "", id)] },
  { title: "", className: "action", cell: (row) => (row.status === "UNKNOWN" ? [button("Settle", row.id, () => settle(row))] : []) },
];

/** @param {Write} row */
const settle = (row) => confirmSettling(row, search.key, mutations.find(({ field }) => field === row.field)?.result ?? "");

export const updateCounts = async () => drawCounts(await countWrites());

/** @param {Counts} counts */
function drawCounts({ UNKNOWN = 0, RUNNING = 0, QUEUED = 0 }) {
  write("unknown-badge", UNKNOWN ? `${UNKNOWN} unknown` : "");
  redraw(byId("unfinished"), [
    tile("Unknown", String(UNKNOWN), UNKNOWN ? "bad" : "good", "May or may not have happened"),
    tile("Running", String(RUNNING), "", "Sent, and waiting for a result"),
    tile("Queued", String(QUEUED), "", "Accepted, and not sent yet"),
  ]);
}

export async function updateWrites() {
  const asked = search;
  const [latest, counts, fields] = await Promise.all([listWrites({ ...asked, limit: String(PAGE_SIZE) }), countWrites(), listMutations()]);
  // A row that is held in place must still show its true status.
  const left = shown.map(({ id }) => id).filter((id) => !latest.some((row) => row.id === id));
  const known = [...latest, ...(left.length > 0 ? await listWrites({ id: left, limit: String(PAGE_SIZE) }) : [])];
  if (asked !== search) return;
  mutations = fields;
  const held = shown.flatMap(({ id }) => known.find((row) => row.id === id) ?? []);
  shown = held.length > 0 && mustHoldRows() ? held : latest;
  keepStill(() => {
    drawCounts(counts);
    drawList(latest);
  });
}

/** A new write would push every row down. A finger gives no warning that it is about to press one. */
const mustHoldRows = () => isInUse(byId("write-list")) || document.querySelector("dialog[open]") !== null || matchMedia("(hover: none)").matches;

/** @param {Write[]} latest */
function drawList(latest) {
  const waiting = latest.filter((row) => !shown.includes(row)).length;
  redraw(byId("field"), [new Option("Any mutation", ""), ...mutations.map(({ field }) => keyed(field, new Option(field)))]);
  redraw(byId("write-list"), shown.map((row) => tableRow(columns, row, row.id)));
  write("no-writes", shown.length > 0 ? "" : search.key ? "No write holds that key. One that failed has given its key up." : "No writes to show.");
  write("newest", waiting ? `Show ${waiting} new` : "Newest");
  input("newest").disabled = search.before === "" && waiting === 0;
  input("older").disabled = latest.length < PAGE_SIZE;
}

/** @param {string} before */
function startSearch(before) {
  const field = input("field").value;
  // Each mutation has keys of its own.
  input("key").disabled = input("subject").disabled = field === "";
  /** @param {string} id */
  const typed = (id) => (field ? input(id).value.trim() : "");
  search = { status: input("status").value, field, key: typed("key"), subject: typed("subject"), before };
  shown = [];
  refresh();
}

byId("write-list").before(el("thead", "", headRow(columns)));
byId("newest").onclick = byId("search").oninput = () => startSearch("");
byId("older").onclick = () => startSearch(shown.at(-1)?.id ?? search.before);
