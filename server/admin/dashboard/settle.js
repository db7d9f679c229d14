// The dialog that records what became of a write whose outcome is unknown.
import { settle } from "./api.js";
import { redraw } from "./redraw.js";
import { ask, byId, el, input, write } from "./view.js";

/** @param {string} time */
export const localTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/**
 * @param {import("./api.js").Write} unknown
 * @param {string} key is the one that it was found by, or "". The store holds only a hash of it.
 * @param {string} shape is what its result must look like, or "".
 */
export function confirmSettling({ id, field, service, code, created, requestId }, key, shape) {
  const facts = {
    Mutation: field, Key: key, Service: service, Cause: code, Started: localTime(created),
    "In UTC": new Date(created).toISOString(), "Request id": requestId, "Write id": id,
  };
  redraw(byId("facts"), Object.entries(facts).flatMap(([name, text]) => (text ? [el("dt", "quiet", name), el("dd", "", el("code", "", text))] : [])));
  write("shape", shape);
  ask("settle-dialog", () => (input("happened").checked ? settle(id, "done", input("result").value.trim()) : settle(id, "failed", "")));
  warnOfEmptyResult();
}

/** A write that is settled without a result stays without one, so the operator must tick a box. */
function warnOfEmptyResult() {
  const isEmpty = input("happened").checked && ["", "null"].includes(input("result").value.trim());
  input("no-result").required = isEmpty;
  byId("no-result-warning").hidden = !isEmpty;
}

byId("settle-dialog").oninput = warnOfEmptyResult;
