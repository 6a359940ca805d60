// How figures, names and levels are written.

const whole = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en-GB", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const conjunction = new Intl.ListFormat("en-GB");

export const LEVELS = ["normal", "system-throttling", "scope-reduction", "tick-rate-modulation", "player-shedding"];

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value */
export const compact = (value) => brief.format(Math.round(value));

/** @param {number} utcMs */
export const timeOfDay = (utcMs) => clock.format(utcMs);

/** @param {number} value */
export function ms(value) {
  if (value >= 10_000) return duration(value / 1000);
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ms`;
}

/** @param {number} value */
export const hertz = (value) => `${Number(value.toFixed(1))} Hz`;

/** @param {number} share */
export const percent = (share, decimals = 0) => `${(share * 100).toFixed(decimals)}%`;

/**
 * One line's part of a run is often microseconds, which `ms` would round to nothing.
 * @param {number} totalMs
 * @param {number} runs
 */
export const perRun = (totalMs, runs) => `${precise.format(totalMs / Math.max(runs, 1))} ms`;

/**
 * @param {number} part
 * @param {number} total
 */
export const shareOf = (part, total) => (total > 0 ? part / total : 0);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * @param {number} amount
 * @param {string} noun
 */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} value */
export function bytes(value) {
  if (value >= 2 ** 30) return `${Number((value / 2 ** 30).toFixed(1))} GiB`;
  if (value >= 2 ** 20) return `${(value / 2 ** 20).toFixed(1)} MiB`;
  if (value < 2 ** 10) return `${count(value)} B`;
  return `${value < 10 * 2 ** 10 ? (value / 2 ** 10).toFixed(1) : count(value / 2 ** 10)} KiB`;
}

/** @param {number} perSecond */
export const byteRate = (perSecond) => `${bytes(perSecond)}/s`;

/** @param {string} sha256 */
export const shortHash = (sha256) => sha256.slice(0, 8);

/** @param {string[]} names */
export const listed = (names) => conjunction.format(names);

/** @param {string[]} names Each is put between backticks, for `prose`. */
export const quoted = (names) => listed(names.map((name) => `\`${name}\``));

/** @param {number} seconds */
export function duration(seconds) {
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days > 0) return `${days} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min` : `${Math.floor(seconds)} s`;
}

/** @param {{ level?: string, multiplier?: number }} state */
export function loadState({ level, multiplier = 1 }) {
  return multiplier > 1 ? `${level} ×${multiplier}` : String(level);
}

/** @param {import("./api.js").Source} place */
export function source(place) {
  return typeof place === "string" ? place : place ? `${place.file}:${place.line}` : "";
}

/**
 * Any JSON value, on one line.
 * @param {unknown} value
 * @returns {string}
 */
export function plain(value) {
  if (Array.isArray(value)) return `[${value.map(plain).join(", ")}]`;
  if (value !== null && typeof value === "object") {
    return `{${Object.entries(value)
      .map(([name, it]) => `${name}: ${plain(it)}`)
      .join(", ")}}`;
  }
  if (typeof value === "number") return float(value);
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

/**
 * An `f32` arrives widened, with digits that it never held.
 * @param {number} value
 */
function float(value) {
  for (let digits = 1; digits <= 9 && !Number.isInteger(value); digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return String(shorter);
  }
  return String(value);
}
