// Who is here, who was refused and who has left.

import { act, confirmFirst } from "./actions.js";
import { steadyList } from "./aim.js";
import { button, byId, cell, html, keyedList, setText } from "./dom.js";
import { byteRate, bytes, count, percent, plural, shareOf } from "./format.js";
import { entityLink } from "./values.js";

/** @import { Door, Player } from "./api.js" */

const MOST_ROWS = 200;

const filter = byId("players-filter", HTMLInputElement);
const order = byId("players-order", HTMLSelectElement);
const showSeats = steadyList(byId("seats"), (/** @type {Player} */ it) => `${it.id} ${it.key}`, createSeat, MOST_ROWS);
const showRefusals = tally("refusals");
const showLeaves = tally("leaves");
/** @type {Player[]} */
let players = [];
/** The rate that fills a player's bar. */
let fullRate = 0;

/**
 * @param {Door} door
 * @param {number} clientLimit The bytes a second that a client's frames may take, or 0 for any.
 */
export function showPlayers(door, clientLimit) {
  players = door.players;
  fullRate = clientLimit || players.reduce((most, it) => Math.max(most, it.bytes_per_second), 0);
  setText(byId("seats-limit"), clientLimit ? `of ${byteRate(clientLimit)}` : "");
  drawSeats(false);
  showRefusals(door.refusals.map((it) => [it.detail ? `${it.reason}: ${it.detail}` : it.reason, it.count]));
  showLeaves(Object.entries(door.leaves));
}

/** @param {boolean} isAsked Whether the operator expects the rows to move. */
function drawSeats(isAsked) {
  const wanted = filter.value.trim().toLowerCase();
  const matching = players.filter(({ id, key, role }) => `${id} ${key} ${role}`.toLowerCase().includes(wanted));
  if (order.value === "bandwidth") matching.sort((a, b) => b.bytes_per_second - a.bytes_per_second);
  showSeats(matching, isAsked);
  const shown = Math.min(matching.length, MOST_ROWS);
  const total = plural(players.length, "player");
  setText(byId("players-note"), shown < players.length ? `${shown} of ${total}` : total);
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
    if (!confirmed) return;
    const body = { player: key, message: confirmed.answer || undefined };
    await act(kick, "kick", body, () => ({ text: `Kicked ${key}.`, isLiteral: true }));
  });
  kick.ariaLabel = `Kick ${key}`;
  const [state, rate, total, bar] = [html("small", "clipped"), html("span"), html("span", "muted"), html("i")];
  state.dataset.tone = "warning";
  const element = html(
    "tr",
    "",
    cell("id", "muted", String(id)),
    html("td", "", Object.assign(html("b", "clipped", key), { title: key }), state),
    cell(role && "role", "", html("span", "clipped", role)),
    cell("epoch", "", String(epoch)),
    html("td", "", entity ? entityLink(entity) : ""),
    html("td", "", html("div", "spread", rate, total), html("div", "bar", bar)),
    html("td", "actions", kick),
  );
  element.dataset.key = key;

  /** @param {Player} player */
  function update({ blocked, connected, bytes_per_second, sent_bytes }) {
    setText(state, [blocked && "blocks a drain", !connected && "seat held"].filter(Boolean).join(", "));
    setText(rate, byteRate(bytes_per_second));
    setText(total, `${bytes(sent_bytes)} in all`);
    bar.style.width = percent(Math.min(shareOf(bytes_per_second, fullRate), 1));
  }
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

filter.addEventListener("input", () => drawSeats(true));
order.addEventListener("change", () => drawSeats(true));
