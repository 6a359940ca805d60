// What the bytes to clients are spent on.

import { byId, html, keyedList, setText } from "./dom.js";
import { bytes, byteRate, percent, shareOf } from "./format.js";

/** @import { Bandwidth } from "./api.js" */
/** @typedef {{ name: string, kind: string, rate: number, share: number }} Use */

const MOST_ROWS = 20;

const showRows = keyedList(byId("uses"), (/** @type {Use} */ use) => `${use.kind} ${use.name}`, createRow);

/** @param {Bandwidth} bandwidth */
export function showBandwidth(bandwidth) {
  const { bytes_per_second: total, sent_bytes, frames, components, overhead, messages, raw_messages } = bandwidth;
  /** @type {(name: string, kind: string, rate: number) => Use} */
  const use = (name, kind, rate) => ({ name, kind, rate, share: shareOf(rate, total) });
  const uses = [
    ...(components ?? []).map((it) => use(it.name, "", it.bytes_per_second)),
    ...messages.map((it) => use(it.name, "message", it.bytes_per_second)),
    use("Raw messages", "", raw_messages),
    components ? use("Headers, ids and removals", "", overhead ?? 0) : use("Frames", "being sampled", frames),
  ];
  const sorted = uses.filter(({ rate }) => rate > 0).sort((a, b) => b.rate - a.rate);
  showRows(sorted.slice(0, MOST_ROWS));
  setText(byId("bandwidth-note"), `${byteRate(total)} · ${bytes(sent_bytes)} in all`);
}

/** @param {Use} first */
function createRow({ name, kind }) {
  const [figure, bar] = [html("span", "muted"), html("i")];
  const label = html("span", "clipped", name, html("span", "muted", kind && ` · ${kind}`));
  const element = html("div", "part", html("div", "spread", label, figure), html("div", "bar", bar));
  element.dataset.name = label.title = name;
  /** @param {Use} use */
  function update({ rate, share }) {
    setText(figure, `${byteRate(rate)} · ${percent(share)}`);
    bar.style.width = percent(share);
  }
  return { element, update };
}
