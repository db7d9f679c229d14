// The traffic page: the totals and what is wrong, above the tables of operations, of services and of the cache.
import { drawCache } from "./cache.js";
import { bars, latency, percent, rate, whole } from "./figures.js";
import { drawOperations } from "./operations.js";
import { keyed, redraw, redrawInPlace } from "./redraw.js";
import { describeServed, drawServices, titleOf, toneOf } from "./services.js";
import { describeSwitch } from "./switches.js";
import { button, byId, el, input, refresh, tile } from "./view.js";

/** @import {Service, Status} from "./api.js" */

/** @param {Status} status */
export function drawTraffic(status) {
  const filter = input("filter").value.trim().toLowerCase();
  /** @param {string} name */
  const matches = (name) => name.toLowerCase().includes(filter);
  redraw(byId("summary"), summary(status));
  redrawInPlace(byId("troubled"), status.services.filter(({ traffic }) => traffic.degraded > 0).map(describeTrouble));
  redrawInPlace(byId("switched"), status.switches.map(describeSwitch));
  drawOperations(status.byName, matches);
  drawServices(status.services, matches);
  drawCache(status.cache, matches);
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

/** The table of services keeps its order, so trouble is named above it. @param {Service} service */
function describeTrouble(service) {
  const title = titleOf(service);
  const show = () => {
    input("filter").value = title;
    refresh();
  };
  const share = el("span", toneOf(service), ` ${percent(service.traffic.degraded)} degraded`);
  return keyed(title, el("li", "", el("span", "", el("b", "", title), share), button("Show", title, show)));
}

input("filter").oninput = input("window").onchange = refresh;
