// The dashboard is drawn afresh every second. This file sees that doing so drops no focus
// or selected text, and moves nothing from under the pointer.

/**
 * Gives an element the key by which a redraw knows it again, wherever it has moved.
 * @param {string} key @param {HTMLElement} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/**
 * Makes parent's children look like these, and changes only what differs.
 * @param {Node} parent
 * @param {Node[]} children
 */
export function redraw(parent, children) {
  const current = [...parent.childNodes];
  const byKey = Map.groupBy(current, keyOf); // those with no key are matched in order
  const nodes = new Set(children.map((child) => {
    const old = byKey.get(keyOf(child))?.shift();
    return old?.nodeName === child.nodeName ? patch(old, child) : child;
  }));
  for (const old of current) if (!nodes.has(old)) old.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} old @param {Node} wanted */
function patch(old, wanted) {
  if (!(old instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the page's Content-Security-Policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
  old.onclick = wanted.onclick;
  redraw(old, [...wanted.childNodes]);
  return old;
}

/** Reports whether an element has the pointer, the keyboard's focus or selected text. @param {HTMLElement} element */
export function isInUse(element) {
  const selection = getSelection();
  return element.matches(":hover, :has(:focus-visible)") || (selection?.type === "Range" && element.contains(selection.anchorNode));
}

/**
 * Redraws a list of keyed items. While it is in use they keep their places: new ones go last, and those that have gone are greyed out.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} items
 */
export function redrawInPlace(list, items) {
  if (!isInUse(list)) return redraw(list, items);
  const places = new Map([...list.children].map((old) => [keyOf(old), Object.assign(old.cloneNode(true), { inert: true })]));
  for (const item of items) places.set(keyOf(item), item);
  redraw(list, [...places.values()]);
}

/**
 * Runs draw, and then scrolls by as much as that moved the row under the pointer.
 * @param {() => void} draw
 */
export function keepStill(draw) {
  const anchor = [...document.querySelectorAll("main :is(tr, li, button):hover")].at(-1);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  const { style } = document.body;
  // Until the pointer leaves, the page is given the room to scroll that it would otherwise lack, below or above.
  style.minHeight = anchor ? `${scrollY + innerHeight}px` : "";
  draw();
  style.removeProperty("--gap");
  if (!anchor?.isConnected) return;
  const wanted = scrollY + anchor.getBoundingClientRect().top - top;
  style.minHeight = `${wanted + innerHeight}px`;
  style.setProperty("--gap", `${Math.max(0, -wanted)}px`);
  if (Math.abs(wanted - scrollY) >= 1) scrollTo(scrollX, wanted);
}
