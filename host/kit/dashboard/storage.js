// What a crash would lose, and how the store of characters is doing.

import { byId, setText } from "./dom.js";
import { bytes, count, ms, timeOfDay } from "./format.js";

/** @import { HostEvent, Status } from "./api.js" */

/** From this lag on, the log is behind. */
export const LAG_WARNING_MS = 1000;

/**
 * @param {Status} status
 * @param {HostEvent[]} history
 */
export function showStorage({ log, characters }, history) {
  showLog(log, history);
  const { held, capacity, loading, releasing, saves, lost, store_down: isDown } = characters;
  showFigure("store-state", isDown ? "store down" : "store up", isDown ? "bad" : "good");
  showFigure("characters-held", count(held));
  byId("characters-held").title = `of at most ${count(capacity)}`;
  showFigure("characters-loading", count(loading), isDown && loading > 0 ? "warning" : "");
  showFigure("characters-releasing", count(releasing), isDown && releasing > 0 ? "warning" : "");
  showFigure("characters-saves", count(saves));
  showFigure("characters-lost", count(lost), lost > 0 ? "bad" : "");
}

/**
 * @param {Status["log"]} log
 * @param {HostEvent[]} history
 */
function showLog(log, history) {
  byId("log-figures").hidden = !log;
  byId("log-absent").hidden = Boolean(log);
  if (!log) {
    showFigure("log-state", "not saved");
    return;
  }
  const isBehind = log.lag_ms > LAG_WARNING_MS;
  if (log.failing) showFigure("log-state", "log failing", "bad");
  else showFigure("log-state", isBehind ? "log behind" : "log working", isBehind ? "warning" : "good");
  showFigure("log-tick", log.durable_tick === null ? "none yet" : count(log.durable_tick));
  showFigure("log-lag", ms(log.lag_ms), isBehind ? "warning" : "");
  showFigure("log-bytes", bytes(log.bytes));
  showFigure("log-failures", count(log.failures), log.failures > 0 ? "warning" : "");
  const last = history.findLast(({ event }) => event === "snapshot" || event === "snapshot-failed");
  if (last?.event === "snapshot-failed") showFigure("last-snapshot", "failed", "bad");
  else showFigure("last-snapshot", last ? timeOfDay(last.utc_ms) : "none yet");
}

/**
 * @param {string} id
 * @param {string} text
 */
function showFigure(id, text, tone = "") {
  setText(byId(id), text);
  byId(id).dataset.tone = tone;
}
