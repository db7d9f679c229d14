// The controls for buying. The button stays enabled during a purchase and every click is
// sent, on purpose: it is the gateway that turns them into one order and one charge.
import { byId, draw, money } from "./dom.js";
import { countClick, refreshPanel } from "./panel.js";
import { Purchase } from "./purchase.js";

/** @import {Progress, Totals} from "./purchase.js" */

/** The quantities that can be chosen. */
export const QUANTITIES = [1, 2, 3, 4, 5, 6, 7, 8, 9];

/** The button's label in each state. */
const labels = {
  open: "Buy now",
  "sold-out": "Sold out",
  ordering: "Ordering…",
  paying: "Paying…",
  checking: "Checking…",
  unanswered: "Try again",
  failed: "Try again",
  paid: "✓ Paid",
};

/** @param {Totals} totals */
const describeTotals = ({ total, shipping }) => `${money(total)} with ${shipping ? money(shipping) : "free"} shipping.`;

/**
 * Returns the state of a purchase, and what to tell the buyer. None of it says more than is known.
 * @param {Progress} progress
 * @returns {[keyof typeof labels, string]}
 */
function describe({ basket, order, payment, failure }) {
  if (basket && payment?.status === "DONE") {
    return ["paid", `Order ${order}: ${describeTotals(basket.cart.totals)} ${payment.result ? `Receipt ${payment.result.reference}.` : "It is paid."}`];
  }
  if (payment?.status === "FAILED") return ["failed", `The payment for order ${order} failed. You have not been charged.`];
  if (payment?.status === "UNKNOWN" || (order && !payment && (failure === "UNKNOWN" || failure === "DONE"))) {
    return ["checking", `We are checking the payment for order ${order}. You won’t be charged twice.`];
  }
  if (payment || !failure) return order ? ["paying", `Order ${order} is placed.`] : ["ordering", ""];
  switch (failure) {
    case "UNANSWERED":
      return ["unanswered", "We can’t reach the shop, and will keep trying. You won’t be charged twice."];
    case "UNKNOWN":
      return ["checking", "We are checking whether your order was placed. You have not been charged, and this page will carry on when we know."];
    case "DONE":
      return ["checking", "Your order was placed, but we can’t find its number. You have not been charged."];
    case "FAILED":
      return ["failed", order ? `We couldn’t take the payment for order ${order}. You won’t be charged twice.` : "We couldn’t place your order. You have not been charged."];
  }
}

/** The part of the page that sells one product. */
export class Checkout {
  #purchase;
  #quantity = 1;
  /** @type {Totals[]} The price of each of QUANTITIES. */
  #quotes = [];
  #available = Infinity;
  /** Why the last purchase was refused, for as long as that still holds. */
  #refusal = "";

  /** @param {string} productId */
  constructor(productId) {
    this.#purchase = new Purchase(productId, {
      onChange: () => {
        this.#draw();
        refreshPanel();
      },
      onRefusal: (reason) => this.#choose(this.#quantity, `${reason} Nothing was ordered.`),
    });
    byId("fewer").onclick = () => this.#choose(this.#quantity - 1);
    byId("more").onclick = () => this.#choose(this.#quantity + 1);
    byId("again").onclick = () => this.#purchase.forget();
    byId("buy").onclick = () => {
      countClick();
      this.#refusal = "";
      this.#purchase.buy(this.#quantity);
    };
  }

  /** @param {Totals[]} quotes */
  setQuotes(quotes) {
    this.#quotes = quotes;
    this.#draw();
  }

  /** @param {number} available */
  setStock(available) {
    if (available > this.#available) this.#refusal = "";
    this.#available = available;
    this.#draw();
  }

  /** @param {number} quantity */
  #choose(quantity, refusal = "") {
    this.#quantity = quantity;
    this.#refusal = refusal;
    this.#draw();
  }

  #draw() {
    const { progress } = this.#purchase;
    const [state, message] = progress ? describe(progress) : /** @type {const} */ ([this.#available > 0 ? "open" : "sold-out", this.#refusal]);
    const quantity = (this.#quantity = progress?.quantity ?? this.#quantity);
    const totals = progress?.basket?.cart.totals ?? this.#quotes[QUANTITIES.indexOf(quantity)];

    byId("buy").dataset.state = state;
    byId("buy").toggleAttribute("disabled", state === "sold-out");
    byId("fewer").toggleAttribute("disabled", state !== "open" || !QUANTITIES.includes(quantity - 1));
    byId("more").toggleAttribute("disabled", state !== "open" || !QUANTITIES.includes(quantity + 1));
    byId("again").hidden = !["checking", "failed", "paid"].includes(state);
    byId("receipt").classList.toggle("problem", !["ordering", "paying", "paid"].includes(state));
    draw("buy", labels[state]);
    draw("quantity", String(quantity));
    draw("total", totals && state !== "paid" ? `Total ${describeTotals(totals)}` : "");
    draw("receipt", message);
    // An outage hides the product, and must not hide what became of the buyer's money.
    draw("outage-receipt", progress ? message : "");
  }
}
