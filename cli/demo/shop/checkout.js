// Buying. The button is never disabled and every click is sent, on purpose:
// it is the gateway that turns them into one order and one charge.
import { byId, money } from "./dom.js";
import { Failure, run, subscribe } from "./graphql.js";
import { showLedger } from "./panel.js";

const CART = `{ id version totals { shipping total } }`;
const PAYMENT = `{ id status result { reference } }`;

const TOKEN = `query Token { checkoutToken }`;
const CREATE_CART = `mutation CreateCart { cart: createCart ${CART} }`;
const SET_QUANTITY = `mutation SetQuantity($id: ID!, $version: Int!, $productId: ID!, $quantity: Int!) {
  cart: setQuantity(cartId: $id, version: $version, productId: $productId, quantity: $quantity) ${CART}
}`;
const CHECKOUT = `mutation Checkout($id: ID!, $version: Int!, $token: String!) {
  checkout(cartId: $id, version: $version, token: $token) { number }
}`;
const PAY = `mutation Pay($number: ID!) { payment: pay(orderNumber: $number) ${PAYMENT} }`;
const FOLLOW = `subscription Payment($id: ID!) { payment(id: $id) ${PAYMENT} }`;

const MAX_QUANTITY = 9;

/**
 * @typedef {{id: string, version: number, totals: {shipping: number, total: number}}} Cart
 * @typedef {{id: string, status: "QUEUED" | "RUNNING" | "DONE" | "FAILED" | "UNKNOWN", result: {reference: string} | null}} Payment
 * @typedef {{cart: Cart, token: string, quantity: number}} Basket
 */

/** The button's label in each state of a purchase. */
const labels = { open: "Buy now", ordering: "Ordering…", paying: "Paying…", checking: "Checking…", paid: "✓ Paid", trouble: "Try again" };

/** One purchase of one product: a cart, and the token that can order it once. */
class Purchase {
  quantity = 1;
  clicks = 0;
  /** @type {keyof typeof labels} */
  state = "open";
  /** Aborts when the next purchase takes over the page. */
  life = new AbortController();
  /** @type {Promise<Basket> | undefined} */
  basket;

  /** @param {string} productId */
  constructor(productId) {
    this.productId = productId;
    this.show("open", "");
  }

  /** Brings the cart up to date. Edits go one after another, as each needs the version before it. */
  prepare() {
    const basket = (this.basket ?? openBasket()).then(async (basket) => {
      const { productId, quantity } = this;
      if (basket.quantity === quantity) return basket;
      /** @type {{cart: Cart}} */
      const { cart } = await run({ query: SET_QUANTITY, variables: { ...versionOf(basket.cart), productId, quantity } });
      return { ...basket, cart, quantity };
    });
    // Nothing can have been ordered from a cart that failed, so the next attempt may start another.
    basket.catch(() => this.basket === basket && (this.basket = undefined));
    return (this.basket = basket);
  }

  /** @param {number} step */
  async adjust(step) {
    this.quantity += step;
    this.show("open", "");
    const { cart } = await this.prepare();
    if (this.state === "open") this.show("open", describe(cart));
  }

  async buy() {
    this.clicks++;
    if (this.state === "open" || this.state === "trouble") this.show("ordering", "");
    byId("clicks").textContent = String(this.clicks);
    const { cart, token } = await this.prepare();
    /** @type {{checkout: {number: string}}} */
    const { checkout: order } = await run({ query: CHECKOUT, variables: { ...versionOf(cart), token } });
    if (this.state === "ordering") this.show("paying", `Order ${order.number} is placed.`);

    /** @param {{payment: Payment}} event */
    const showPayment = ({ payment: { status, result } }) => {
      if (status === "DONE") this.show("paid", `Order ${order.number}: ${describe(cart)} ${result ? `Receipt ${result.reference}.` : ""}`);
      if (status === "FAILED") this.show("trouble", `The payment for order ${order.number} failed. You have not been charged.`);
      if (status === "UNKNOWN") this.show("checking", `We are checking the payment for order ${order.number}. You won’t be charged twice.`);
    };
    /** @type {{payment: Payment}} */
    const answer = await run({ query: PAY, variables: order });
    showPayment(answer);
    if (answer.payment.status !== "DONE") subscribe({ query: FOLLOW, variables: { id: answer.payment.id } }, this.life.signal, showPayment);
  }

  /** @param {unknown} error */
  explain(error) {
    const code = error instanceof Failure ? error.code : "";
    // These two say that another click got there first. That click tells the story.
    if (code === "IDEMPOTENCY_KEY_REUSED" || code === "IN_PROGRESS" || this.state === "paid") return;
    this.show(this.clicks ? "trouble" : "open", "We couldn’t confirm that. Trying again is safe.");
  }

  /** @param {keyof typeof labels} state @param {string} message */
  show(state, message) {
    if (this.life.signal.aborted) return;
    this.state = byId("buy").dataset.state = state;
    byId("buy").textContent = labels[state];
    byId("receipt").textContent = message;
    byId("quantity").textContent = String(this.quantity);
    byId("clicks").textContent = String(this.clicks);
    byId("fewer").toggleAttribute("disabled", state !== "open" || this.quantity === 1);
    byId("more").toggleAttribute("disabled", state !== "open" || this.quantity === MAX_QUANTITY);
    byId("again").hidden = !["checking", "paid", "trouble"].includes(state);
    if (state !== "open") showLedger();
  }
}

/** @returns {Promise<Basket>} */
async function openBasket() {
  /** @type {[{cart: Cart}, {checkoutToken: string}]} */
  const [{ cart }, { checkoutToken }] = await Promise.all([run({ query: CREATE_CART }), run({ query: TOKEN })]);
  return { cart, token: checkoutToken, quantity: 0 };
}

/** @param {Cart} cart */
const versionOf = ({ id, version }) => ({ id, version });

/** @param {Cart} cart */
const describe = ({ totals }) => `${money(totals.total)} with ${totals.shipping ? money(totals.shipping) : "free"} shipping.`;

/**
 * Puts a product on sale.
 * @param {string} productId
 */
export function offer(productId) {
  const purchase = new Purchase(productId);
  /** @param {Promise<void>} action */
  const attempt = (action) => action.catch((error) => purchase.explain(error));
  byId("fewer").onclick = () => attempt(purchase.adjust(-1));
  byId("more").onclick = () => attempt(purchase.adjust(1));
  byId("buy").onclick = () => attempt(purchase.buy());
  byId("again").onclick = () => {
    purchase.life.abort();
    offer(productId);
  };
}
