// What a player sees, and how packets change it.

import { Reader } from "./bits.js";
import { Section } from "./section.js";
import { ENTITY, parseType } from "./types.js";

/** @import { Entity, Schema } from "../tickwright-client.js" */
/** @import { Arrival, Shape } from "./section.js" */
/** @import { Type } from "./types.js" */

const [REMOVAL, WHOLE, CHANGE, PIECE] = [1, 2, 3, 4];
const AUDIENCES = ["owner", "nearby", "everybody"];
const RESOURCES_ID = 0n;
/** Far above what a server sends. */
const MAX_HANDLES = 2 ** 24;
const MAX_RECORD_BYTES = 2 ** 28;

/** How much of a frame's lateness is taken for the link's own delay. */
const CLOCK_WEIGHT = 0.1;
/** How much of the jitter is left after each frame. */
const JITTER_DECAY = 0.98;
/** A frame that is this far off its time sets the clock anew. */
const MAX_JITTER_MS = 250;

export class View {
  /** @type {Map<bigint, Entity>} */
  entities;
  /** @type {Entity["components"]} */
  resources = Object.create(null);

  /** @type {{ name: string, fields: { name: string, type: Type, audience: number }[] }[]} */
  #components = [];
  /** By audience and components. @type {Map<string, Shape>} */
  #shapes = new Map();
  /** By handle. @type {Map<number, Section>} */
  #sections = new Map();
  /** @type {Map<bigint, Section[]>} */
  #sectionsById = new Map();
  /** By handle. @type {Map<number, { serial: number, bytes: Uint8Array, missing: number }>} */
  #pieces = new Map();
  /** What has come or gone in this frame. @type {Map<bigint, { entity: Entity, wasThere: boolean }>} */
  #touched = new Map();
  /** @type {Arrival} */
  #arrival = { packet: 0, nowMs: 0, dueMs: -Infinity, jitterMs: 0, framePeriodMs: 0 };
  #tick = 0;
  #isMidFrame = false;

  /**
   * @param {number} number The server's number for it.
   * @param {Schema["fields"]} fields
   * @param {Map<bigint, Entity>} entities It is emptied, and then kept up.
   */
  constructor(number, fields, entities) {
    this.number = number;
    this.entities = entities;
    entities.clear();
    for (const { component, field, type, audience, precision } of fields) {
      if (this.#components.at(-1)?.name !== component) this.#components.push({ name: component, fields: [] });
      if (type === "tag") continue;
      const parsed = { name: field, type: parseType(type, precision), audience: AUDIENCES.indexOf(audience) };
      this.#components.at(-1)?.fields.push(parsed);
    }
  }

  /** @param {bigint} id @param {string} component @param {number} nowMs */
  interpolate(id, component, nowMs) {
    for (const section of this.#sectionsById.get(id) ?? []) {
      const value = section.interpolate(component, nowMs);
      if (value) return value;
    }
    return undefined;
  }

  /**
   * Notes when a packet has come, and works out when it was due.
   * @param {{ packet: number, tick: number, tickPeriodMs: number, frameDivisor: number, nowMs: number }} header
   */
  beginPacket({ packet, tick, tickPeriodMs, frameDivisor, nowMs }) {
    const arrival = Object.assign(this.#arrival, { packet, nowMs });
    if (this.#isMidFrame && tick === this.#tick) return;
    const expectedMs = arrival.dueMs + (tick - this.#tick) * tickPeriodMs;
    const isSteady = tick > this.#tick && Math.abs(nowMs - expectedMs) < MAX_JITTER_MS;
    arrival.dueMs = isSteady ? expectedMs + (nowMs - expectedMs) * CLOCK_WEIGHT : nowMs;
    arrival.jitterMs = Math.max(arrival.jitterMs * JITTER_DECAY, nowMs - arrival.dueMs);
    arrival.framePeriodMs = tickPeriodMs * frameDivisor;
    this.#tick = tick;
    this.#isMidFrame = true;
  }

  endFrame() {
    /** @type {{ added: Entity[], removed: Entity[] }} */
    const changes = { added: [], removed: [] };
    for (const [id, { entity, wasThere }] of this.#touched) {
      if (id !== RESOURCES_ID && wasThere !== this.entities.has(id))
        changes[wasThere ? "removed" : "added"].push(entity);
    }
    this.#touched.clear();
    this.#isMidFrame = false;
    return changes;
  }

  /** @param {Reader} reader */
  readRuns(reader) {
    for (let kind; (kind = reader.bits(3)) !== 0;) {
      const count = reader.size(2, MAX_HANDLES) + 1;
      const [base, rest] = kind === CHANGE ? [reader.number(0), reader.number(0)] : [0, 0];
      for (let place = 0, handle = -1; place < count; place++) {
        handle += 1 + reader.size(1, MAX_HANDLES);
        if (kind === PIECE) this.#readPiece(handle, reader);
        else this.#readRecord(kind, handle, base, rest, reader);
      }
    }
  }

  /** @param {number} kind @param {number} handle @param {number} base @param {number} rest @param {Reader} reader */
  #readRecord(kind, handle, base, rest, reader) {
    const section = this.#sections.get(handle);
    if (this.#pieces.size > 0) this.#pieces.delete(handle);
    if (kind === CHANGE && section) {
      section.readChange(base, rest, this.#arrival, reader);
    } else if (kind === WHOLE) {
      const id = ENTITY.read(reader, 0n);
      (section ?? this.#add(handle, id)).readWhole(this.#readShape(reader), this.#arrival, reader);
    } else if (kind !== REMOVAL) {
      throw new RangeError(`a record of kind ${kind} does not fit handle ${handle}`);
    } else if (section) {
      this.#remove(handle, section);
    }
  }

  /** @param {Reader} reader */
  #readShape(reader) {
    const [audience, most, places] = [reader.bits(2), this.#components.length - 1, /** @type {number[]} */ ([])];
    for (let left = reader.size(0, most), next = 0; left >= 0; left--, next++) {
      places.push((next += reader.size(0, most - next)));
    }
    const key = `${audience} ${places}`;
    let next = 0;
    const shape =
      this.#shapes.get(key) ??
      places.map((place) => {
        const { name, fields } = this.#components[place];
        const seen = fields.filter((field) => field.audience >= audience);
        return { name, fields: seen.map(({ name, type }) => ({ name, type, place: next++ })) };
      });
    this.#shapes.set(key, shape);
    return shape;
  }

  /** @param {number} handle @param {bigint} id */
  #add(handle, id) {
    const known = this.entities.get(id) ?? this.#touched.get(id)?.entity;
    const entity = known ?? { id, components: id === RESOURCES_ID ? this.resources : Object.create(null) };
    if (!known) this.#touched.set(id, { entity, wasThere: false });
    if (id !== RESOURCES_ID && !this.entities.has(id)) {
      // One that left in this frame still has its last components.
      this.entities.set(id, Object.assign(entity, { components: Object.create(null) }));
    }
    const section = new Section(entity);
    this.#sections.set(handle, section);
    this.#sectionsById.set(id, [...(this.#sectionsById.get(id) ?? []), section]);
    return section;
  }

  /** @param {number} handle @param {Section} section */
  #remove(handle, section) {
    const { entity } = section;
    const others = this.#sectionsById.get(entity.id)?.filter((other) => other !== section) ?? [];
    this.#sections.delete(handle);
    this.#sectionsById.set(entity.id, others);
    if (others.length > 0 || entity.id === RESOURCES_ID) return section.reshape([]);
    this.#sectionsById.delete(entity.id);
    this.entities.delete(entity.id);
    if (!this.#touched.has(entity.id)) this.#touched.set(entity.id, { entity, wasThere: true });
  }

  /** @param {number} handle @param {Reader} reader */
  #readPiece(handle, reader) {
    const [serial, total] = [reader.number(4), reader.size(10, MAX_RECORD_BYTES)];
    let pieces = this.#pieces.get(handle);
    if (pieces?.serial !== serial)
      this.#pieces.set(handle, (pieces = { serial, bytes: new Uint8Array(total), missing: total }));
    const offset = reader.size(10, total);
    const count = reader.size(8, Math.min(pieces.missing, total - offset));
    reader.fill(pieces.bytes.subarray(offset, offset + count));
    pieces.missing -= count;
    if (pieces.missing > 0) return;
    const record = new Reader(pieces.bytes);
    this.#readRecord(record.bits(3), handle, 0, 0, record);
  }
}
