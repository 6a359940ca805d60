// Each plugin's account against its limits.

import { rollBack } from "./deploys.js";
import { button, byId, cell, html, keyedList, setProse, setText } from "./dom.js";
import { bytes, compact, count, ms, percent, shareOf } from "./format.js";

/** @import { Account } from "./api.js" */

/** From this part of a limit on, a figure is a warning. */
const NEARLY_FULL = 0.9;
/** @type {[label: string, format: (value: number) => string][]} */
const COLUMNS = [
  ["Tick", percent],
  ["Entities", compact],
  ["World", bytes],
  ["Queues", bytes],
  ["Memory", bytes],
  ["Archetypes", count],
];

const showRows = keyedList(byId("accounts"), (/** @type {Account} */ account) => account.plugin, createRow);

/** @param {Account[]} accounts */
export function showAccounts(accounts) {
  const limited = accounts.filter(({ share, removed }) => share !== null && !removed).length;
  const setAside = accounts.filter((account) => account.set_aside !== null).length;
  setText(byId("accounts-note"), `${limited} limited${setAside > 0 ? `, ${setAside} set aside` : ""}`);
  // Limited plugins come first, as only they are likely to meet a limit.
  showRows(accounts.toSorted((a, b) => Number(a.share === null) - Number(b.share === null)));
}

/**
 * @param {Account} account
 * @returns {[standing: string, tone: string, meaning: string]}
 */
function standingOf({ removed, set_aside, share }) {
  if (removed) return ["removed", "", "It was limited, and its data stays until a prune"];
  if (set_aside !== null) return ["set aside", "bad", "It does not run, and keeps its data"];
  return share === null
    ? ["trusted", "good", "It can use all of the tick"]
    : ["limited", "info", "It has a share of each limit"];
}

/** @param {[label: string, format: (value: number) => string]} column */
function createGauge([label, format]) {
  const [used, limit, bar] = [html("span"), html("span", "muted"), html("i")];
  const element = cell(label, "gauge", used, " ", limit, html("div", "bar", bar));
  /** @param {{ used: number, limit: number }} balance */
  function update(balance) {
    const part = shareOf(balance.used, balance.limit);
    setText(used, format(balance.used));
    setText(limit, `of ${format(balance.limit)}`);
    used.dataset.tone = part >= NEARLY_FULL ? "warning" : "";
    bar.style.width = percent(Math.min(part, 1));
  }
  return { element, update };
}

/** @param {Account} first */
function createRow({ plugin }) {
  const [standing, cost, remark] = [html("span", "pill"), html("small", "clipped"), html("small")];
  const gauges = COLUMNS.map(createGauge);
  const name = Object.assign(html("b", "clipped", plugin), { title: plugin });
  const title = html("td", "", html("div", "spread", name, standing), cost);
  const rollback = button("Roll back", "quiet", () => rollBack(rollback, plugin));
  rollback.ariaLabel = `Roll back ${plugin}`;
  const cells = [title, ...gauges.map((gauge) => gauge.element), html("td", "actions", rollback)];
  const element = html("tr", "", ...cells, html("td", "remark", remark));
  element.dataset.plugin = plugin;

  /** @param {Account} account */
  function update(account) {
    const [text, tone, meaning] = standingOf(account);
    setText(standing, text);
    standing.dataset.tone = tone;
    standing.title = meaning;
    const upkeep = account.upkeep_ms >= 0.005 ? `, ${ms(account.upkeep_ms)} of it upkeep` : "";
    setText(cost, `${ms(account.time_ms)} a tick${upkeep}`);
    setProse(remark, account.set_aside ?? "");
    const { entities, world_bytes, queue_bytes, memory_bytes, archetypes } = account;
    const tick = { used: account.load, limit: account.share ?? 1 };
    for (const [index, balance] of [tick, entities, world_bytes, queue_bytes, memory_bytes, archetypes].entries()) {
      gauges[index].update(balance);
    }
  }
  return { element, update };
}
