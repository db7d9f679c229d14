// The writes page: the store's operations, and the settling of those whose outcome is unknown.
import { countOperations, listOperations, settle } from "./api.js";
import { ask, button, byId, el, input, redraw, refresh, tag, tile } from "./view.js";

/** @import {Operation, OperationStatus} from "./api.js" */

const PAGE_SIZE = 50;

/** @type {Record<OperationStatus, import("./view.js").Tone>} */
const tones = { QUEUED: "quiet", RUNNING: "warn", DONE: "good", FAILED: "quiet", UNKNOWN: "bad" };

/** The operation after which the list begins, or "" for the newest. */
let before = "";

/** @param {string} id */
function turnTo(id) {
  before = id;
  refresh();
}

export async function drawCounts() {
  const { UNKNOWN = 0, RUNNING = 0, QUEUED = 0 } = await countOperations();
  Object.assign(byId("unknown-badge"), { hidden: UNKNOWN === 0, textContent: `${UNKNOWN} unknown` });
  redraw(byId("unfinished"), [
    tile("Unknown", String(UNKNOWN), UNKNOWN ? "bad" : "good", "May or may not have happened"),
    tile("Running", String(RUNNING), "", "Sent, and waiting for a result"),
    tile("Queued", String(QUEUED), "", "Accepted, and not sent yet"),
  ]);
}

export async function drawWrites() {
  const [operations] = await Promise.all([listOperations({ status: input("status").value, before, limit: String(PAGE_SIZE) }), drawCounts()]);
  redraw(byId("operations"), operations.map(row));
  byId("no-operations").hidden = operations.length > 0;
  input("newest").disabled = before === "";
  input("older").disabled = operations.length < PAGE_SIZE;
  byId("older").onclick = () => turnTo(operations.at(-1)?.id ?? "");
}

/** @param {Operation} operation */
function row({ id, created, field, service, status, code, requestId }) {
  const record = () => (input("happened").checked ? settle(id, "done", input("result").value.trim()) : settle(id, "failed", ""));
  const cells = [
    [new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" })],
    [field],
    [service],
    [tag(tones[status], status), el("small", "quiet", code ?? "")],
    [el("code", "", id)],
    [el("code", "", requestId)],
    status === "UNKNOWN" ? [button("Settle", id, () => ask("settle-dialog", `${field} ${id}`, record))] : [],
  ];
  return el("tr", "", ...cells.map((children) => el("td", "", ...children)));
}

byId("newest").onclick = input("status").onchange = () => turnTo("");
