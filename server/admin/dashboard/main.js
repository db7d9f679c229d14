// Keeps the open page live.
import { hasToken, Refusal, signIn } from "./api.js";
import { drawTraffic } from "./traffic.js";
import { byId, input, refresh } from "./view.js";
import { drawCounts, drawWrites } from "./writes.js";

const INTERVAL = 1000;

/** @param {"good" | "bad" | "quiet"} tone @param {string} text */
function report(tone, text) {
  if (byId("connection").textContent !== text) Object.assign(byId("connection"), { className: tone, textContent: text });
}

/** @param {"traffic" | "writes" | "sign-in"} page */
function show(page) {
  for (const id of ["traffic", "writes", "sign-in"]) byId(id).hidden = id !== page;
  for (const id of ["traffic", "writes"]) byId(`to-${id}`).ariaCurrent = id === page ? "page" : null;
}

async function update() {
  const page = location.hash === "#writes" ? "writes" : "traffic";
  try {
    await (page === "writes" ? drawWrites() : drawTraffic());
    report("good", "Live");
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      report(hasToken() ? "bad" : "quiet", hasToken() ? "That token was refused" : "Signed out");
      return show("sign-in");
    }
    report("bad", error instanceof Refusal ? error.message : "The gateway is not answering");
  }
  show(page);
}

/** Resolves when it is time for the next update. */
const nextTurn = () =>
  new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(wake, INTERVAL);
  });

let wake = () => {};
for (const event of ["refresh", "hashchange", "visibilitychange"]) addEventListener(event, () => wake());

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(input("token").value.trim());
  refresh();
};

// The badge is on a slow beat of its own, so that a store that is down cannot hold up the traffic page.
const updateBadge = () => document.hidden || drawCounts().catch(() => {});
setInterval(updateBadge, 5 * INTERVAL);
updateBadge();

// Updates run one at a time, so an old answer never covers a newer one.
for (;;) await Promise.all([nextTurn(), document.hidden || update()]);
