// The product page: core data at once, and each non-core section when it comes.
import { Checkout, QUANTITIES } from "./checkout.js";
import { byId, draw, h, money } from "./dom.js";
import { Failure, stream } from "./graphql.js";
import { clearTimeline, record, startTimeline } from "./panel.js";
import { backoff, sleep } from "./retry.js";
import { drawSection, linkTo, sectionNames } from "./sections.js";
import { subscribe } from "./subscribe.js";

const PAGE = `query ProductPage($id: ID!, $quantities: [Int!]!) {
  products { id name }
  product(id: $id) {
    name category description image price
    quotes(quantities: $quantities) { shipping total }
    stock { available }
    ... @defer { seller { name city since } }
    ... @defer { delivery { minDays maxDays } }
    ... @defer { reviews(limit: 3) { stars title body } }
    ... @defer { recommendations { id name image price } }
  }
}`;

const STOCK = `subscription Stock($id: ID!) { stock(productId: $id) { available } }`;

/** These say that the id is no product's, so asking again would not help. */
const NO_SUCH_PRODUCT = ["NOT_FOUND", "BAD_USER_INPUT"];

/**
 * @typedef {{available: number}} Stock
 * @typedef {{name: string, category: string, description: string, image: string, price: number, stock: Stock}} Core
 * @typedef {Core & {quotes: import("./purchase.js").Totals[]} & import("./sections.js").SectionValues} Product
 * @typedef {{products: {id: string, name: string}[], product: Product}} Page
 */

export class ProductPage {
  #id;
  #checkout;
  #loading = new AbortController();
  /** @type {"unopened" | "opening" | "live" | "lost"} The state of the subscription to the stock. */
  #stock = "unopened";

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
    this.#checkout = new Checkout(id);
  }

  /** Loads the page, in place of any load that is running, and again for as long as an outage costs it anything. */
  async show() {
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    clearTimeline(["core data", ...sectionNames]);
    for (const name of sectionNames) byId(name).ariaBusy = "true";
    for (let failures = 0; !signal.aborted && !(await this.#load(signal)); failures++) await sleep(backoff(failures));
  }

  /**
   * Draws each part as it arrives, and reports whether there is nothing left to ask for.
   * @param {AbortSignal} signal
   */
  async #load(signal) {
    const awaited = new Set(sectionNames);
    let whole = true;
    let first = true;
    startTimeline();
    try {
      /** @type {AsyncGenerator<import("./graphql.js").Result<Page>>} */
      const results = stream({ query: PAGE, variables: { id: this.#id, quantities: QUANTITIES } }, signal);
      for await (const result of results) {
        if (!result.data) throw new Failure(result.errors[0]);
        if (first) this.#drawCore(result.data);
        first = false;
        for (const name of awaited) {
          const value = result.data.product[name];
          if (value !== undefined && awaited.delete(name) && !drawSection(name, value, result)) whole = false;
        }
      }
      if (first) throw new Error("The answer is not GraphQL.");
    } catch (error) {
      if (signal.aborted) return true;
      if (first) return drawFailure(error);
    }
    // These are left when the connection broke between two parts.
    for (const name of awaited) drawSection(name, null, { errors: [], degraded: [] });
    return whole && awaited.size === 0;
  }

  /** @param {Page} page */
  #drawCore({ products, product }) {
    document.title = `${product.name} · Leeward Supply`;
    draw("products", ...products.map(({ id, name }) => h("a", { href: linkTo(id), ariaCurrent: id === this.#id ? "page" : null }, name)));
    for (const name of /** @type {const} */ (["name", "category", "description"])) draw(name, product[name]);
    draw("price", money(product.price));
    byId("image").setAttribute("src", product.image);
    this.#checkout.setQuotes(product.quotes);
    // A live subscription's figure may be newer than this one.
    if (this.#stock !== "live") this.#drawStock(product.stock);
    if (this.#stock === "unopened") this.#followStock();
    showScreen("page");
    record("core data", "ready");
  }

  #followStock() {
    /** @param {"opening" | "live" | "lost"} state */
    const enter = (state) => {
      this.#stock = state;
      byId("stock-lost").hidden = state !== "lost";
    };
    /** @param {{stock: Stock}} event */
    const onEvent = ({ stock }) => {
      enter("live");
      this.#drawStock(stock);
    };
    enter("opening");
    subscribe({ query: STOCK, variables: { id: this.#id } }, new AbortController().signal, onEvent, () => enter("lost"));
  }

  /** @param {Stock} stock */
  #drawStock({ available }) {
    draw("stock", available > 0 ? `${available} in stock` : "Sold out");
    byId("stock").classList.toggle("problem", available === 0);
    this.#checkout.setStock(available);
  }
}

/** @param {"page" | "outage" | "not-found"} screen */
function showScreen(screen) {
  for (const id of ["loading", "page", "outage", "not-found"]) byId(id).hidden = id !== screen;
}

/**
 * Says why there is no core data, and reports whether that is final.
 * @param {unknown} error
 */
function drawFailure(error) {
  const failure = error instanceof Failure ? error : undefined;
  record("core data", "missing", failure?.code);
  if (NO_SUCH_PRODUCT.includes(failure?.code ?? "")) {
    showScreen("not-found");
    return true;
  }
  draw("outage-reason", failure?.message ?? "The shop could not be reached.");
  // A visitor who has lost their connection keeps the page that they have.
  if (failure || byId("page").hidden) showScreen("outage");
  return false;
}
