// A client for Tickwright's wire protocol, for browsers and Node. It has no dependencies.

const PROTOCOL = 1;
const FRAME = 1;
const MESSAGE = 2;
const [CHANGE, WHOLE, REMOVAL] = [0, 1, 2];
const CLOSE_NORMAL = 1000;
const CLOSE_TRANSFERRED = 4001;
const RESOURCES_ID = 0n;
/** The server disconnects a client that sends more. */
export const MAX_INPUT_BYTES = 1024;

/** @typedef {Record<string, Record<string, any>>} Components Fields by name, in components by name. */
/** @typedef {{ id: bigint, components: Components }} Entity */
/** @typedef {{ id: number, key: string }} Player */
/** @typedef {(reader: Reader) => unknown} Decoder */
/** @typedef {{ component: string, field: string, type: string }} Field */
/** @typedef {{ protocol: number, rate: number, pace: number, frameDivisor: number, player: bigint, fields: Field[] }} Schema */
/**
 * @typedef {object} Events
 * @property {Schema} schema The view is empty, and the next frame refills it.
 * @property {{ added: Entity[], removed: Entity[] }} frame The view has moved on.
 * @property {{ bytes: Uint8Array, text: string }} message From a system.
 * @property {{ shard: string }} transfer The client is now on that shard.
 * @property {{ shard: string, error: ConnectError }} transfer-failed The client is still where it was.
 * @property {{ reason: string, message: string }} close The seat is gone. A kick has a message.
 */

const utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder("utf-8", { ignoreBOM: true }) };

/** The client was not admitted. */
export class ConnectError extends Error {
  /**
   * @param {string} reason The server's refusal, or `unreachable`, `timed-out`, `protocol`, `closed` or `busy`.
   * @param {string} [detail]
   */
  constructor(reason, detail) {
    super(detail ? `${reason}: ${detail}` : reason);
    this.name = "ConnectError";
    this.reason = reason;
    this.detail = detail ?? "";
  }
}

class Reader {
  at = 0;

  /** @param {ArrayBuffer} buffer */
  constructor(buffer) {
    this.data = new DataView(buffer);
  }

  get left() {
    return this.data.byteLength - this.at;
  }

  /** Moves past some bytes, and gives where they began. @param {number} count */
  take(count) {
    if (count > this.left) throw new RangeError("a frame ends in the middle of a record");
    return (this.at += count) - count;
  }

  byte() {
    return this.data.getUint8(this.take(1));
  }

  /** @param {number} count */
  bytes(count) {
    return new Uint8Array(this.data.buffer.slice(this.take(count), this.at));
  }

  varint() {
    // Shifts would lose all above 32 bits, and ticks go further.
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
}

/** @satisfies {Record<string, Decoder>} */
const SCALARS = {
  bool: (reader) => reader.byte() !== 0,
  u8: (reader) => reader.byte(),
  i8: (reader) => reader.data.getInt8(reader.take(1)),
  u16: (reader) => reader.data.getUint16(reader.take(2), true),
  i16: (reader) => reader.data.getInt16(reader.take(2), true),
  u32: (reader) => reader.data.getUint32(reader.take(4), true),
  i32: (reader) => reader.data.getInt32(reader.take(4), true),
  u64: (reader) => reader.data.getBigUint64(reader.take(8), true),
  i64: (reader) => reader.data.getBigInt64(reader.take(8), true),
  f32: (reader) => reader.data.getFloat32(reader.take(4), true),
  f64: (reader) => reader.data.getFloat64(reader.take(8), true),
  entity: (reader) => reader.data.getBigUint64(reader.take(8), true),
};

/** @param {string} type @returns {Decoder} */
function decoderOf(type) {
  if (Object.hasOwn(SCALARS, type)) return SCALARS[/** @type {keyof typeof SCALARS} */ (type)];
  if (type.startsWith("string<")) return (reader) => utf8.decoder.decode(reader.bytes(reader.varint()));
  if (type.startsWith("bytes<")) return (reader) => reader.bytes(reader.varint());
  const [, itemType, length] = /^\[(.+); *(\d+)\]$/.exec(type) ?? /^list<(.+), *\d+>$/.exec(type) ?? [];
  if (!itemType) throw new TypeError(`the field type ${type} is unknown`);
  const decodeItem = decoderOf(itemType);
  return (reader) => {
    const items = [];
    for (let left = length ? Number(length) : reader.varint(); left > 0; left--) items.push(decodeItem(reader));
    return items;
  };
}

/** One player's connection, and what they see. Add listeners, and then `connect`. */
export class Client {
  /** Who was admitted, while connected. @type {Player | null} */
  player = null;
  /** @type {Schema | null} */
  schema = null;
  /** An entity is the same object for as long as it stays in view. @type {Map<bigint, Entity>} */
  entities = new Map();
  /** @type {Components} */
  resources = Object.create(null);
  /** The tick that the view shows the end of. */
  tick = 0;
  /** How many times slower than `schema.pace` the ticks come. */
  multiplier = 1;
  /** The sequence number of the last input that the view reflects. */
  lastInput = 0;

  #WebSocket;
  #timeoutMs;
  /** @type {WebSocket | null} */
  #socket = null;
  /** Gives up the admission that is under way. @type {(() => void) | null} */
  #abandon = null;
  /** Why the seat went, if it did so during a transfer. */
  #lostMeanwhile = "";
  #sequence = 0;
  /** @type {(Field & { decode: Decoder | null })[]} */
  #fields = [];
  /** @type {Map<number, Entity>} */
  #handles = new Map();
  /** @type {Map<keyof Events, Set<(event: any) => void>>} */
  #listeners = new Map();

  /**
   * @param {object} [options]
   * @param {new (url: string) => any} [options.WebSocket] For Node before 22, that of the package `ws`.
   * @param {number} [options.timeoutMs] The wait for an admission, 10,000 by default.
   */
  constructor({ WebSocket = globalThis.WebSocket, timeoutMs = 10_000 } = {}) {
    if (!WebSocket) throw new TypeError("there is no global WebSocket; pass one, as in new Client({ WebSocket })");
    this.#WebSocket = WebSocket;
    this.#timeoutMs = timeoutMs;
  }

  /** The player's own entity, if it has replicated fields. */
  get self() {
    return this.schema ? this.entities.get(this.schema.player) : undefined;
  }

  /**
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(event: Events[Name]) => void} listener
   * @returns {() => void} Removes the listener.
   */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /**
   * Shows the ticket at a shard's door. Rejects with a `ConnectError` unless it is admitted.
   * @param {string} url
   * @param {string} ticket
   * @returns {Promise<Player>}
   */
  connect(url, ticket) {
    return new Promise((resolve, reject) => {
      if (this.#socket || this.#abandon) throw new Error("the client is in use; close it before it connects again");
      this.#knock(url, ticket, resolve, reject);
    });
  }

  /**
   * Sends input to the systems. A string goes as UTF-8.
   * @param {string | ArrayLike<number>} input
   * @returns {number} Its sequence number, to compare with `lastInput`, or 0 if there is no connection.
   */
  send(input) {
    const bytes = typeof input === "string" ? utf8.encoder.encode(input) : input;
    if (bytes.length > MAX_INPUT_BYTES) throw new RangeError(`an input has at most ${MAX_INPUT_BYTES} bytes`);
    if (!this.#socket || this.#socket.readyState !== this.#socket.OPEN) return 0;
    const message = new Uint8Array(4 + bytes.length);
    new DataView(message.buffer).setUint32(0, ++this.#sequence, true);
    message.set(bytes, 4);
    this.#socket.send(message);
    return this.#sequence;
  }

  /** Leaves, or gives up connecting. The last view stays readable. */
  close() {
    this.#end("closed");
  }

  /**
   * Takes callbacks, as a promise could settle after the next message had come.
   * @param {string} url
   * @param {string} ticket
   * @param {(player: Player) => void} admitted
   * @param {(error: ConnectError) => void} failed
   */
  #knock(url, ticket, admitted, failed) {
    /** @type {WebSocket} */
    let socket;
    try {
      socket = new this.#WebSocket(url);
    } catch (error) {
      return failed(new ConnectError("unreachable", String(error)));
    }
    const settle = () => {
      clearTimeout(timer);
      this.#abandon = null;
    };
    /** @param {string} reason @param {string} [detail] */
    const fail = (reason, detail) => {
      settle();
      hangUp(socket, CLOSE_NORMAL);
      failed(new ConnectError(reason, detail));
    };
    const timer = setTimeout(() => fail("timed-out"), this.#timeoutMs);
    this.#abandon = () => fail("closed");
    socket.binaryType = "arraybuffer";
    // A close follows each error, and Node throws an error that has no listener.
    socket.onerror = () => {};
    socket.onopen = () => socket.send(ticket);
    socket.onclose = ({ reason }) => fail("unreachable", reason);
    socket.onmessage = ({ data }) => {
      const answer = parseObject(data);
      if (!answer.admitted) return fail(answer.refused ?? "protocol", answer.detail);
      settle();
      this.#sitDown(socket, answer.admitted);
      admitted(answer.admitted);
    };
  }

  /** @param {WebSocket} socket @param {Player} player */
  #sitDown(socket, player) {
    if (this.#socket) hangUp(this.#socket, CLOSE_TRANSFERRED);
    this.#socket = socket;
    this.#lostMeanwhile = "";
    this.#forgetView();
    this.player = player;
    this.schema = null;
    this.tick = this.lastInput = 0;
    this.multiplier = 1;
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#readText(data) : this.#readBinary(data));
    socket.onclose = ({ reason }) => {
      // The other shard may yet admit the player.
      if (this.#abandon) this.#lostMeanwhile = reason || "lost";
      else this.#end(reason || "lost");
    };
  }

  #forgetView() {
    this.entities.clear();
    this.#handles.clear();
    this.resources = Object.create(null);
  }

  /** @param {string} reason */
  #end(reason, message = "") {
    const socket = this.#socket;
    this.#socket = this.player = null;
    this.#abandon?.();
    if (!socket) return;
    hangUp(socket, CLOSE_NORMAL);
    this.#emit("close", { reason, message });
  }

  /** @param {string} text */
  #readText(text) {
    const { schema, transfer, kicked } = parseObject(text);
    if (schema) this.#adopt(schema);
    else if (transfer) this.#follow(transfer);
    else if (kicked) this.#end("kicked", kicked.message);
  }

  /** @param {{ protocol: number, rate: number, pace: number, frame_divisor: number, player: string, fields: Field[] }} schema */
  #adopt({ protocol, rate, pace, frame_divisor: frameDivisor, player, fields }) {
    try {
      if (protocol !== PROTOCOL) throw new Error(`the server speaks protocol ${protocol}, and this client ${PROTOCOL}`);
      this.#fields = fields.map((field) => ({ ...field, decode: field.type === "tag" ? null : decoderOf(field.type) }));
      this.schema = { protocol, rate, pace, frameDivisor, player: BigInt(player), fields };
    } catch (error) {
      return this.#end("protocol", /** @type {Error} */ (error).message);
    }
    this.#forgetView();
    this.#emit("schema", this.schema);
  }

  /** @param {{ shard: string, url: string, ticket: string }} transfer */
  #follow({ shard, url, ticket }) {
    // Giving up an earlier transfer could lose a seat that it has just won.
    if (this.#abandon) return this.#emit("transfer-failed", { shard, error: new ConnectError("busy") });
    /** @param {ConnectError} error */
    const stay = (error) => {
      if (!this.#socket) return;
      if (this.#lostMeanwhile) this.#end(this.#lostMeanwhile);
      else this.#emit("transfer-failed", { shard, error });
    };
    this.#knock(url, ticket, () => this.#emit("transfer", { shard }), stay);
  }

  /** @param {ArrayBuffer} buffer */
  #readBinary(buffer) {
    const reader = new Reader(buffer);
    const kind = reader.left > 0 && reader.byte();
    if (kind === MESSAGE) {
      const bytes = reader.bytes(reader.left);
      this.#emit("message", { bytes, text: utf8.decoder.decode(bytes) });
    } else if (kind === FRAME) {
      let changes;
      try {
        changes = this.#readFrame(reader);
      } catch (error) {
        return this.#end("protocol", /** @type {Error} */ (error).message);
      }
      this.#emit("frame", changes);
    }
  }

  /** @param {Reader} reader */
  #readFrame(reader) {
    /** @type {Events["frame"]} */
    const changes = { added: [], removed: [] };
    this.tick = reader.varint();
    this.multiplier = reader.varint();
    this.lastInput = reader.varint();
    while (reader.left > 0) {
      const head = reader.varint();
      const handle = Math.floor(head / 4);
      const kind = head % 4;
      let entity = this.#handles.get(handle);
      if (kind === CHANGE && entity) {
        this.#readFields(reader, entity.components);
        continue;
      }
      if (kind !== WHOLE && kind !== REMOVAL) throw new Error(`a record of kind ${kind} does not fit handle ${handle}`);
      const id = kind === WHOLE ? SCALARS.entity(reader) : null;
      if (entity && entity.id !== id) {
        this.#handles.delete(handle);
        if (entity.components === this.resources) this.resources = Object.create(null);
        if (this.entities.get(entity.id) === entity) this.entities.delete(entity.id);
        if (entity.id !== RESOURCES_ID) changes.removed.push(entity);
        entity = undefined;
      }
      if (id === null) continue;
      const components = this.#readFields(reader, Object.create(null));
      if (id === RESOURCES_ID) this.resources = components;
      if (entity) {
        entity.components = components;
        continue;
      }
      entity = { id, components };
      this.#handles.set(handle, entity);
      if (id === RESOURCES_ID) continue;
      this.entities.set(id, entity);
      changes.added.push(entity);
    }
    return changes;
  }

  /** @param {Reader} reader @param {Components} components */
  #readFields(reader, components) {
    for (let number = reader.varint(); number !== 0; number = reader.varint()) {
      if (number > this.#fields.length) throw new Error(`the schema has no field ${number}`);
      const { component, field, decode } = this.#fields[number - 1];
      const fields = (components[component] ??= {});
      if (decode) fields[field] = decode(reader);
    }
    return components;
  }

  /** @template {keyof Events} Name @param {Name} name @param {Events[Name]} event */
  #emit(name, event) {
    for (const listener of [...(this.#listeners.get(name) ?? [])]) listener(event);
  }
}

/** Closes a socket, and hears no more from it. @param {WebSocket} socket @param {number} code */
function hangUp(socket, code) {
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close(code);
}

/** What is not a JSON object has no keys. @param {any} text @returns {Record<string, any>} */
function parseObject(text) {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
