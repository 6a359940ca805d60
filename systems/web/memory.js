// What the browser remembers of a player. The hero itself is on the server, under the player's name.

/** @import { Choice } from "./form.js" */

/** Kept for each tab, so that two tabs can be two players. */
const [SEAT_NAME, SEAT_ROLE] = ["arena-name", "arena-role"];
/** Kept for the whole browser, to fill in the form on a later visit. */
const LAST_NAME = "arena-last-name";

/**
 * A browser that blocks storage throws, and the game is then played with no memory.
 * @template T
 * @param {() => T} use
 */
function withStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** @param {Choice} choice */
export function rememberSeat({ name, role }) {
  withStorage(() => {
    sessionStorage.setItem(SEAT_NAME, name);
    sessionStorage.setItem(SEAT_ROLE, role);
    localStorage.setItem(LAST_NAME, name);
  });
}

/** After this, a reload shows the form, with the same name in it. */
export function forgetSeat() {
  withStorage(() => sessionStorage.removeItem(SEAT_ROLE));
}

/** The seat that this tab had before a reload. @returns {Choice | null} */
export function recallSeat() {
  return withStorage(() => {
    const [name, role] = [sessionStorage.getItem(SEAT_NAME), sessionStorage.getItem(SEAT_ROLE)];
    return name && role !== null ? { name, role } : null;
  });
}

export function recallName() {
  return withStorage(() => sessionStorage.getItem(SEAT_NAME) ?? localStorage.getItem(LAST_NAME));
}
