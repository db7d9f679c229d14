// Keeps the open page live, and says when it is not.
import { getStatus, Refusal, signIn } from "./api.js";
import { keepStill } from "./redraw.js";
import { drawTraffic } from "./traffic.js";
import { byId, input, refresh, write } from "./view.js";
import { updateCounts, updateWrites } from "./writes.js";

const INTERVAL = 1000;
/** How often the other pages count the unknown writes, for the badge. */
const BADGE_INTERVAL = 5000;
/** How long an answer may take before the figures on the page no longer count as live. */
const PATIENCE = 1500;

/** @type {boolean | undefined} It is not known until the first answer. */
let isSignedIn;

const openPage = () => (location.hash === "#writes" ? "writes" : "traffic");

function showPage() {
  for (const id of ["traffic", "writes"]) {
    byId(id).hidden = !isSignedIn || id !== openPage();
    byId(`to-${id}`).ariaCurrent = byId(id).hidden ? null : "page";
  }
  byId("sign-in").hidden = isSignedIn !== false;
}

/** @param {"good" | "bad" | "quiet"} tone @param {string} text */
function report(tone, text) {
  byId("connection").className = tone;
  write("connection", text);
}

/** The status never waits for the store, so it tells a dead store from a dead gateway on every page. */
async function updateStatus() {
  const overdue = setTimeout(() => report("bad", "The gateway is not answering"), PATIENCE);
  try {
    const status = await getStatus(input("window").value);
    isSignedIn = true;
    keepStill(() => {
      report("good", "Live");
      byId("store-down").hidden = !status.storeDown;
      if (openPage() === "traffic") drawTraffic(status);
    });
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      isSignedIn = false;
      report("quiet", "Signed out");
    } else {
      report("bad", /** @type {Error} */ (error).message);
    }
  }
  clearTimeout(overdue);
  showPage();
}

async function updateFromStore() {
  try {
    await (openPage() === "writes" ? updateWrites() : updateCounts());
    write("writes-problem", "");
  } catch (error) {
    write("writes-problem", /** @type {Error} */ (error).message);
  }
}

/**
 * Runs update again and again, and at once when something has changed. Runs never overlap, so an old answer never covers a newer one.
 * @param {() => Promise<void>} update @param {() => number} interval
 */
async function poll(update, interval) {
  let wake = () => {};
  for (const event of ["refresh", "hashchange", "visibilitychange"]) addEventListener(event, () => wake());
  for (;;) {
    const nextTurn = new Promise((resolve) => setTimeout((wake = () => resolve(undefined)), interval()));
    await Promise.all([nextTurn, document.hidden || update()]);
  }
}

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  write("sign-in-problem", await signIn(input("token").value.trim()).then(() => "", (error) => error.message));
  refresh();
};
addEventListener("hashchange", () => {
  showPage();
  scrollTo(0, 0);
});

poll(updateStatus, () => INTERVAL);
poll(updateFromStore, () => (openPage() === "writes" ? INTERVAL : BADGE_INTERVAL));
