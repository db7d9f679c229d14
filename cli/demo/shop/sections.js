// The page's non-core sections. Each is drawn from its value, a stand-in for it, or null.
import { byId, draw, h, money } from "./dom.js";
import { record } from "./panel.js";

/**
 * @typedef {object} Sections
 * @property {{name: string, city: string, since: number}} seller
 * @property {{minDays: number, maxDays: number}} delivery
 * @property {{stars: number, title: string, body: string}[]} reviews
 * @property {{id: string, name: string, image: string, price: number}[]} recommendations
 * @typedef {{[Name in keyof Sections]?: Sections[Name] | null}} SectionValues
 */

/** @param {string} id */
export const linkTo = (id) => `?${new URLSearchParams({ product: id })}`;

/** @type {{[Name in keyof Sections]: {missing: string, render(value: Sections[Name]): (Node | string)[]}}} */
const sections = {
  seller: {
    missing: "Seller details will be back shortly.",
    render: ({ name, city, since }) => [`${name}, in ${city} since ${since}`],
  },
  delivery: {
    missing: "No estimate right now.",
    render: ({ minDays, maxDays }) => [`In ${minDays} to ${maxDays} working days`],
  },
  reviews: {
    missing: "Reviews will be back shortly.",
    render: (reviews) =>
      reviews.map(({ stars, title, body }) =>
        h("article", { className: "review" },
          h("span", { className: "stars", role: "img", ariaLabel: `${stars} out of 5` }, "★".repeat(stars).padEnd(5, "☆")),
          h("h3", {}, title),
          h("p", {}, body))),
  },
  recommendations: {
    missing: "No suggestions right now.",
    render: (products) =>
      products.map(({ id, name, image, price }) =>
        h("a", { className: "tile", href: linkTo(id) }, h("img", { src: image, alt: "" }), h("span", {}, name), h("b", {}, money(price)))),
  },
};

export const sectionNames = /** @type {(keyof Sections)[]} */ (Object.keys(sections));

const standIns = {
  STALE: /** @type {const} */ ({ state: "stale", note: "cached" }),
  FALLBACK: /** @type {const} */ ({ state: "fallback", note: "usual estimate" }),
};

/**
 * Draws a section that has arrived, and reports whether it has its true value. Null comes
 * with an entry in `errors`, and a stale or fallback value with one in `extensions.degraded`.
 * @template {keyof Sections} Name
 * @param {Name} name
 * @param {Sections[Name] | null} value
 * @param {Omit<import("./graphql.js").Result<unknown>, "data">} result
 */
export function drawSection(name, value, { errors, degraded }) {
  const standIn = degraded.find(({ path }) => path[1] === name);
  if (value === null) {
    fill(name, "missing", errors.find(({ path }) => path?.[1] === name)?.extensions?.code, h("p", { className: "placeholder" }, sections[name].missing));
  } else if (standIn) {
    const { state, note } = standIns[standIn.served];
    fill(name, state, standIn.code, ...sections[name].render(value), h("span", { className: "note" }, note));
  } else {
    fill(name, "ready", undefined, ...sections[name].render(value));
  }
  return value !== null && !standIn;
}

/** @param {keyof Sections} name @param {import("./panel.js").PartState} state @param {string | undefined} code @param {...(Node | string)} children */
function fill(name, state, code, ...children) {
  Object.assign(byId(name), { ariaBusy: null }).dataset.state = state;
  draw(name, ...children);
  record(name, state, code);
}
