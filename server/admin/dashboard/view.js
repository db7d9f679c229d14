// The parts that both pages are drawn from. All data becomes text nodes, never markup.

/** @typedef {Node | string} Child */
/** @typedef {"" | "quiet" | "good" | "warn" | "bad"} Tone */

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

/** @param {Tone} tone @param {string} text */
export const tag = (tone, text) => el("span", `tag ${tone}`, text);

/** @param {string} title @param {string} figure @param {Tone} tone @param {string} note @param {...Child} rest */
export const tile = (title, figure, tone, note, ...rest) =>
  el("div", "card tile", el("span", "quiet", title), el("b", tone, figure), el("span", "quiet", note), ...rest);

/**
 * The subject is part of the button's markup, so that a redraw tells it from another row's.
 * @param {string} label @param {string} subject @param {() => void} onclick
 */
export const button = (label, subject, onclick) => Object.assign(el("button", "", label), { ariaLabel: `${label} ${subject}`, onclick });

/**
 * Makes parent's children look like these, and touches only what differs: a page
 * that redraws every second would otherwise lose focus, selections and clicks.
 * @param {Node} parent
 * @param {Node[]} children
 */
export function redraw(parent, children) {
  const current = [...parent.childNodes];
  children.forEach((child, i) => {
    const old = current[i];
    if (!old) parent.appendChild(child);
    else if (old.isEqualNode(child)) return;
    else if (old.cloneNode().isEqualNode(child.cloneNode())) redraw(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  for (const extra of current.slice(children.length)) extra.remove();
}

/** Asks for fresh data at once. */
export const refresh = () => void dispatchEvent(new Event("refresh"));

/**
 * Opens a dialog, which closes when its action has succeeded and otherwise says why not.
 * @param {string} id
 * @param {string} subject
 * @param {() => Promise<unknown>} action
 */
export function ask(id, subject, action) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
  /** @param {string} selector @param {string} text */
  const write = (selector, text) => form.querySelector(selector)?.replaceChildren(text);
  form.reset();
  write(".subject", subject);
  write("[role=alert]", "");
  form.onreset = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    action().then(() => dialog.close(), (error) => write("[role=alert]", error.message)).finally(refresh);
  };
  dialog.showModal();
}
