const FIRST_PAUSE = 500;
const LONGEST_PAUSE = 4000;

/**
 * The pause before another try, in milliseconds. It doubles with each failure, and is
 * partly random, so that the visitors of a shop that is recovering do not all return at once.
 * @param {number} failures
 */
export const backoff = (failures) => Math.min(FIRST_PAUSE * 2 ** failures, LONGEST_PAUSE) * (0.5 + Math.random() / 2);

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
