// A purchase that survives reloads, lost answers and impatient clicks. Three rules make it so:
//
// 1. Save a write's key before sending it. Here those are the checkout token and the order number.
// 2. Until its outcome is known, send it again with the same key, and never with a new one.
// 3. Decide by the error's `outcome`. No answer at all is the same as UNKNOWN.
import { Failure, run } from "./graphql.js";
import { backoff } from "./retry.js";
import { subscribe } from "./subscribe.js";
import { STORAGE_PREFIX } from "./visitor.js";

const PAYMENT = `{ id status result { reference } }`;

const TOKEN = `query CheckoutToken { checkoutToken }`;
const CREATE_CART = `mutation CreateCart { cart: createCart { id version } }`;
const SET_QUANTITY = `mutation SetQuantity($id: ID!, $version: Int!, $productId: ID!, $quantity: Int!) {
  cart: setQuantity(cartId: $id, version: $version, productId: $productId, quantity: $quantity) { id version totals { shipping total } }
}`;
const CHECKOUT = `mutation Checkout($id: ID!, $version: Int!, $token: String!) {
  checkout(cartId: $id, version: $version, token: $token) { number }
}`;
const PAY = `mutation Pay($order: ID!) { payment: pay(orderNumber: $order) ${PAYMENT} }`;
const FOLLOW = `subscription Payment($id: ID!) { payment(id: $id) ${PAYMENT} }`;

/** After these the token has placed no order and never will, so the buyer starts again. */
const REFUSALS = ["OUT_OF_STOCK", "IDEMPOTENCY_KEY_REQUIRED"];

/**
 * @typedef {{shipping: number, total: number}} Totals
 * @typedef {{id: string, version: number, totals: Totals}} Cart
 * @typedef {{id: string, status: "QUEUED" | "RUNNING" | "DONE" | "FAILED" | "UNKNOWN", result: {reference: string} | null}} Payment
 *
 * @typedef {object} Progress All that is known of a purchase. Each step adds its result.
 * @property {number} startedAt Tells it from the next purchase of the same product.
 * @property {number} quantity
 * @property {{cart: Cart, token: string}} [basket]
 * @property {string} [order]
 * @property {Payment} [payment]
 * @property {import("./graphql.js").Outcome | "UNANSWERED"} [failure] How the step after those ended, if it did not succeed.
 */

/** The visitor's purchase of one product. Its progress is in localStorage, so all their windows share it. */
export class Purchase {
  #productId;
  #storageKey;
  #listener;
  /** The number of attempts that this page has begun, and of those that have not ended. */
  #attempts = 0;
  #running = 0;
  #failures = 0;
  #retryTimer = 0;
  /** @type {Promise<void> | undefined} */
  #fillingBasket;
  /** @type {{id: string, stop: AbortController} | undefined} */
  #following;

  /**
   * @param {string} productId
   * @param {{onChange(): void, onRefusal(reason: string): void}} listener
   */
  constructor(productId, listener) {
    this.#productId = productId;
    this.#storageKey = `${STORAGE_PREFIX}purchase:${productId}`;
    this.#listener = listener;
    addEventListener("storage", () => this.#update());
    addEventListener("pageshow", () => this.#update()); // after a reload, and after Back
  }

  /** @returns {Progress | null} */
  get progress() {
    return JSON.parse(localStorage.getItem(this.#storageKey) ?? "null");
  }

  /**
   * Starts a purchase, or sends the one that has been started again. That is always safe.
   * @param {number} quantity
   */
  buy(quantity) {
    const progress = this.progress ?? { startedAt: Date.now(), quantity };
    if (progress.payment?.status === "FAILED") delete progress.payment;
    delete progress.failure;
    localStorage.setItem(this.#storageKey, JSON.stringify(progress));
    this.#attempt();
  }

  /** Makes room for the next purchase. */
  forget() {
    localStorage.removeItem(this.#storageKey);
    this.#failures = 0;
    this.#update();
  }

  async #attempt() {
    const { startedAt } = this.progress ?? {};
    const attempt = ++this.#attempts;
    /** Returns the progress, or null once another purchase has taken its place. */
    const own = () => (this.progress?.startedAt === startedAt ? this.progress : null);
    this.#running++;
    this.#update();
    try {
      await this.#takeSteps(own);
    } catch (error) {
      const progress = own();
      if (progress && attempt === this.#attempts) this.#recordFailure(progress, error);
    }
    this.#running--;
    this.#update();
  }

  /** @param {() => Progress | null} own */
  async #takeSteps(own) {
    /** @param {Partial<Progress>} result */
    const save = (result) => own() && this.#save({ ...result, failure: undefined });

    if (!own()?.basket) {
      this.#fillingBasket ??= fillBasket(this.#productId, own()?.quantity ?? 0)
        .then((basket) => void (own()?.basket ?? save({ basket })))
        .finally(() => (this.#fillingBasket = undefined));
      await this.#fillingBasket;
    }

    const basket = own()?.basket;
    if (basket && !own()?.order) {
      const { cart: { id, version }, token } = basket;
      /** @type {{checkout: {number: string}}} */
      const { checkout } = await run({ query: CHECKOUT, variables: { id, version, token } });
      save({ order: checkout.number });
    }

    const order = own()?.order;
    if (order) {
      /** @type {{payment: Payment}} */
      const { payment } = await run({ query: PAY, variables: { order } });
      // The subscription has later news of a payment that is known already.
      if (own()?.payment?.id !== payment.id) save({ payment });
    }
  }

  /** @param {Progress} progress @param {unknown} error */
  #recordFailure({ basket, order }, error) {
    this.#failures++;
    if (!(error instanceof Failure)) return this.#save({ failure: "UNANSWERED" });
    // A spare cart harms nobody, so its outcome does not matter.
    if (!basket) return this.#save({ failure: "FAILED" });
    if (order || error.outcome !== "FAILED" || !REFUSALS.includes(error.code)) return this.#save({ failure: error.outcome });
    this.forget();
    this.#listener.onRefusal(error.code === "OUT_OF_STOCK" ? error.message : "Your basket has expired.");
  }

  /** @param {Partial<Progress>} changes */
  #save(changes) {
    localStorage.setItem(this.#storageKey, JSON.stringify({ ...this.progress, ...changes }));
    this.#update();
  }

  /** Does what the saved progress calls for: another attempt, or following the payment. */
  #update() {
    const { progress } = this;
    // After FAILED it is for the buyer to try again, and after DONE nothing must be sent.
    const unfinished = progress && !progress.payment && progress.failure !== "FAILED" && progress.failure !== "DONE";
    clearTimeout(this.#retryTimer);
    if (unfinished && this.#running === 0) this.#retryTimer = setTimeout(() => this.#attempt(), backoff(this.#failures));
    this.#follow(progress?.payment);
    this.#listener.onChange();
  }

  /** @param {Payment} [payment] */
  #follow(payment) {
    const id = payment?.status === "DONE" || payment?.status === "FAILED" ? undefined : payment?.id;
    if (id === this.#following?.id) return;
    this.#following?.stop.abort();
    this.#following = id ? { id, stop: new AbortController() } : undefined;
    if (!this.#following) return;
    subscribe({ query: FOLLOW, variables: { id } }, this.#following.stop.signal, (/** @type {{payment: Payment}} */ { payment }) => {
      if (this.progress?.payment?.id === id) this.#save({ payment });
    });
  }
}

/**
 * Makes a cart, and gets the token that can order it once.
 * @param {string} productId @param {number} quantity
 */
async function fillBasket(productId, quantity) {
  /** @type {[{cart: {id: string, version: number}}, {checkoutToken: string}]} */
  const [empty, { checkoutToken }] = await Promise.all([run({ query: CREATE_CART }), run({ query: TOKEN })]);
  /** @type {{cart: Cart}} */
  const { cart } = await run({ query: SET_QUANTITY, variables: { ...empty.cart, productId, quantity } });
  return { cart, token: checkoutToken };
}
