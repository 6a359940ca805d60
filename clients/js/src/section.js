// The versions of some components of one entity: those that a change may start from, and those still to be shown.

/** @import { Entity } from "../tickwright-client.js" */
/** @import { Reader } from "./bits.js" */
/** @import { Type } from "./types.js" */

/** @typedef {{ name: string, type: Type, place: number }} ShapeField Its value is at `place` in a version. */
/** @typedef {{ name: string, fields: ShapeField[] }[]} Shape A section's components, as this player sees them. */
/** @typedef {{ packet: number, dueMs: number, shownAtMs: number, shape: Shape, values: unknown[] }} Version */
/**
 * When a packet came.
 * @typedef {object} Arrival
 * @property {number} packet
 * @property {number} nowMs
 * @property {number} dueMs When its frame would have come over an even link.
 * @property {number} jitterMs How much later than that frames have been coming.
 * @property {number} framePeriodMs
 */

/** No version that is this many packets older than another can be a base. */
const WINDOW = 64;
/** The most time that one change is spread over. */
const MAX_GAP_MS = 2000;
/** How much of the way a section's delay comes down at each update. */
const DELAY_DECAY = 0.25;

export class Section {
  /** Oldest first. @type {Version[]} */
  #versions = [];
  /** How far in the past it is shown: about the time between its updates. */
  #delayMs = 0;
  /** What it has put on its entity. @type {Shape} */
  #shape = [];

  /** @param {Entity} entity */
  constructor(entity) {
    this.entity = entity;
  }

  /** @param {Shape} shape @param {Arrival} arrival @param {Reader} reader */
  readWhole(shape, arrival, reader) {
    const zeros = shape.flatMap(({ fields }) => fields).map(({ type }) => type.zero);
    this.#prune(0, arrival);
    this.#read(shape, zeros, 0, arrival, reader);
  }

  /**
   * @param {number} base How many packets old the version is that it starts from, or 0 for the newest.
   * @param {number} rest It had stood still until this many frames ago, unless that is 0.
   * @param {Arrival} arrival
   * @param {Reader} reader
   */
  readChange(base, rest, arrival, reader) {
    const start = this.#versions.findLast(({ packet }) => base === 0 || packet === arrival.packet - base);
    if (!start) throw new RangeError("a change starts from a version that never came");
    this.#prune(start.packet, arrival);
    this.#read(start.shape, start.values.slice(), rest, arrival, reader);
  }

  /** @param {number} basePacket @param {Arrival} arrival */
  #prune(basePacket, { packet, nowMs }) {
    const versions = this.#versions;
    const neededFrom = Math.max(basePacket, packet - WINDOW);
    while (versions.length > 1 && versions[1].packet <= neededFrom && versions[1].shownAtMs <= nowMs) versions.shift();
  }

  /** @param {Shape} shape @param {unknown[]} values @param {number} rest @param {Arrival} arrival @param {Reader} reader */
  #read(shape, values, rest, arrival, reader) {
    this.reshape(shape);
    for (const { name, fields } of shape) {
      const hasChanged = fields.length > 0 && reader.flag();
      const component = this.entity.components[name];
      for (const { name, type, place } of fields) {
        if (hasChanged && reader.flag()) values[place] = type.read(reader, values[place]);
        component[name] = values[place];
      }
    }
    const shownAtMs = this.#schedule(rest, arrival);
    this.#versions.push({ packet: arrival.packet, dueMs: arrival.dueMs, shownAtMs, shape, values });
  }

  /** Gives its entity these components in place of those that it had from here. @param {Shape} shape */
  reshape(shape) {
    if (shape === this.#shape) return;
    const { components } = this.entity;
    for (const { name } of this.#shape) delete components[name];
    for (const { name, fields } of shape) components[name] = Object.fromEntries(fields.map(({ name }) => [name, null]));
    this.#shape = shape;
  }

  /**
   * When to reach a new version: just after the next should have come, so that there is always something to head for.
   * @param {number} rest
   * @param {Arrival} arrival
   */
  #schedule(rest, { nowMs, dueMs, jitterMs, framePeriodMs }) {
    const last = this.#versions.at(-1);
    if (!last) return nowMs;
    const gapMs = Math.max(0, Math.min(rest > 0 ? rest * framePeriodMs : dueMs - last.dueMs, MAX_GAP_MS));
    this.#delayMs = Math.max(gapMs, this.#delayMs + (gapMs - this.#delayMs) * DELAY_DECAY);
    last.shownAtMs = Math.max(last.shownAtMs, nowMs);
    return Math.max(dueMs + this.#delayMs + framePeriodMs / 2 + jitterMs, last.shownAtMs + gapMs / 2);
  }

  /** @param {string} component @param {number} nowMs @returns {Record<string, unknown> | undefined} */
  interpolate(component, nowMs) {
    /** @param {Shape} shape */
    const fieldsIn = (shape) => shape.find(({ name }) => name === component)?.fields;
    const fields = fieldsIn(this.#shape);
    if (!fields) return undefined;
    const result = { ...this.entity.components[component] };
    const next = this.#versions.findIndex(({ shownAtMs }, place) => place > 0 && shownAtMs > nowMs);
    if (next < 0) return result;
    const [from, to] = [this.#versions[next - 1], this.#versions[next]];
    const share = Math.max(0, (nowMs - from.shownAtMs) / (to.shownAtMs - from.shownAtMs));
    /** @param {Version} version @param {ShapeField} field */
    const valueIn = ({ shape, values }, field) =>
      values[(shape === this.#shape ? field : fieldsIn(shape)?.find(({ name }) => name === field.name))?.place ?? -1];
    for (const field of fields) {
      const [start, end] = [valueIn(from, field), valueIn(to, field)];
      if (start === undefined || end === undefined) continue;
      result[field.name] = field.type.blend ? field.type.blend(start, end, share) : start;
    }
    return result;
  }
}
