// The protocol for one seat, with no sockets.

import { Reader, concat, fromHex, littleEndian, utf8, varint } from "./bits.js";
import { Inputs } from "./inputs.js";
import { parseType, struct } from "./types.js";
import { View } from "./view.js";

/** @import { Entity, Schema } from "../tickwright-client.js" */
/** @import { Type } from "./types.js" */

/** @typedef {{ field: string, type: string, precision?: number, default?: string }} ListedField */
/** @typedef {{ name: string, number: number, fields: ListedField[] }} Listed */
/**
 * @typedef {object} Admission
 * @property {number} id
 * @property {string} key
 * @property {string} resume
 * @property {number} resume_seconds
 * @property {number} last_input
 * @property {Listed[]} commands
 * @property {{ certificate_hash?: string }} [webtransport]
 */
/** @typedef {[name: "schema" | "frame" | "message" | "typed" | "transfer" | "closed", detail: any]} Happening */

const [PING, REPORT, RAW_MESSAGE, PACKET, TYPED_MESSAGE, PART] = [0, 1, 2, 3, 4, 5];
const NOTICE = "{".charCodeAt(0);
const [ENDS_FRAME, WANTS_REPORT, HAS_PROCESSED_INPUT] = [1, 2, 4];
const MAX_REPORT_BYTES = 32 * 1024;
/** Room for a report's numbers. */
const REPORT_HEADER_BYTES = 40;

/** @param {Uint8Array} message */
export function isNotice(message) {
  return message[0] === NOTICE;
}

/** @param {Listed} listed @returns {[string, Type][]} */
function fieldsOf({ fields }) {
  return fields.map(({ field, type, precision }) => [field, parseType(type, precision)]);
}

export class Session {
  /** @type {Admission | null} */
  admission = null;
  /** @type {Schema | null} */
  schema = null;
  /** @type {View | null} */
  view = null;
  tick = 0;
  multiplier = 1;
  /** The last input that the view reflects. */
  processedInput = 0;
  inputs = new Inputs();
  isReportDue = false;
  /** @type {Map<string, { number: number, type: Type }>} */
  commands = new Map();

  #entities;
  /** @type {{ name: string, fields: [string, Type][] }[]} */
  #messages = [];
  #packet = 0;
  #applied = 0n;
  #received = 0;
  /** @type {Uint8Array[]} */
  #parts = [];

  /** @param {Map<bigint, Entity>} entities Its views fill this. */
  constructor(entities) {
    this.#entities = entities;
  }

  /** The typed messages that the server has listed. */
  get messageNames() {
    return this.#messages.map(({ name }) => name);
  }

  /** What takes the seat to another connection. Nothing more may be received from the one before. */
  resumption() {
    const ages = Array.from({ length: Math.min(this.#packet, 64) }, (_, age) => age);
    const missed = ages.filter((age) => !((this.#applied >> BigInt(age)) & 1n)).map((age) => this.#packet - age);
    return { resume: this.admission?.resume, received: this.#received, packet: this.#packet, missed };
  }

  /** @param {Admission} admission */
  admit(admission) {
    this.#listCommands(admission.commands);
    this.admission = admission;
    this.inputs.confirm(admission.last_input);
    this.inputs.rewind();
    this.isReportDue = this.inputs.unsent.length > 0;
  }

  /** @param {Listed[]} listed */
  #listCommands(listed) {
    /** @param {Listed} it */
    const typeOf = (it) =>
      struct(
        fieldsOf(it),
        it.fields.map((field) => fromHex(field.default ?? "")),
      );
    this.commands = new Map(listed.map((it) => [it.name, { number: it.number, type: typeOf(it) }]));
  }

  /**
   * Throws if the message makes no sense.
   * @param {Uint8Array} message
   * @param {number} nowMs
   * @returns {Happening | undefined}
   */
  receive(message, nowMs) {
    const [kind, rest] = [message[0], message.subarray(1)];
    const reader = new Reader(rest);
    if (kind === PACKET) return this.#readPacket(reader, nowMs);
    if (kind === PING) {
      this.#raisePacket(reader.varint());
      this.isReportDue = true;
      return undefined;
    }
    this.#received++;
    if (kind === NOTICE) return this.#readNotice(message);
    if (kind === RAW_MESSAGE) return ["message", { bytes: rest.slice(), text: utf8.decoder.decode(rest) }];
    if (kind === PART) this.#parts.push(rest);
    if (kind !== TYPED_MESSAGE) return undefined;
    const listed = this.#messages[reader.varint()];
    if (!listed) throw new RangeError("a message is of no listed kind");
    const fields = listed.fields.map(([name, { read, zero }]) => [name, read(reader, zero)]);
    return ["typed", { name: listed.name, fields: Object.fromEntries(fields) }];
  }

  /** @param {Uint8Array} bytes @returns {Happening | undefined} */
  #readNotice(bytes) {
    const isSchema = utf8.decoder.decode(bytes.subarray(0, 9)) === '{"schema"';
    const text = utf8.decoder.decode(isSchema ? concat([bytes, ...this.#parts.splice(0)]) : bytes);
    const { schema, commands, messages, transfer, closed } = JSON.parse(text);
    if (commands) this.#listCommands(commands);
    if (messages) this.#messages = /** @type {Listed[]} */ (messages).map((it) => ({ ...it, fields: fieldsOf(it) }));
    if (transfer) return ["transfer", transfer];
    if (closed) return ["closed", closed];
    if (!schema) return undefined;
    const { protocol, view, rate, pace, frame_divisor: frameDivisor, player, fields } = schema;
    this.schema = { protocol, rate, pace, frameDivisor, player: BigInt(player), fields };
    if (view === this.view?.number) return undefined;
    this.view = new View(view, fields, this.#entities);
    return ["schema", this.schema];
  }

  /** Says whether the number is higher than any before. @param {number} packet */
  #raisePacket(packet) {
    if (packet <= this.#packet) return false;
    this.#applied = BigInt.asUintN(64, this.#applied << BigInt(Math.min(packet - this.#packet, 64)));
    this.#packet = packet;
    return true;
  }

  /** @param {Reader} reader @param {number} nowMs @returns {Happening | undefined} */
  #readPacket(reader, nowMs) {
    const [flags, number, packet] = [reader.bits(8), reader.varint(), reader.varint()];
    if (!this.#raisePacket(packet)) return undefined;
    if (flags & WANTS_REPORT) this.isReportDue = true;
    if (!this.schema || number !== this.view?.number) return undefined;
    this.#applied |= 1n;
    this.tick = reader.varint();
    this.multiplier = reader.varint();
    this.inputs.confirm(reader.varint());
    if (flags & HAS_PROCESSED_INPUT) this.processedInput = reader.varint();
    const { pace, frameDivisor } = this.schema;
    this.view.beginPacket({
      packet,
      tick: this.tick,
      tickPeriodMs: (1000 * this.multiplier) / pace,
      frameDivisor,
      nowMs,
    });
    this.view.readRuns(reader);
    return flags & ENDS_FRAME ? ["frame", this.view.endFrame()] : undefined;
  }

  /** @param {number} datagramBytes The most in a datagram, or 0 without any. */
  report(datagramBytes) {
    const isStream = this.inputs.unsent.reduce((sum, { length }) => sum + length, REPORT_HEADER_BYTES) > datagramBytes;
    const head = [REPORT, ...varint(this.#packet), ...littleEndian(this.#applied, 8), ...varint(this.#received)];
    const bytes = concat([head, ...this.inputs.take(isStream, MAX_REPORT_BYTES - REPORT_HEADER_BYTES)]);
    this.isReportDue = isStream && this.inputs.unsent.length > 0;
    return { bytes, isStream };
  }
}
