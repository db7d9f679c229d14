// Switching non-core data off and on.
import { switchOff, switchOn } from "./api.js";
import { keyed } from "./redraw.js";
import { ask, button, el, input, refresh, tag, write } from "./view.js";

/** @import {Activity, Switch} from "./api.js" */

/** @param {Switch} off */
export function describeSwitch({ target, until, coreCalls }) {
  const expiry = until ? `until ${new Date(until).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}` : "with no expiry";
  const text = el("span", "", el("b", "", target), ` is off ${expiry}${coreCalls ? ", apart from its core calls" : ""}`);
  return keyed(target, el("li", "", text, onButton(target)));
}

/** @param {Activity} activity */
export function switchTags({ name, switchedOffBy, coreCalls }) {
  if (!switchedOffBy) return [];
  const off = tag("warn", switchedOffBy === name ? "switched off" : "off with its service");
  return coreCalls ? [off, tag("quiet", "core calls go on")] : [off];
}

/** A field that is off with its service has no button, since neither would change anything. @param {Activity} activity */
export function switchButtons(activity) {
  if (activity.switchedOffBy) return activity.switchedOffBy === activity.name ? [onButton(activity.name)] : [];
  return activity.switchable ? [button("Switch off", activity.name, () => confirmOff(activity))] : [];
}

/** @param {string} target */
const onButton = (target) => button("Switch on", target, () => switchOn(target).then(refresh, (error) => alert(error.message)));

/** @param {Activity} activity */
function confirmOff({ name, coreCalls }) {
  write("switch-target", name);
  write("switch-core", coreCalls ? "It also has core calls, and those will go on." : "");
  ask("switch-dialog", () => switchOff(name, input("expiry").value));
}
