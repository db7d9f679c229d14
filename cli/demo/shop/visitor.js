// Who the visitor is. The gateway shows a payment only to the caller who made it, so
// without an identity a buyer who lost the answer could never get the receipt.

/** Starts the name of all that the shop keeps in localStorage. */
export const STORAGE_PREFIX = "shop:";
const TOKEN = `${STORAGE_PREFIX}token`;

/** Returns the visitor's Authorization header, and signs them in as a guest if need be. */
export async function authorization() {
  if (!localStorage.getItem(TOKEN)) {
    const response = await fetch("guest", { method: "POST" });
    if (!response.ok) throw new Error(`Signing in failed with status ${response.status}.`);
    const token = await response.text();
    // Another request, or another window, may have signed in meanwhile.
    if (!localStorage.getItem(TOKEN)) localStorage.setItem(TOKEN, token);
  }
  return `Bearer ${localStorage.getItem(TOKEN)}`;
}

/**
 * Starts again as a new guest, when the token has expired or is from an earlier run of
 * the demo. The saved purchases go with it. A shop with accounts would ask to sign in.
 * @param {string} refused is the header that the gateway refused.
 */
export function startOver(refused) {
  if (refused === `Bearer ${localStorage.getItem(TOKEN)}`) {
    for (const name of Object.keys(localStorage)) if (name.startsWith(STORAGE_PREFIX)) localStorage.removeItem(name);
  }
  location.reload();
}
