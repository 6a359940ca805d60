// Words for each kind of event in the history.

import { whichSettings } from "./deploys.js";
import { bytes, compact, count, hertz, loadState, plural, quoted, shortHash } from "./format.js";

/** @import { HostEvent } from "./api.js" */
/** @typedef {{ groups: string, tone: string, label?: string, text: string, isLiteral?: boolean }} Line */

/** @type {Record<string, string | undefined>} */
const SIGNALS = {
  time: "ticks took too long",
  fuel: "ticks burnt too much fuel",
  backlog: "events piled up",
  headroom: "ticks had room again",
  floor: "the game may no longer be slowed that far",
};

/** @type {(groups: string, tone: string, text: string, label?: string) => Line} */
const line = (groups, tone, text, label) => ({ groups, tone, text, label });
/** @param {string} path */
const fileName = (path) => path.split(/[\\/]/).at(-1);

/**
 * A part of a deploy. What a rollback brings is no good news.
 * @type {(event: HostEvent, forward: string, back: string) => Line}
 */
const deployed = ({ rollback }, forward, back) =>
  rollback ? line("deploy trouble", "warning", back) : line("deploy", "good", forward);

/** @type {Record<string, ((event: HostEvent) => Line) | undefined>} */
const KINDS = {
  restored(it) {
    const losses = [
      it.log?.lost_bytes > 0 && `${bytes(it.log.lost_bytes)} at the end of the log could not be read`,
      it.damaged.length > 0 && `passed over the damaged ${quoted(it.damaged.map(fileName))}`,
    ].filter(Boolean);
    const text = [`The world was restored at tick ${count(it.tick ?? 0)}`, ...losses].join("; ");
    return losses.length > 0 ? line("saving trouble", "warning", text) : line("saving", "info", text);
  },
  loaded(it) {
    const builds = it.builds
      ? `${plural(it.builds.length, "plugin")}: ${it.builds.map((/** @type {HostEvent} */ it) => it.plugin).join(", ")}`
      : `\`${it.plugin}\`${it.version ? ` ${it.version}` : ""}, generation ${it.generation} (${shortHash(it.sha256)})`;
    return deployed(it, `Loaded ${builds}`, `Went back to the earlier ${it.builds ? "builds" : "build"} of ${builds}`);
  },
  removed: (it) => deployed(it, `Removed \`${it.plugin}\``, `Removed \`${it.plugin}\`, which had no earlier build`),
  migrated: (it) => line("deploy", "good", `Ran the migration \`${it.system}\``),
  config(it) {
    const which = whichSettings(it.settings);
    return {
      ...deployed(it, `New settings apply${which}`, `The earlier settings are back${which}`),
      label: "settings",
    };
  },
  assets: (it) => deployed(it, "New assets apply", "The earlier assets are back"),
  pruned: (it) => line("deploy operator", "info", `Deleted the data of ${quoted(it.names)}`),
  rejected: (it) => line("deploy trouble", "bad", it.reason),
  "set-aside": (it) => line("deploy trouble", "warning", `Set \`${it.plugin}\` aside: ${it.reason}`),
  reassigned: (it) => line("deploy trouble", "warning", it.reason),
  "rolled-back": (it) =>
    line(
      "deploy trouble",
      "warning",
      `Rolled back a deploy${it.plugins.length > 0 ? ` of ${quoted(it.plugins)}` : ""}, as ${it.reason}`,
    ),
  fault: (it) =>
    line("trouble", "bad", `\`${it.system}\` faulted${it.quarantined ? " and is quarantined" : ""}: ${it.message}`),
  overrun: (it) => line("trouble", "warning", `\`${it.system}\` is over its budget, with ${compact(it.fuel)} fuel`),
  "over-share": (it) => line("trouble", "warning", `\`${it.system}\` is over its plugin's share`),
  level(it) {
    const costliest = it.costliest.length > 0 ? `; the costliest: ${quoted(it.costliest)}` : "";
    const state = loadState({ level: it.level, multiplier: it.multiplier });
    return line("level", "info", `Went to ${state}, as ${SIGNALS[it.signal] ?? `${it.signal} said`}${costliest}`);
  },
  switched: (it) =>
    it.on
      ? line("operator", "info", `An operator enabled \`${it.system}\``, "enabled")
      : line("operator", "warning", `An operator disabled \`${it.system}\``, "disabled"),
  kicked: (it) => ({
    ...line("operator", "info", `An operator kicked ${it.key} (id ${it.id})${it.message ? `: ${it.message}` : ""}`),
    isLiteral: true,
  }),
  frozen: () => line("operator", "info", "An operator froze the shard"),
  unfrozen: () => line("operator", "info", "An operator unfroze the shard"),
  step: (it) => line("operator", "info", `An operator asked for ${plural(it.ticks, "step")}`),
  rate: (it) => line("operator", "info", `An operator set the rate to ${hertz(it.rate)}`),
  sprint: (it) =>
    line(
      "operator",
      "info",
      `An operator ${it.ticks ? `began a sprint of ${plural(it.ticks, "tick")}` : "stopped the sprint"}`,
    ),
  injected: (it) => line("operator", "info", `An operator injected \`${it.name}\``),
  draining: (it) => line("operator", "warning", `A drain began, with ${plural(it.population, "player")} here`),
  "drain-overdue": (it) =>
    line("trouble", "bad", `The drain is past its deadline, with ${plural(it.population, "player")} still here`),
  snapshot: (it) => line("saving", "", `Saved \`${fileName(it.file)}\``),
  "snapshot-failed": (it) => line("saving trouble", "bad", `A snapshot failed: ${it.reason}`),
  "log-failing": () => line("saving trouble", "bad", "The log cannot be written"),
  "log-working": () => line("saving trouble", "good", "The log is written again"),
  "store-down": () => line("saving trouble", "bad", "The store of characters is down"),
  "store-up": () => line("saving trouble", "good", "The store of characters is back"),
};

/** @param {HostEvent} event */
export const lineOf = (event) => KINDS[event.event]?.(event) ?? line("", "", "");
