// Puts text on the page. Names and messages come from outside, so they are only ever text.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Leaves the same text alone, or a screen reader would say it again. @param {string} id @param {string} text */
export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @param {string} tag @param {string} text */
export function create(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}
