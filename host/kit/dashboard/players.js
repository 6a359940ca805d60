// Who is here, who was refused and who has left.

import { act, confirmFirst } from "./actions.js";
import { button, byId, html, keyedList, setText } from "./dom.js";
import { count, plural } from "./format.js";
import { entityLink } from "./inspector.js";

/** @import { Door, Player } from "./api.js" */

const MOST_ROWS = 200;

const filter = byId("players-filter", HTMLInputElement);
const showSeats = keyedList(byId("seats"), (/** @type {Player} */ it) => `${it.id} ${it.entity} ${it.key}`, createSeat);
const showRefusals = tally("refusals");
const showLeaves = tally("leaves");
/** @type {Player[]} */
let players = [];

/** @param {Door} door */
export function showPlayers(door) {
  players = door.players;
  drawSeats();
  showRefusals(door.refusals.map((it) => [it.detail ? `${it.reason}: ${it.detail}` : it.reason, it.count]));
  showLeaves(Object.entries(door.leaves));
}

function drawSeats() {
  const wanted = filter.value.trim().toLowerCase();
  const matching = players.filter(({ id, key, role }) => `${id} ${key} ${role}`.toLowerCase().includes(wanted));
  const shown = matching.slice(0, MOST_ROWS);
  showSeats(shown);
  const total = plural(players.length, "player");
  setText(byId("players-note"), shown.length < players.length ? `${shown.length} of ${total}` : total);
}

/** @param {Player} player */
function createSeat({ id, key, role, epoch, entity }) {
  const kick = button("Kick", "danger", async () => {
    const confirmed = await confirmFirst({
      title: `Kick ${key}?`,
      text: "They can come back with a new ticket.",
      verb: "Kick",
      prompt: "A last message, if any",
    });
    if (confirmed)
      await act(kick, "kick", { player: key, message: confirmed.answer || undefined }, () => `Kicked ${key}.`);
  });
  kick.ariaLabel = `Kick ${key}`;
  const blocking = html("td");
  blocking.dataset.tone = "warning";
  const element = html(
    "tr",
    "",
    html("td", "muted", String(id)),
    html("td", "wraps", html("b", "", key)),
    html("td", "wraps", role ?? ""),
    html("td", "", String(epoch)),
    html("td", "", entity ? entityLink(entity) : ""),
    blocking,
    html("td", "actions", kick),
  );
  /** @param {Player} player */
  const update = ({ blocked, connected }) =>
    setText(blocking, [blocked && "blocks a drain", !connected && "seat held"].filter(Boolean).join(", "));
  return { element, update };
}

/**
 * @param {string} id
 * @returns {(counts: [string, number][]) => void}
 */
function tally(id) {
  return keyedList(
    byId(id),
    ([label]) => label,
    ([label]) => {
      const amount = html("td", "number");
      return {
        element: html("tr", "", html("td", "wraps", label), amount),
        update: ([, total]) => setText(amount, count(total)),
      };
    },
  );
}

filter.addEventListener("input", drawSeats);
