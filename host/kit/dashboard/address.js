// The part of the page's address after `#`: a view, and what is chosen in it, as in `#inspector?entity=7`.

export function presentAddress() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, chosen: new URLSearchParams(query.join("?")) };
}

/**
 * @param {string} view
 * @param {Record<string, string>} chosen
 */
export function addressOf(view, chosen = {}) {
  const query = new URLSearchParams(chosen).toString();
  return query ? `#${view}?${query}` : `#${view}`;
}

/**
 * Keeps a choice for a reload, without giving Back another step.
 * @param {string} view
 * @param {Record<string, string>} chosen
 */
export function rememberChoice(view, chosen) {
  if (presentAddress().view === view) location.replace(addressOf(view, chosen));
}
