// The page is built from text nodes alone, so nothing that a service says can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Gives an element these children. Those that it has already are left alone, and so keep their focus and selection.
 * @param {string} id
 * @param {...(Node | string)} children
 */
export function draw(id, ...children) {
  const parent = byId(id);
  const current = [...parent.childNodes];
  children.forEach((child, i) => {
    const node = typeof child === "string" ? new Text(child) : child;
    if (!current[i]) parent.append(node);
    else if (!current[i].isEqualNode(node)) current[i].replaceWith(node);
  });
  for (const extra of current.slice(children.length)) extra.remove();
}

/** @param {number} cents */
export const money = (cents) => (cents / 100).toLocaleString("en-US", { style: "currency", currency: "USD" });
