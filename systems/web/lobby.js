// Getting in, and getting back in.

import { byId, showNotice } from "./hud.js";
import { ConnectError } from "./tickwright-client.js";

/** @import { Client } from "./tickwright-client.js" */
/** @typedef {{ url: string, ticket: string }} Pass */

/** A hero is kept under its name. Each tab remembers its own, so a reload has the same hero. */
const NAME_KEY = "arena-name";
const TEMPERS = ["Bold", "Brisk", "Canny", "Fleet", "Grim", "Keen", "Merry", "Quiet", "Stout", "Wily"];
const BIRDS = ["Crow", "Finch", "Heron", "Kite", "Lark", "Owl", "Rook", "Snipe", "Swift", "Wren"];

/** Refusals, and reasons for a close. @type {Record<string, string>} */
const EXPLANATIONS = {
  "no-ticket": "The server could not read the ticket.",
  "bad-ticket": "The ticket was not accepted.",
  draining: "The server is closing, and admits nobody new.",
  "already-here": "Somebody with that name is already here.",
  full: "The arena is full.",
  unreachable: "The server could not be reached.",
  kicked: "No reason was given.",
  shutdown: "The server has shut down.",
  "timed-out": "The connection went quiet for too long.",
  flooding: "This page sent too much, too quickly.",
  "too-big": "This page sent a message that was too big.",
  "too-slow": "The connection could not keep up with the game.",
  protocol: "This page and the server do not understand each other.",
  lost: "The connection was lost.",
};

/** @param {string} reason @param {string} detail */
function explain(reason, detail) {
  const explanation = EXPLANATIONS[reason] ?? `The server said: ${reason}.`;
  return detail ? `${explanation.slice(0, -1)} (${detail}).` : explanation;
}

function inventName() {
  /** @param {number} limit */
  const below = (limit) => Math.floor(Math.random() * limit);
  return `${TEMPERS[below(TEMPERS.length)]} ${BIRDS[below(BIRDS.length)]} ${10 + below(90)}`;
}

/** A ticket is a secret, so it does not stay in the address bar. @returns {Pass | null} */
function takePassFromAddress() {
  const { url, ticket } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!url || !ticket) return null;
  history.replaceState(null, "", location.pathname + location.search);
  return { url, ticket };
}

/** Asks the development server, which stands in for a game's own backend. @param {string} key @param {string} role */
async function requestPass(key, role) {
  const body = JSON.stringify({ key, role: role || undefined });
  const response = await fetch("ticket", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  }).catch(() => {
    throw new ConnectError("unreachable");
  });
  if (response.ok) return /** @type {Pass} */ (await response.json());
  const { error = `status ${response.status}` } = await response.json().catch(() => ({}));
  throw new Error(`No ticket was given: ${error}.`);
}

/** Joins at once, and offers to do so again whenever that fails or the seat is lost. @param {Client} client */
export function keepJoining(client) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("ending"));
  const name = /** @type {HTMLInputElement} */ (byId("rejoin-name"));
  const query = new URLSearchParams(location.search);
  let givenPass = takePassFromAddress();

  /** @param {string} title @param {string} text */
  function offerRejoin(title, text) {
    showNotice();
    byId("ending-title").textContent = title;
    byId("ending-text").textContent = text;
    dialog.showModal();
  }

  /** @param {string} role */
  async function join(role) {
    showNotice("Joining…");
    try {
      const { url, ticket } = givenPass ?? (await requestPass(name.value, role));
      name.value = (await client.connect(url, ticket)).key;
      sessionStorage.setItem(NAME_KEY, name.value);
      // A ticket admits once.
      givenPass = null;
    } catch (error) {
      if (!(error instanceof ConnectError)) return offerRejoin("Could not join", /** @type {Error} */ (error).message);
      if (error.reason.endsWith("-ticket")) givenPass = null;
      offerRejoin("Could not join", explain(error.reason, error.detail));
    }
  }

  client.on("close", ({ reason, message }) => {
    if (reason === "kicked") offerRejoin("You were sent away", message || EXPLANATIONS.kicked);
    else offerRejoin("Disconnected", explain(reason, message));
  });
  byId("rejoin").addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close();
    join(/** @type {HTMLButtonElement | null} */ (event.submitter)?.value ?? "");
  });
  // Escape would leave a dead page with no way back.
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && event.preventDefault());
  dialog.addEventListener("cancel", (event) => event.preventDefault());

  name.value = query.get("name") || sessionStorage.getItem(NAME_KEY) || inventName();
  join(query.get("role") ?? "");
}
