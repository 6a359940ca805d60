// Each plugin's account against its limits.

import { byId, html, keyedList, setText } from "./dom.js";
import { bytes, compact, ms, percent, shareOf } from "./format.js";

/** @import { Account } from "./api.js" */

/** From this part of a limit on, a figure is a warning. */
const NEARLY_FULL = 0.9;

const showRows = keyedList(byId("accounts"), (/** @type {Account} */ account) => account.plugin, createRow);

/** @param {Account[]} accounts */
export function showAccounts(accounts) {
  const limited = accounts.filter(({ share, removed }) => share !== null && !removed).length;
  const setAside = accounts.filter((account) => account.set_aside !== null).length;
  setText(byId("accounts-note"), `${limited} limited${setAside > 0 ? `, ${setAside} set aside` : ""}`);
  showRows(accounts);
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

/** @param {(value: number) => string} format */
function createGauge(format) {
  const [used, limit, bar] = [html("span"), html("span", "muted"), html("i")];
  const element = html("td", "gauge", used, " ", limit, html("div", "bar", bar));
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
  const [standing, remark] = [html("span", "pill"), html("small")];
  const gauges = [percent, compact, bytes, bytes, bytes, compact].map(createGauge);
  const title = html("td", "", html("div", "spread", html("b", "clipped", plugin), standing));
  const element = html("tr", "", title, ...gauges.map((gauge) => gauge.element), html("td", "", remark));
  element.dataset.plugin = plugin;

  /** @param {Account} account */
  function update(account) {
    const [text, tone, meaning] = standingOf(account);
    setText(standing, text);
    standing.dataset.tone = tone;
    standing.title = meaning;
    setText(
      remark,
      account.set_aside ?? (account.upkeep_ms >= 0.005 ? `${ms(account.upkeep_ms)} outside its runs` : ""),
    );
    const { entities, world_bytes, queue_bytes, memory_bytes, archetypes } = account;
    const tick = { used: account.load, limit: account.share ?? 1 };
    for (const [index, balance] of [tick, entities, world_bytes, queue_bytes, memory_bytes, archetypes].entries()) {
      gauges[index].update(balance);
    }
  }
  return { element, update };
}
