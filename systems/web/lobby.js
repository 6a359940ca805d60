// Getting in, and getting back in.

import { byId } from "./dom.js";
import { JoinForm } from "./form.js";
import { showMessage, showNotice } from "./hud.js";
import { forgetSeat, recallName, recallSeat, rememberSeat } from "./memory.js";
import { checkName, inventName, normaliseName } from "./name.js";
import { ConnectError } from "./tickwright-client.js";

/** @import { Choice } from "./form.js" */
/** @import { Client } from "./tickwright-client.js" */
/** @typedef {{ url: string, ticket: string }} Pass */

const TICKET_TIMEOUT_MS = 10_000;
const RETRY_MS = 1500;
/** These outlast a seat that the server holds for a dead connection: `door.silence_ms` and `door.resume_seconds`. */
const MOST_TRIES_FOR_HELD_SEAT = 40;
/** Refusals that can pass with nothing done by the player. */
const PASSING = ["unreachable", "timed-out", "draining", "full"];
/** Reasons for a close that are not the page's or the player's doing. */
const OUTAGES = ["lost", "shutdown", "timed-out", "too-slow"];

/** Refusals, and reasons for a close. @type {Record<string, string>} */
const EXPLANATIONS = {
  "no-ticket": "The server could not read the ticket.",
  "bad-ticket": "The ticket was not accepted.",
  draining: "The server is closing, and admits nobody new.",
  "already-here": "Somebody with that name is already here. If that was you, the name is free again within a minute.",
  full: "The arena is full.",
  unreachable: "The server could not be reached.",
  kicked: "No reason was given.",
  shutdown: "The server has shut down.",
  "timed-out": "The server did not answer in time.",
  flooding: "This page sent too much, too quickly.",
  "too-big": "This page sent a message that was too big.",
  "too-slow": "The connection could not keep up with the game.",
  protocol: "This page and the server do not understand each other.",
  lost: "The connection was lost.",
};
const HELD_SEAT = "The server still holds your place for an earlier connection, or for another tab.";

/** @param {string} reason @param {string} detail */
function explain(reason, detail) {
  const explanation = EXPLANATIONS[reason] ?? `The server said: ${reason}.`;
  // The detail of `unreachable` is advice for a programmer.
  return detail && reason !== "unreachable" ? `${explanation.slice(0, -1)} (${detail}).` : explanation;
}

/**
 * Reads `?name=` and `&role=`, or `#url=` and `&ticket=`, and clears the address: a ticket is a secret, and a name
 * there would replace a later choice at each reload.
 * @returns {{ choice: Choice | null, pass: Pass | null }}
 */
function takeFromAddress() {
  const { name, role = "" } = Object.fromEntries(new URLSearchParams(location.search));
  const { url, ticket } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  history.replaceState(null, "", location.pathname);
  return { choice: name ? { name: normaliseName(name), role } : null, pass: url && ticket ? { url, ticket } : null };
}

/** Asks the development server, which stands in for a game's own backend. @param {Choice} choice */
async function requestPass({ name, role }) {
  const response = await fetch("ticket", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ key: name, role: role || undefined }),
    signal: AbortSignal.timeout(TICKET_TIMEOUT_MS),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return /** @type {Pass} */ (answer);
  if (!response || response.ok || response.status >= 500) throw new ConnectError("unreachable");
  throw new Error(`No ticket was given: ${answer?.error ?? `status ${response.status}`}.`);
}

/** Seats a player, and seats them again after a reload or an outage. */
export class Lobby {
  #client;
  #form = new JoinForm({
    onSubmit: (choice) => this.#join(choice),
    onEdit: () => {
      this.#pass = null;
      this.#stopTrying();
    },
  });
  /** @type {Choice} */
  #choice = { name: "", role: "" };
  /** A ticket from the address, until it has been used. @type {Pass | null} */
  #pass = null;
  /** This tab had a seat under the chosen name, and did not choose to give it up. */
  #isReturning = false;
  #triesForHeldSeat = 0;
  /** Why the seat was lost, which says more than that the server is out of reach since. */
  #outage = "";
  /** Aborts the try that is under way or waiting. */
  #trying = new AbortController();

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    client.on("close", ({ reason, message }) => this.#loseSeat(reason, message));
    client.onMessage("arena.welcome", ({ is_new }) => {
      if (is_new && this.#isReturning) showMessage("The server has not kept your hero, so you start afresh.");
    });
    byId("leave").addEventListener("click", () => (client.player ? client.close() : this.#loseSeat("closed", "")));
  }

  /** Joins if the address or this tab's memory says as whom, and otherwise asks. */
  start() {
    const { choice, pass } = takeFromAddress();
    const seat = choice || pass ? null : recallSeat();
    const known = choice ?? seat;
    this.#pass = pass;
    this.#form.name = known?.name ?? recallName() ?? inventName();
    if (pass) this.#join({ name: "", role: "" });
    else if (known && !checkName(known.name)) this.#join(known, seat !== null);
    else this.#form.welcome();
  }

  /** @param {Choice} choice */
  #join(choice, isReturning = false) {
    this.#stopTrying();
    [this.#choice, this.#isReturning, this.#triesForHeldSeat, this.#outage] = [choice, isReturning, 0, ""];
    if (this.#form.isOpen) this.#form.showProgress("Joining…");
    else showNotice("Joining…", "Waiting for the server to answer.");
    this.#try(this.#trying.signal);
  }

  #stopTrying() {
    this.#trying.abort();
    this.#trying = new AbortController();
    this.#client.close();
    this.#form.showProgress("");
  }

  /** @param {AbortSignal} signal */
  async #try(signal) {
    try {
      const { url, ticket } = this.#pass ?? (await requestPass(this.#choice));
      if (signal.aborted) return;
      const { key } = await this.#client.connect(url, ticket);
      [this.#choice, this.#pass, this.#form.name] = [{ ...this.#choice, name: key }, null, key];
      rememberSeat(this.#choice);
      this.#form.close();
    } catch (error) {
      if (!signal.aborted) this.#fail(/** @type {Error} */ (error));
    }
  }

  /** @param {Error} error */
  #fail(error) {
    showNotice();
    if (!(error instanceof ConnectError)) return this.#form.explain("Could not join", error.message);
    const { reason, detail } = error;
    const isHeld =
      reason === "already-here" && this.#isReturning && ++this.#triesForHeldSeat <= MOST_TRIES_FOR_HELD_SEAT;
    const title = this.#isReturning ? "Disconnected" : "Could not join";
    const text = (reason === "unreachable" && this.#outage) || explain(reason, detail);
    this.#form.explain(title, isHeld ? HELD_SEAT : text);
    if (isHeld || PASSING.includes(reason)) this.#tryLater();
    else this.#pass = null;
  }

  #tryLater() {
    const { signal } = this.#trying;
    this.#form.showProgress("The page keeps trying to get you in.");
    setTimeout(() => signal.aborted || this.#try(signal), RETRY_MS);
  }

  /** @param {string} reason @param {string} message */
  #loseSeat(reason, message) {
    showNotice();
    if (OUTAGES.includes(reason)) {
      [this.#isReturning, this.#triesForHeldSeat, this.#outage] = [true, 0, explain(reason, message)];
      this.#form.explain("Disconnected", this.#outage);
      return this.#tryLater();
    }
    this.#stopTrying();
    forgetSeat();
    if (reason === "closed") this.#form.welcome();
    else if (reason === "kicked") this.#form.explain("You were sent away", message || EXPLANATIONS.kicked);
    else this.#form.explain("Disconnected", explain(reason, message));
  }
}
