// The product page: core data at once, and each non-core section when it comes.
import { byId, h, money } from "./dom.js";
import { Failure, stream, subscribe } from "./graphql.js";
import { clearTimeline, record } from "./panel.js";

const PAGE = `query ProductPage($id: ID!) {
  products { id name }
  product(id: $id) {
    name category description image price
    stock { available }
    ... @defer { seller { name city since } }
    ... @defer { delivery { minDays maxDays } }
    ... @defer { reviews(limit: 3) { stars title body } }
    ... @defer { recommendations { id name image price } }
  }
}`;

const STOCK = `subscription Stock($id: ID!) { stock(productId: $id) { available } }`;

/**
 * @typedef {{available: number}} Stock
 * @typedef {{name: string, category: string, description: string, image: string, price: number, stock: Stock}} Core
 * @typedef {object} Sections
 * @property {{name: string, city: string, since: number}} seller
 * @property {{minDays: number, maxDays: number}} delivery
 * @property {{stars: number, title: string, body: string}[]} reviews
 * @property {{id: string, name: string, image: string, price: number}[]} recommendations
 * @typedef {Core & {[Name in keyof Sections]?: Sections[Name] | null}} Product
 * @typedef {{products: {id: string, name: string}[], product: Product}} Page
 */

/** @type {{[Name in keyof Sections]: {missing: string, draw(value: Sections[Name]): (Node | string)[]}}} */
const sections = {
  seller: {
    missing: "Seller details will be back shortly.",
    draw: ({ name, city, since }) => [`${name}, in ${city} since ${since}`],
  },
  delivery: {
    missing: "No estimate right now.",
    draw: ({ minDays, maxDays }) => [`In ${minDays} to ${maxDays} working days`],
  },
  reviews: {
    missing: "Reviews will be back shortly.",
    draw: (reviews) =>
      reviews.map(({ stars, title, body }) =>
        h("article", { className: "review" },
          h("span", { className: "stars", role: "img", ariaLabel: `${stars} out of 5` }, "★".repeat(stars).padEnd(5, "☆")),
          h("h3", {}, title),
          h("p", {}, body))),
  },
  recommendations: {
    missing: "No suggestions right now.",
    draw: (products) =>
      products.map(({ id, name, image, price }) =>
        h("a", { className: "tile", href: linkTo(id) }, h("img", { src: image, alt: "" }), h("span", {}, name), h("b", {}, money(price)))),
  },
};

const sectionNames = /** @type {(keyof Sections)[]} */ (Object.keys(sections));

const standIns = {
  STALE: /** @type {const} */ ({ state: "stale", note: "cached" }),
  FALLBACK: /** @type {const} */ ({ state: "fallback", note: "usual estimate" }),
};

/** @param {string} id */
const linkTo = (id) => `?${new URLSearchParams({ product: id })}`;

let showing = new AbortController();

/**
 * Loads and draws a product, in place of any load that is still running.
 * @param {string} id
 */
export async function showProduct(id) {
  showing.abort();
  const { signal } = (showing = new AbortController());
  clearTimeline();
  for (const name of sectionNames) fill(name, "loading");
  try {
    /** @type {AsyncGenerator<import("./graphql.js").Result<Page>>} */
    const results = stream({ query: PAGE, variables: { id } }, signal);
    let first = true;
    for await (const result of results) {
      if (!result.data) throw new Failure(result.errors[0]);
      if (first) {
        drawCore(id, result.data);
        subscribe({ query: STOCK, variables: { id } }, signal, drawStock);
      }
      first = false;
      for (const name of sectionNames) drawSection(name, result.data.product, result);
    }
  } catch (error) {
    if (!signal.aborted) drawOutage(error);
  }
}

/** @param {string} id @param {Page} page */
function drawCore(id, { products, product }) {
  document.title = `${product.name} · Leeward Supply`;
  byId("products").replaceChildren(
    ...products.map((other) => h("a", { href: linkTo(other.id), ariaCurrent: other.id === id ? "page" : null }, other.name)),
  );
  for (const name of /** @type {const} */ (["name", "category", "description"])) byId(name).textContent = product[name];
  byId("image").setAttribute("src", product.image);
  byId("price").textContent = money(product.price);
  drawStock(product);
  byId("page").hidden = false;
  byId("outage").hidden = true;
  record("core data", "ready");
}

/** @param {{stock: Stock}} product */
function drawStock({ stock }) {
  byId("stock").textContent = `${stock.available} in stock`;
}

/**
 * Draws a section if it has just arrived. Null comes with an entry in `errors`,
 * and a stale or fallback value with one in `extensions.degraded`.
 * @template {keyof Sections} Name
 * @param {Name} name
 * @param {{[Key in keyof Sections]?: Sections[Key] | null}} product
 * @param {import("./graphql.js").Result<Page>} result
 */
function drawSection(name, product, { errors, degraded }) {
  const value = product[name];
  if (value === undefined || byId(name).dataset.state !== "loading") return;
  const standIn = degraded.find(({ path }) => path[1] === name);
  if (value === null) {
    fill(name, "missing", h("p", { className: "placeholder" }, sections[name].missing));
    record(name, "missing", errors.find(({ path }) => path?.[1] === name)?.extensions?.code);
  } else if (standIn) {
    const { state, note } = standIns[standIn.served];
    fill(name, state, ...sections[name].draw(value), h("span", { className: "note" }, note));
    record(name, state, standIn.code);
  } else {
    fill(name, "ready", ...sections[name].draw(value));
    record(name, "ready");
  }
}

/** @param {keyof Sections} name @param {string} state @param {...(Node | string)} children */
function fill(name, state, ...children) {
  byId(name).dataset.state = state;
  byId(name).replaceChildren(...children);
}

/** @param {unknown} error */
function drawOutage(error) {
  const failure = error instanceof Failure ? error : undefined;
  byId("outage-reason").textContent = failure?.message ?? "The gateway could not be reached.";
  byId("page").hidden = true;
  byId("outage").hidden = false;
  record("core data", "missing", failure?.code);
}
