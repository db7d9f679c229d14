// Subscriptions over the graphql-transport-ws protocol. With a bundler, use graphql-ws, which does all of this.
import { backoff, sleep } from "./retry.js";
import { authorization } from "./visitor.js";

/** @import {Request} from "./graphql.js" */

/** A connection can die without closing. One that has not answered a ping by the time of the next is given up. */
const PING_INTERVAL = 5000;

/**
 * Follows a subscription until signal aborts, and starts it again whenever it ends. No
 * event is missed by that, since each of the shop's begins with the current value.
 * @template Data
 * @param {Request} request
 * @param {AbortSignal} signal
 * @param {(data: Data) => void} onEvent
 * @param {() => void} [onLost]
 */
export async function subscribe(request, signal, onEvent, onLost) {
  for (let failures = 0; !signal.aborted; failures++) {
    await listen(request, signal, (/** @type {Data} */ data) => {
      failures = 0;
      onEvent(data);
    });
    if (!signal.aborted) onLost?.();
    await sleep(backoff(failures));
  }
}

/**
 * Runs a subscription on a socket of its own, and resolves when either ends.
 * @template Data
 * @param {Request} request
 * @param {AbortSignal} signal
 * @param {(data: Data) => void} onEvent
 */
function listen(request, signal, onEvent) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/graphql`, "graphql-transport-ws");
  /** @param {{type: string, id?: string, payload?: object}} message */
  const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));

  return new Promise((resolve) => {
    let heard = true;
    const pinging = setInterval(() => {
      if (!heard) return end();
      heard = false;
      send({ type: "ping" });
    }, PING_INTERVAL);

    function end() {
      clearInterval(pinging);
      signal.removeEventListener("abort", end);
      socket.close();
      resolve(undefined);
    }

    signal.addEventListener("abort", end);
    socket.onclose = end;
    socket.onopen = () => authorization().then((header) => send({ type: "connection_init", payload: { authorization: header } }), end);
    socket.onmessage = (event) => {
      const { type, payload } = JSON.parse(event.data);
      heard = true;
      if (type === "connection_ack") send({ type: "subscribe", id: "1", payload: request });
      if (type === "ping") send({ type: "pong" });
      if (type === "next" && payload.data) onEvent(payload.data);
      if (type === "error" || type === "complete") end();
    };
  });
}
