// The parts that the pages are drawn from. All data becomes text nodes, never markup.
import { keyed, redraw } from "./redraw.js";

/** @typedef {Node | string} Child */
/** @typedef {"" | "quiet" | "good" | "warn" | "bad"} Tone */
/**
 * A table's column. Its class says how dashboard.css lays it out at each width.
 * @template Row
 * @typedef {{title: string, className: "name" | "state" | "chart" | "number" | "text" | "reasons" | "action", cell(row: Row): Child[]}} Column
 */

/** @param {string} tag @param {string} className @param {...Child} children */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id @param {string} text */
export const write = (id, text) => redraw(byId(id), text ? [new Text(text)] : []);

/** The count is a node of its own, so that its changing leaves the text selected. @param {Tone} tone @param {string} text @param {string} [count] */
export const tag = (tone, text, count) => keyed(text, el("span", `tag ${tone}`, text, ...(count ? [` ${count}`] : [])));

/** @param {string} title @param {string} figure @param {Tone} tone @param {string} note @param {...Child} rest */
export const tile = (title, figure, tone, note, ...rest) =>
  el("div", "card tile", el("span", "quiet", title), el("b", tone, figure), el("span", "quiet", note), ...rest);

/** @param {string} label @param {string} subject completes the label for a screen reader. @param {() => void} act */
export function button(label, subject, act) {
  const element = el("button", "", label);
  element.ariaLabel = `${label} ${subject}`;
  // The first click of a double click may have changed what the second lands on.
  element.onclick = (event) => event.detail > 1 || act();
  return element;
}

/** @template Row @param {Column<Row>[]} columns */
export const headRow = (columns) => el("tr", "", ...columns.map(({ title, className }) => el("th", className, title)));

/** @template Row @param {Column<Row>[]} columns @param {Row} row @param {string} key */
export function tableRow(columns, row, key, className = "") {
  const cells = columns.map((column) => {
    const cell = el("td", column.className, ...column.cell(row));
    cell.dataset.title = column.title; // a phone has no room for the head, and labels each cell instead
    return cell;
  });
  return keyed(key, el("tr", className, ...cells));
}

/** Asks for fresh data at once. */
export const refresh = () => void dispatchEvent(new Event("refresh"));

/**
 * Opens a dialog, which closes when its action has succeeded and otherwise says why not.
 * @param {string} id
 * @param {() => Promise<unknown>} action
 */
export function ask(id, action) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
  /** @param {string} text */
  const complain = (text) => form.querySelector("[role=alert]")?.replaceChildren(text);
  let isSending = false;
  form.reset();
  complain("");
  form.onreset = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    await action().then(() => dialog.close(), (error) => complain(error.message));
    isSending = false;
    refresh();
  };
  dialog.showModal();
}
