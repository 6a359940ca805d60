// The admin API, as docs/admin.md describes it.

/**
 * @typedef {{ file: string, line: number, function: string } | string | null} Source
 *
 * @typedef {{
 *   shard: string, version: string, tick: number, uptime_s: number, state: string, frozen: boolean,
 *   ready: boolean, rate: number, measured_rate: number, budget_ms: number, level: string,
 *   multiplier: number, dropped: number, tick_mean_ms: number, tick_p99_ms: number,
 *   tick_max_ms: number, late_mean_ms: number, late_p99_ms: number, entities: number,
 *   population: number, capacity: number, blocked: number, pending: number, faults: number,
 *   costliest: string | null, sprint: { done: number, remaining: number, rate: number } | null,
 *   saves: boolean, steps: number, not_ready: string | null, bytes_per_second: number,
 *   rejected: { files: string[], reason: string | null }[],
 *   held: { plugins: string[], config: boolean, assets: boolean },
 *   log: { durable_tick: number | null, lag_ms: number, failing: boolean, failures: number, bytes: number } | null,
 *   characters: {
 *     held: number, loading: number, releasing: number, store_down: boolean, capacity: number, saves: number,
 *     lost: number,
 *   },
 * }} Status
 *
 * @typedef {{
 *   name: string, plugin: string, generation: number | null, sha256: string | null, phase: string,
 *   priority: string, kind: string, source: Source, limited: boolean, state: string,
 *   time_ms: number, fuel: number, entities: number, memory: number, backlog: number, runs: number,
 *   faults: number, overruns: number, last_fault: string | null,
 * }} System
 * @typedef {{ used: number, limit: number }} Balance
 * @typedef {{
 *   plugin: string, share: number | null, set_aside: string | null, removed: boolean, load: number,
 *   time_ms: number, upkeep_ms: number, entities: Balance, world_bytes: Balance, queue_bytes: Balance,
 *   memory_bytes: Balance, archetypes: Balance,
 * }} Account
 * @typedef {{ systems: System[], engine: { name: string, time_ms: number }[], accounts: Account[] }} Costs
 *
 * @typedef {{
 *   name: string, phase: string, priority: string, kind: string, options: string[],
 *   offset: number | null, source: Source,
 * }} PlannedSystem
 * @typedef {{ from: string, to: string, reason: string, data: string | null }} Edge
 * @typedef {{
 *   before: string[], systems: PlannedSystem[], after: string[], edges: Edge[], warnings: string[],
 *   notes: string[],
 * }} Plan
 *
 * @typedef {{
 *   tick: number, ms: number, late_ms: number, budget_ms: number, level: string, multiplier: number,
 * }} Tick
 * @typedef {{
 *   tick: number, utc_ms: number, ms: number, level: string, parts: { name: string, ms: number }[],
 * }} SlowTick
 * @typedef {{ event: string, seq: number, utc_ms: number, tick?: number, [field: string]: any }} HostEvent
 *
 * @typedef {{
 *   id: number, key: string, role: string, epoch: number, blocked: boolean, connected: boolean,
 *   entity: string | null, bytes_per_second: number, sent_bytes: number,
 * }} Player
 * @typedef {{
 *   players: Player[], refusals: { reason: string, detail: string | null, count: number }[],
 *   leaves: Record<string, number>,
 * }} Door
 * @typedef {{ name: string, bytes_per_second: number }} Rate
 * @typedef {{
 *   bytes_per_second: number, sent_bytes: number, client_limit: number, frames: number,
 *   components: Rate[] | null, overhead: number | null, messages: Rate[], raw_messages: number,
 * }} Bandwidth
 *
 * @typedef {{ name: string, before: string | null, after: string | null }} Setting
 * @typedef {{
 *   plugins: { plugin: string, before: string | null, after: string | null }[], config: boolean,
 *   settings: Setting[], assets: boolean,
 * }} Deploy
 * @typedef {{
 *   loaded: string[], removed: string[], config: boolean, settings: Setting[], assets: boolean,
 *   set_aside: { plugin: string, reason: string }[], refused: { plugin: string, reason: string }[],
 * }} Deployed
 * @typedef {Deployed & { held: string[], config_held: boolean, assets_held: boolean, compiling: string[] }} Reloaded
 *
 * @typedef {{
 *   kind: string, name: string, rows: number, fields: { name: string, type: string, default: unknown }[],
 * }} Schema
 * @typedef {{ tick: number, entities: number, schemas: Schema[] }} World
 * @typedef {{ id: string, components: Record<string, Record<string, unknown>> }} Entity
 *
 * @typedef {{ name: string, place: string | null, kind?: "guest" | "host" }} Frame
 * @typedef {{ frames: Frame[], ms: number }} Stack
 * @typedef {{ system: string, seconds: number, runs: number, ms: number, samples: number, stacks: Stack[] }} Profile
 */

const POLL_PATIENCE_S = 8;
/** The server itself gives up on the tick thread after 30 seconds, and says why. */
const TICK_THREAD_PATIENCE_S = 45;

/** No answer came, so a control may or may not have taken effect. */
export class Unreachable extends Error {}

/** The server cannot do it now, and may later. */
export class Busy extends Error {}

/**
 * Reads a route that answers without the tick thread.
 * @param {string} route
 */
export async function read(route) {
  return JSON.parse(await request(route, {}, POLL_PATIENCE_S));
}

/**
 * Reads one of the inspector's routes.
 * @param {string} route
 */
export async function inspect(route) {
  return JSON.parse(await request(route, {}, TICK_THREAD_PATIENCE_S), keepLongIntegers);
}

/**
 * @param {string} route
 * @param {object | string} body A string is sent as it is.
 * @param {number} waitSeconds How long the route is meant to take, which is added to the time-out.
 */
export async function post(route, body = {}, waitSeconds = 0) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: typeof body === "string" ? body : JSON.stringify(body),
  };
  return JSON.parse(await request(route, options, TICK_THREAD_PATIENCE_S + Math.ceil(waitSeconds)));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {string} route
 * @param {RequestInit} options
 * @param {number} patienceSeconds
 */
async function request(route, options, patienceSeconds) {
  // `fetch` refuses the page's own address as a base if that holds a password.
  const url = new URL(`v1/${route}`, location.origin + location.pathname);
  const signal = AbortSignal.timeout(patienceSeconds * 1000);
  let response, text;
  try {
    response = await fetch(url, { ...options, signal, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new Unreachable(signal.aborted ? `no answer within ${patienceSeconds} seconds` : "the connection failed");
  }
  if (!response.ok) {
    if (response.status === 401) throw new Error("the admin token is missing or wrong; reload the page to give it");
    throw errorIn(text, response.status) ?? new Unreachable(`the answer was HTTP ${response.status}`);
  }
  return text;
}

/**
 * The host's own words, or nothing if a proxy answered in its place.
 * @param {string} text
 * @param {number} status
 */
function errorIn(text, status) {
  try {
    const { error } = JSON.parse(text);
    return typeof error === "string" ? new (status === 503 ? Busy : Error)(error) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A double would round a 64-bit field.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function keepLongIntegers(_key, value, context) {
  const digits = context?.source ?? "";
  return !Number.isSafeInteger(value) && /^-?\d+$/.test(digits) ? BigInt(digits) : value;
}
