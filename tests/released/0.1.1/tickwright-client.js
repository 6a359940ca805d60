// A client for Tickwright's wire protocol. It is made from clients/js/src by `.ci/lint-web --fix`.

// clients/js/src/bits.js
var utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder("utf-8", { ignoreBOM: true }) };
var Reader = class {
  #bytes;
  /** In bits. */
  #at = 0;
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }
  /** Shifts would lose all above 32 bits, so this multiplies. @param {number} count At most 53. */
  bits(count) {
    if (this.#at + count > 8 * this.#bytes.length) throw new RangeError("a message ends in the middle of a value");
    let value = 0;
    for (let scale = 1; count > 0; ) {
      const offset = this.#at & 7;
      const taken = Math.min(8 - offset, count);
      value += (this.#bytes[this.#at >>> 3] >> offset & (1 << taken) - 1) * scale;
      scale *= 1 << taken;
      this.#at += taken;
      count -= taken;
    }
    return value;
  }
  flag() {
    return this.bits(1) === 1;
  }
  #zeros() {
    let zeros = 0;
    while (!this.flag()) zeros++;
    return zeros;
  }
  /** An exponential Golomb code. @param {number} order */
  number(order) {
    const zeros = this.#zeros();
    return this.bits(zeros + order) + (2 ** zeros - 1) * 2 ** order;
  }
  /** The same, for 64 bits. @param {number} order */
  bigNumber(order) {
    const zeros = this.#zeros();
    const low = BigInt(this.bits(Math.min(zeros + order, 32)));
    const high = BigInt(this.bits(Math.max(zeros + order - 32, 0)));
    return low + (high << 32n) + ((1n << BigInt(zeros)) - 1n << BigInt(order));
  }
  /** A number that counts or places something. @param {number} order @param {number} most */
  size(order, most) {
    const size = this.number(order);
    if (!(size <= most)) throw new RangeError("a count is over its limit");
    return size;
  }
  varint() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bits(8);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
  /** @param {Uint8Array} bytes */
  fill(bytes) {
    for (let at = 0; at < bytes.length; at++) bytes[at] = this.bits(8);
    return bytes;
  }
};
function varint(value) {
  return value < 128 ? [value] : [value % 128 + 128, ...varint(Math.floor(value / 128))];
}
function littleEndian(value, bytes) {
  return Array.from({ length: bytes }, (_, place) => Number(value >> BigInt(8 * place) & 255n));
}
function concat(parts) {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}
function fromHex(hex) {
  return Array.from(hex.match(/../g) ?? [], (digits) => parseInt(digits, 16));
}

// clients/js/src/inputs.js
var MAX_INPUT_BYTES = 1024;
var MAX_UNRECEIVED = 8192;
var Inputs = class {
  /** Each as it goes into a report. @type {Uint8Array[]} */
  #unreceived = [];
  /** The last that the server has. */
  #received = 0;
  /** The last that has gone on this connection's stream, and so need not be sent again. */
  #streamed = 0;
  get last() {
    return this.#received + this.#unreceived.length;
  }
  /** Those that no stream has taken. */
  get unsent() {
    return this.#unreceived.slice(this.#streamed - this.#received);
  }
  /** False if too much waits. @param {number} number A command's, or 0. @param {ArrayLike<number>} bytes */
  push(number, bytes) {
    if (this.#unreceived.length === MAX_UNRECEIVED) return false;
    this.#unreceived.push(concat([varint(number), varint(bytes.length), bytes]));
    return true;
  }
  /** @param {number} received */
  confirm(received) {
    this.#received += this.#unreceived.splice(0, received - this.#received).length;
    this.#streamed = Math.max(this.#streamed, this.#received);
  }
  /** For a new connection. */
  rewind() {
    this.#streamed = this.#received;
  }
  /** The first sequence number, and as many as fit `room`. @param {boolean} isStream @param {number} room */
  take(isStream, room) {
    const first = varint(this.#streamed + 1);
    const fitting = this.unsent.filter(({ length }) => (room -= length) >= 0);
    if (isStream) this.#streamed += fitting.length;
    return [first, ...fitting];
  }
};

// clients/js/src/links.js
var [LEAVING, TRANSFERRED, RESUMING] = [1e3, 4001, 4002];
var BUFFERED_DATAGRAMS = 256;
var Link = class {
  /** The most in a datagram, or 0 without any. */
  datagramBytes = 0;
  /** Why it broke. Browsers do not say. */
  failure = "";
  startedAtMs = performance.now();
  onOpen = () => {
  };
  /** Null stands for the end. @type {(message: Uint8Array | null) => void} */
  #onMessage = () => {
  };
  /** What has come while it is paused. @type {(Uint8Array | null)[] | null} */
  #held = null;
  /** @param {"websocket" | "webtransport"} transport */
  constructor(transport) {
    this.transport = transport;
  }
  /** @param {(message: Uint8Array | null) => void} onMessage Null stands for the end. */
  listen(onMessage) {
    const held = this.#held ?? [];
    this.#onMessage = onMessage;
    this.#held = null;
    for (const message of held) this.deliver(message);
  }
  /** Keeps what comes for the next listener. */
  pause() {
    this.#held ??= [];
  }
  get isPaused() {
    return this.#held !== null;
  }
  /** @param {Uint8Array | null} message */
  deliver(message) {
    if (this.#held) this.#held.push(message);
    else this.#onMessage(message);
  }
  /** @type {(bytes: Uint8Array<ArrayBuffer>, isStream: boolean) => void} */
  send = () => {
  };
  /** @type {(code: number) => void} */
  hangUp = () => {
  };
  /** Closes it, and hears no more from it. @param {number} code */
  close(code) {
    this.onOpen = this.#onMessage = () => {
    };
    this.#held = null;
    this.hangUp(code);
  }
};
function openWebSocket(Socket, url) {
  const [link, socket] = [new Link("websocket"), new Socket(url)];
  socket.binaryType = "arraybuffer";
  socket.onerror = (event) => void (link.failure = /** @type {ErrorEvent} */
  event.message ?? "");
  socket.onopen = () => link.onOpen();
  socket.onmessage = ({ data }) => link.deliver(typeof data === "string" ? utf8.encoder.encode(data) : new Uint8Array(data));
  socket.onclose = () => link.deliver(null);
  link.send = (bytes) => void (socket.readyState === socket.OPEN && socket.send(bytes));
  link.hangUp = (code) => socket.close(code);
  return link;
}
function openWebTransport(Transport, url, certificateHash) {
  const { protocol, hostname, port, pathname } = new URL(url, globalThis.location?.href);
  const value = Uint8Array.from(fromHex(certificateHash ?? ""));
  const options = certificateHash ? { serverCertificateHashes: [{ algorithm: "sha-256", value }] } : {};
  const address = `https://${hostname}:${port || (/^(ws|http):/.test(protocol) ? 80 : 443)}${pathname}`;
  const [link, transport] = [new Link("webtransport"), new Transport(address, options)];
  const ignore = () => {
  };
  transport.closed.catch(ignore);
  link.hangUp = (code) => transport.close({ closeCode: code === LEAVING ? 0 : code });
  async function run() {
    await transport.ready;
    const { readable, writable } = await transport.createBidirectionalStream();
    const datagrams = Object.assign(transport.datagrams, {
      incomingHighWaterMark: BUFFERED_DATAGRAMS,
      incomingMaxBufferedDatagrams: BUFFERED_DATAGRAMS,
      outgoingHighWaterMark: BUFFERED_DATAGRAMS,
      outgoingMaxBufferedDatagrams: BUFFERED_DATAGRAMS
    });
    const outgoing = (
      /** @type {any} */
      datagrams.createWritable?.() ?? datagrams.writable
    );
    const [stream, datagramWriter] = [writable.getWriter(), outgoing.getWriter()];
    link.datagramBytes = datagrams.maxDatagramSize;
    link.send = (bytes, isStream) => {
      const written = isStream ? stream.write(concat([littleEndian(BigInt(bytes.length), 4), bytes])) : datagramWriter.write(bytes);
      written.catch(ignore);
    };
    link.onOpen();
    readAll(datagrams.readable, (datagram) => link.deliver(datagram)).catch(ignore);
    await readAll(
      readable,
      splitMessages((message) => link.deliver(message))
    );
  }
  run().catch(ignore).then(() => link.deliver(null));
  return link;
}
async function readAll(readable, take) {
  const reader = readable.getReader();
  for (let next; !(next = await reader.read()).done; ) take(next.value);
}
function splitMessages(take) {
  let [wanted, filled, isLength] = [new Uint8Array(4), 0, true];
  return (chunk) => {
    for (; ; ) {
      const part = chunk.subarray(0, wanted.length - filled);
      wanted.set(part, filled);
      filled += part.length;
      chunk = chunk.subarray(part.length);
      if (filled < wanted.length) return;
      if (!isLength) take(wanted);
      wanted = new Uint8Array(isLength ? new DataView(wanted.buffer).getUint32(0, true) : 4);
      [filled, isLength] = [0, !isLength];
    }
  };
}

// clients/js/src/types.js
var scratch = new DataView(new ArrayBuffer(8));
var scratchBytes = new Uint8Array(scratch.buffer);
function demand(fits, expected) {
  if (!fits) throw new TypeError(`it must be ${expected}`);
}
function difference(reader) {
  const code = reader.number(4);
  return code % 2 === 0 ? code / 2 : -(code + 1) / 2;
}
function integer(bits, isSigned) {
  const wrap = isSigned ? BigInt.asIntN : BigInt.asUintN;
  const unused = 32 - bits;
  return {
    zero: bits === 64 ? 0n : 0,
    read(reader, old) {
      if (bits === 64) {
        const code = reader.bigNumber(4);
        return wrap(64, old + (code >> 1n ^ -(code & 1n)));
      }
      const top = (bits === 8 ? reader.bits(8) : old + difference(reader)) << unused;
      return isSigned ? top >> unused : top >>> unused;
    },
    write(value) {
      const isWhole = typeof value === "bigint" || Number.isSafeInteger(value);
      demand(isWhole && wrap(bits, BigInt(value)) === BigInt(value), `a whole ${isSigned ? "i" : "u"}${bits}`);
      return littleEndian(BigInt(value), bits / 8);
    }
  };
}
function float(bits, precision) {
  const get = () => bits === 32 ? scratch.getFloat32(0, true) : scratch.getFloat64(0, true);
  return {
    zero: 0,
    read(reader, old) {
      if (precision) return (Math.round(old / precision) + difference(reader)) * precision;
      for (let at = 0; at < bits / 8; at += 4) scratch.setUint32(at, reader.bits(32), true);
      return get();
    },
    write(value) {
      if (bits === 32) scratch.setFloat32(0, value, true);
      else scratch.setFloat64(0, value, true);
      demand(typeof value === "number" && Number.isFinite(get()), "a finite number");
      return [...scratchBytes.subarray(0, bits / 8)];
    },
    blend: (from, to, share) => Number.isFinite(to - from) ? from + (to - from) * share : from
  };
}
var BOOL = {
  zero: false,
  read: (reader) => reader.flag(),
  write(value) {
    demand(typeof value === "boolean", "true or false");
    return [Number(value)];
  }
};
var ENTITY = {
  ...integer(64, false),
  read: (reader) => BigInt(reader.number(2) - 1 & 65535) << 48n | BigInt(reader.number(12))
};
function string(capacity) {
  return {
    zero: "",
    read: (reader) => utf8.decoder.decode(reader.fill(new Uint8Array(reader.size(3, capacity)))),
    write(value) {
      const bytes = utf8.encoder.encode(value);
      demand(typeof value === "string" && bytes.length <= capacity, `a string of at most ${capacity} bytes`);
      return [...varint(bytes.length), ...bytes];
    }
  };
}
function enumeration(variants) {
  return {
    zero: variants[0],
    read(reader) {
      const variant = variants[reader.bits(32 - Math.clz32(variants.length - 1))];
      if (variant === void 0) throw new RangeError("an enum has no such variant");
      return variant;
    },
    write(value) {
      demand(variants.includes(value), `one of ${variants.join(", ")}`);
      return [variants.indexOf(value)];
    }
  };
}
function option({ zero, read, write, blend }) {
  return {
    zero: null,
    read: (reader, old) => reader.flag() ? read(reader, old ?? zero) : null,
    write: (value) => value === null || value === void 0 ? [0] : [1, ...write(value)],
    blend: blend && ((from, to, share) => from === null || to === null ? from : blend(from, to, share))
  };
}
function struct(members, defaults) {
  const build = (valueOf) => Object.fromEntries(members.map(([name, type]) => [name, valueOf(type, name)]));
  return {
    zero: build(({ zero }) => zero),
    read: (reader, old) => build(({ read }, name) => reader.flag() ? read(reader, old[name]) : old[name]),
    write(value) {
      demand(typeof value === "object" && value !== null, "an object");
      const unknown = Object.keys(value).find((key) => members.every(([name]) => name !== key));
      if (unknown !== void 0) {
        throw new TypeError(
          `it has no field \`${unknown}\`; it has ${members.map(([name]) => name).join(", ") || "none"}`
        );
      }
      return members.flatMap(([name, { write }], place) => {
        if (defaults && !Object.hasOwn(value, name)) return defaults[place];
        try {
          return write(value[name]);
        } catch (error) {
          throw new TypeError(`in \`${name}\`, ${/** @type {Error} */
          error.message}`, { cause: error });
        }
      });
    },
    blend: (from, to, share) => build(({ blend }, name) => blend ? blend(from[name], to[name], share) : from[name])
  };
}
function items({ zero, read, write, blend }, capacity, kind) {
  const resized = (old, length) => {
    if (kind !== "bytes") return Array.from({ length }, (_, place) => place < old.length ? old[place] : zero);
    const bytes = new Uint8Array(length);
    bytes.set(old.slice(0, length));
    return bytes;
  };
  return {
    zero: resized([], kind === "array" ? capacity : 0),
    read(reader, old) {
      const length = kind === "array" ? capacity : reader.size(3, capacity);
      const values = length === old.length ? old.slice() : resized(old, length);
      for (let at = 0, count; (count = reader.size(0, length - at)) > 0; ) {
        for (at += reader.size(0, length - at - count); count > 0; count--, at++) values[at] = read(reader, values[at]);
      }
      return values;
    },
    write(value) {
      const isList = Array.isArray(value) || ArrayBuffer.isView(value);
      const all = isList ? Array.from(
        /** @type {ArrayLike<unknown>} */
        value
      ) : [];
      const fits = kind === "array" ? all.length === capacity : all.length <= capacity;
      demand(isList && fits, `a list of ${kind === "array" ? "" : "at most "}${capacity} items`);
      return [...kind === "array" ? [] : varint(all.length), ...all.flatMap((each) => write(each))];
    },
    blend: blend && ((from, to, share) => from.length === to.length ? from.map((each, place) => blend(each, to[place], share)) : from)
  };
}
function split(text, separator) {
  const parts = [""];
  let depth = 0;
  for (const letter of text) {
    depth += Number("<[{".includes(letter)) - Number(">]}".includes(letter));
    if (letter === separator && depth === 0) parts.push("");
    else parts[parts.length - 1] += letter;
  }
  return parts.map((part) => part.trim());
}
function parseType(text, precision) {
  const [, name, inside] = /^(\w*)[<[{](.+)[>\]}]$/.exec(text) ?? [];
  const parts = inside === void 0 ? [] : split(inside, name === "" ? ";" : ",");
  const parse = (part) => parseType(part, precision);
  if (name === "" || name === "list") return items(parse(parts[0]), Number(parts[1]), name || "array");
  if (name === "bytes") return items(parse("u8"), Number(inside), name);
  if (name === "string") return string(Number(inside));
  if (name === "option") return option(parse(inside));
  if (name === "enum") return enumeration(parts);
  if (name === "struct") return struct(parts.map((it) => split(it, ":")).map(([key, type]) => [key, parse(type)]));
  if (/^[iu](8|16|32|64)$/.test(text)) return integer(Number(text.slice(1)), text[0] === "i");
  if (/^f(32|64)$/.test(text)) return float(Number(text.slice(1)), precision);
  if (text === "bool") return BOOL;
  if (text === "entity") return ENTITY;
  throw new TypeError(`the type ${text} is unknown`);
}

// clients/js/src/section.js
var WINDOW = 64;
var MAX_GAP_MS = 2e3;
var DELAY_DECAY = 0.25;
var Section = class {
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
      for (const { name: name2, type, place } of fields) {
        if (hasChanged && reader.flag()) values[place] = type.read(reader, values[place]);
        component[name2] = values[place];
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
    for (const { name, fields } of shape) components[name] = Object.fromEntries(fields.map(({ name: name2 }) => [name2, null]));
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
    const fieldsIn = (shape) => shape.find(({ name }) => name === component)?.fields;
    const fields = fieldsIn(this.#shape);
    if (!fields) return void 0;
    const result = { ...this.entity.components[component] };
    const next = this.#versions.findIndex(({ shownAtMs }, place) => place > 0 && shownAtMs > nowMs);
    if (next < 0) return result;
    const [from, to] = [this.#versions[next - 1], this.#versions[next]];
    const share = Math.max(0, (nowMs - from.shownAtMs) / (to.shownAtMs - from.shownAtMs));
    const valueIn = ({ shape, values }, field) => values[(shape === this.#shape ? field : fieldsIn(shape)?.find(({ name }) => name === field.name))?.place ?? -1];
    for (const field of fields) {
      const [start, end] = [valueIn(from, field), valueIn(to, field)];
      if (start === void 0 || end === void 0) continue;
      result[field.name] = field.type.blend ? field.type.blend(start, end, share) : start;
    }
    return result;
  }
};

// clients/js/src/view.js
var [REMOVAL, WHOLE, CHANGE, PIECE] = [1, 2, 3, 4];
var AUDIENCES = ["owner", "nearby", "everybody"];
var RESOURCES_ID = 0n;
var MAX_HANDLES = 2 ** 24;
var MAX_RECORD_BYTES = 2 ** 28;
var CLOCK_WEIGHT = 0.1;
var JITTER_DECAY = 0.98;
var MAX_JITTER_MS = 250;
var View = class {
  /** @type {Map<bigint, Entity>} */
  entities;
  /** @type {Entity["components"]} */
  resources = /* @__PURE__ */ Object.create(null);
  /** @type {{ name: string, fields: { name: string, type: Type, audience: number }[] }[]} */
  #components = [];
  /** By audience and components. @type {Map<string, Shape>} */
  #shapes = /* @__PURE__ */ new Map();
  /** By handle. @type {Map<number, Section>} */
  #sections = /* @__PURE__ */ new Map();
  /** @type {Map<bigint, Section[]>} */
  #sectionsById = /* @__PURE__ */ new Map();
  /** By handle. @type {Map<number, { serial: number, bytes: Uint8Array, missing: number }>} */
  #pieces = /* @__PURE__ */ new Map();
  /** What has come or gone in this frame. @type {Map<bigint, { entity: Entity, wasThere: boolean }>} */
  #touched = /* @__PURE__ */ new Map();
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
    return void 0;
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
    for (let kind; (kind = reader.bits(3)) !== 0; ) {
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
    const [audience, most, places] = [
      reader.bits(2),
      this.#components.length - 1,
      /** @type {number[]} */
      []
    ];
    for (let left = reader.size(0, most), next2 = 0; left >= 0; left--, next2++) {
      places.push(next2 += reader.size(0, most - next2));
    }
    const key = `${audience} ${places}`;
    let next = 0;
    const shape = this.#shapes.get(key) ?? places.map((place) => {
      const { name, fields } = this.#components[place];
      const seen = fields.filter((field) => field.audience >= audience);
      return { name, fields: seen.map(({ name: name2, type }) => ({ name: name2, type, place: next++ })) };
    });
    this.#shapes.set(key, shape);
    return shape;
  }
  /** @param {number} handle @param {bigint} id */
  #add(handle, id) {
    const known = this.entities.get(id) ?? this.#touched.get(id)?.entity;
    const entity = known ?? { id, components: id === RESOURCES_ID ? this.resources : /* @__PURE__ */ Object.create(null) };
    if (!known) this.#touched.set(id, { entity, wasThere: false });
    if (id !== RESOURCES_ID && !this.entities.has(id)) {
      this.entities.set(id, Object.assign(entity, { components: /* @__PURE__ */ Object.create(null) }));
    }
    const section = new Section(entity);
    this.#sections.set(handle, section);
    this.#sectionsById.set(id, [...this.#sectionsById.get(id) ?? [], section]);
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
      this.#pieces.set(handle, pieces = { serial, bytes: new Uint8Array(total), missing: total });
    const offset = reader.size(10, total);
    const count = reader.size(8, Math.min(pieces.missing, total - offset));
    reader.fill(pieces.bytes.subarray(offset, offset + count));
    pieces.missing -= count;
    if (pieces.missing > 0) return;
    const record = new Reader(pieces.bytes);
    this.#readRecord(record.bits(3), handle, 0, 0, record);
  }
};

// clients/js/src/session.js
var [PING, REPORT, RAW_MESSAGE, PACKET, TYPED_MESSAGE, PART] = [0, 1, 2, 3, 4, 5];
var NOTICE = "{".charCodeAt(0);
var [ENDS_FRAME, WANTS_REPORT, HAS_PROCESSED_INPUT] = [1, 2, 4];
var MAX_REPORT_BYTES = 32 * 1024;
var REPORT_HEADER_BYTES = 40;
function isNotice(message) {
  return message[0] === NOTICE;
}
function fieldsOf({ fields }) {
  return fields.map(({ field, type, precision }) => [field, parseType(type, precision)]);
}
var Session = class {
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
  commands = /* @__PURE__ */ new Map();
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
    const missed = ages.filter((age) => !(this.#applied >> BigInt(age) & 1n)).map((age) => this.#packet - age);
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
    const typeOf = (it) => struct(
      fieldsOf(it),
      it.fields.map((field) => fromHex(field.default ?? ""))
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
      return void 0;
    }
    this.#received++;
    if (kind === NOTICE) return this.#readNotice(message);
    if (kind === RAW_MESSAGE) return ["message", { bytes: rest.slice(), text: utf8.decoder.decode(rest) }];
    if (kind === PART) this.#parts.push(rest);
    if (kind !== TYPED_MESSAGE) return void 0;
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
    if (messages) this.#messages = /** @type {Listed[]} */
    messages.map((it) => ({ ...it, fields: fieldsOf(it) }));
    if (transfer) return ["transfer", transfer];
    if (closed) return ["closed", closed];
    if (!schema) return void 0;
    const { protocol, view, rate, pace, frame_divisor: frameDivisor, player, fields } = schema;
    this.schema = { protocol, rate, pace, frameDivisor, player: BigInt(player), fields };
    if (view === this.view?.number) return void 0;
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
    if (!this.#raisePacket(packet)) return void 0;
    if (flags & WANTS_REPORT) this.isReportDue = true;
    if (!this.schema || number !== this.view?.number) return void 0;
    this.#applied |= 1n;
    this.tick = reader.varint();
    this.multiplier = reader.varint();
    this.inputs.confirm(reader.varint());
    if (flags & HAS_PROCESSED_INPUT) this.processedInput = reader.varint();
    const { pace, frameDivisor } = this.schema;
    this.view.beginPacket({
      packet,
      tick: this.tick,
      tickPeriodMs: 1e3 * this.multiplier / pace,
      frameDivisor,
      nowMs
    });
    this.view.readRuns(reader);
    return flags & ENDS_FRAME ? ["frame", this.view.endFrame()] : void 0;
  }
  /** @param {number} datagramBytes The most in a datagram, or 0 without any. */
  report(datagramBytes) {
    const isStream = this.inputs.unsent.reduce((sum, { length }) => sum + length, REPORT_HEADER_BYTES) > datagramBytes;
    const head = [REPORT, ...varint(this.#packet), ...littleEndian(this.#applied, 8), ...varint(this.#received)];
    const bytes = concat([head, ...this.inputs.take(isStream, MAX_REPORT_BYTES - REPORT_HEADER_BYTES)]);
    this.isReportDue = isStream && this.inputs.unsent.length > 0;
    return { bytes, isStream };
  }
};

// clients/js/src/client.js
var SILENT_SECONDS = 5;
var RETRY_MS = 1e3;
var RESEND_MS = 50;
var UNREACHABLE = "check that the shard runs, and that the address has its players' port and ends in /play";
var PROVEN_MS = 6e4;
var EVENTS = ["schema", "frame", "message", "reconnecting", "reconnected", "transfer", "transfer-failed", "close"];
var TYPED = "message ";
var ConnectError = class extends Error {
  /** @param {string} reason @param {string} [detail] */
  constructor(reason, detail) {
    super(detail ? `${reason}: ${detail}` : reason);
    this.name = "ConnectError";
    this.reason = reason;
    this.detail = detail ?? "";
  }
};
var Client = class {
  /** @type {Player | null} */
  player = null;
  /** @type {Map<bigint, Entity>} */
  entities = /* @__PURE__ */ new Map();
  receivedBytes = 0;
  #options;
  /** @type {Map<string, Set<(event: any) => void>>} */
  #listeners = /* @__PURE__ */ new Map();
  /** The listeners' names that have had a warning. @type {Set<string>} */
  #warned = /* @__PURE__ */ new Set();
  #session = new Session(this.entities);
  #noResources = /* @__PURE__ */ Object.create(null);
  /** The game's sequence number of the input before this seat's first. */
  #earlierInputs = 0;
  #url = "";
  /** @type {Link | null} */
  #link = null;
  #silentSeconds = 0;
  #shunsWebTransport = false;
  /** @type {Partial<Record<"watch" | "resend" | "retry", ReturnType<typeof setTimeout>>>} */
  #timers = {};
  /** With a ticket: the first, or a transfer's. @type {Attempt | null} */
  #join = null;
  /** To take the seat to another connection. @type {Attempt | null} */
  #resume = null;
  /** Why the seat went, if it did so while another shard may yet admit the player. @type {Events["close"] | null} */
  #lostMeanwhile = null;
  /** @param {Options} options */
  constructor({ WebSocket = globalThis.WebSocket, WebTransport = globalThis.WebTransport, timeoutMs = 1e4 } = {}) {
    if (!WebSocket) throw new TypeError("there is no global WebSocket; pass one, as in new Client({ WebSocket })");
    this.#options = {
      WebSocket: (
        /** @type {any} */
        WebSocket
      ),
      WebTransport: (
        /** @type {any} */
        WebTransport
      ),
      timeoutMs
    };
  }
  get schema() {
    return this.#session.schema;
  }
  get resources() {
    return this.#session.view?.resources ?? this.#noResources;
  }
  get tick() {
    return this.#session.tick;
  }
  get multiplier() {
    return this.#session.multiplier;
  }
  get lastInput() {
    return this.schema ? this.#earlierInputs + this.#session.processedInput : 0;
  }
  get self() {
    return this.schema ? this.entities.get(this.schema.player) : void 0;
  }
  get transport() {
    return this.#link?.transport ?? null;
  }
  /** @param {string} name @param {(event: any) => void} listener */
  on(name, listener) {
    if (!EVENTS.some((event) => event === name)) {
      const advice = `it has ${EVENTS.join(", ")}, and \`onMessage\` for a game's messages`;
      this.#warn(name, `the client has no event \`${String(name)}\`; ${advice}`);
    }
    return this.#addListener(name, listener);
  }
  /** @param {string} name @param {(fields: any) => void} listener */
  onMessage(name, listener) {
    return this.#addListener(TYPED + name, listener);
  }
  /** @param {Entity} entity @param {string} component @param {number} nowMs */
  interpolate({ id }, component, nowMs = performance.now()) {
    return this.#session.view?.interpolate(id, component, nowMs);
  }
  /** @param {string} url @param {string} ticket @returns {Promise<Player>} */
  connect(url, ticket) {
    return new Promise((resolve, reject) => {
      if (this.player || this.#join) throw new Error("the client is in use; close it before it connects again");
      this.#startJoin(url, ticket, resolve, reject);
    });
  }
  /** @param {string | ArrayLike<number>} input */
  send(input) {
    return this.#sendInput(0, typeof input === "string" ? utf8.encoder.encode(input) : input);
  }
  /** @param {string} name @param {object} fields */
  command(name, fields = {}) {
    if (!this.player) return 0;
    const command = this.#session.commands.get(name);
    if (!command)
      throw new TypeError(
        `the server takes no command \`${name}\`; it takes ${[...this.#session.commands.keys()].join(", ") || "none"}`
      );
    let bytes;
    try {
      bytes = command.type.write(fields);
    } catch (error) {
      throw new TypeError(`command \`${name}\`: ${/** @type {Error} */
      error.message}`, { cause: error });
    }
    return this.#sendInput(command.number, bytes);
  }
  close() {
    this.#end({ reason: "closed", message: "" }, true);
  }
  /** @param {string} name @param {(event: any) => void} listener */
  #addListener(name, listener) {
    const listeners = this.#listeners.get(name) ?? /* @__PURE__ */ new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }
  /**
   * Tells of a listener that is never called, once for each name. To throw would break a program that works with it.
   * @param {string} name
   * @param {string} text
   */
  #warn(name, text) {
    if (!this.#warned.has(name)) console.warn(`tickwright: ${text}`);
    this.#warned.add(name);
  }
  /** A message that nobody hears may have a listener under a misspelt name. @param {string} name @param {object} fields */
  #emitTyped(name, fields) {
    if (this.#listeners.get(TYPED + name)?.size) return this.#emit(TYPED + name, fields);
    const sent = this.#session.messageNames;
    for (const [key, listeners] of this.#listeners) {
      const wanted = listeners.size > 0 && String(key).startsWith(TYPED) && key.slice(TYPED.length);
      if (!wanted || sent.includes(wanted)) continue;
      this.#warn(key, `the server sends no message \`${wanted}\`; it sends ${sent.join(", ")}`);
    }
  }
  /** @param {number} number @param {ArrayLike<number>} bytes */
  #sendInput(number, bytes) {
    if (bytes.length > MAX_INPUT_BYTES) throw new RangeError(`an input has at most ${MAX_INPUT_BYTES} bytes`);
    if (!this.player || this.#lostMeanwhile || !this.#session.inputs.push(number, bytes)) return 0;
    this.#session.isReportDue = true;
    this.#flush();
    return this.#earlierInputs + this.#session.inputs.last;
  }
  #flush() {
    const [link, session] = [this.#link, this.#session];
    if (!link || link.isPaused || !session.isReportDue) return;
    while (session.isReportDue) {
      const { bytes, isStream } = session.report(link.datagramBytes);
      link.send(bytes, isStream);
    }
    clearTimeout(this.#timers.resend);
    if (session.inputs.unsent.length === 0) return;
    this.#timers.resend = setTimeout(() => {
      session.isReportDue = session.inputs.unsent.length > 0;
      this.#flush();
    }, RESEND_MS);
  }
  /**
   * Takes callbacks, as a promise could settle after the next message had come. Neither is called at once.
   * @param {number} failureCode What a connection that fails is closed with.
   * @param {() => Link} open
   * @param {() => object} hello
   * @param {(link: Link, admission: Admission) => void} admitted
   * @param {(error: ConnectError) => void} failed
   * @returns {Attempt}
   */
  #knock(failureCode, open, hello, admitted, failed) {
    let link;
    const giveUp = (code) => {
      clearTimeout(timer);
      link?.close(code);
    };
    const fail = (reason, detail) => {
      giveUp(failureCode);
      failed(new ConnectError(reason, detail));
    };
    let timer = setTimeout(() => fail("timed-out"), this.#options.timeoutMs);
    try {
      link = open();
    } catch (error) {
      clearTimeout(timer);
      timer = setTimeout(() => fail("unreachable", String(error)));
      return giveUp;
    }
    const opened = link;
    opened.onOpen = () => opened.send(utf8.encoder.encode(JSON.stringify({ protocol: 2, ...hello() })), true);
    opened.listen((message) => {
      if (!message) return fail("unreachable", opened.failure || UNREACHABLE);
      if (!isNotice(message)) return;
      const answer = parseObject(message);
      if (!answer.admitted?.resume) return fail(answer.refused ?? "protocol", answer.detail);
      clearTimeout(timer);
      admitted(opened, answer.admitted);
    });
    return giveUp;
  }
  /**
   * @param {string} url
   * @param {string} ticket
   * @param {(player: Player) => void} admitted
   * @param {(error: ConnectError) => void} failed
   */
  #startJoin(url, ticket, admitted, failed) {
    const giveUp = this.#knock(
      LEAVING,
      () => openWebSocket(this.#options.WebSocket, url),
      () => ({ ticket }),
      (link, admission) => {
        const player = { id: admission.id, key: admission.key };
        this.#leave(TRANSFERRED);
        this.#earlierInputs += this.#session.inputs.last;
        this.entities.clear();
        this.#session = new Session(this.entities);
        [this.player, this.#url, this.#shunsWebTransport] = [player, url, false];
        this.#join = this.#lostMeanwhile = null;
        this.#adopt(link, admission);
        admitted(player);
      },
      (error) => {
        this.#join = null;
        failed(error);
      }
    );
    this.#join = (code) => {
      giveUp(code);
      failed(new ConnectError("closed"));
    };
  }
  /** Goes on with a connection that has been admitted, and looks for a better one. @param {Link} link @param {Admission} admission */
  #adopt(link, admission) {
    this.#leave(RESUMING);
    this.#link = link;
    if (!this.#understands(() => this.#session.admit(admission))) return;
    this.#listen(link);
    this.#timers.watch = setInterval(() => {
      if (!link.isPaused && ++this.#silentSeconds > SILENT_SECONDS) this.#reconnect();
    }, 1e3);
    const { WebTransport } = this.#options;
    const offer = admission.webtransport;
    if (!offer || !WebTransport || this.#shunsWebTransport) return;
    this.#resume = this.#knock(
      RESUMING,
      () => openWebTransport(WebTransport, this.#url, offer.certificate_hash),
      () => {
        link.pause();
        return this.#session.resumption();
      },
      (better, admission2) => {
        this.#resume = null;
        this.#adopt(better, admission2);
      },
      () => {
        [this.#resume, this.#shunsWebTransport] = [null, true];
        this.#listen(link);
      }
    );
  }
  /** @param {Link} link */
  #listen(link) {
    this.#silentSeconds = 0;
    link.listen((message) => message ? this.#receive(message) : this.#reconnect());
    this.#flush();
  }
  /** Leaves if `read` throws. @param {() => void} read */
  #understands(read) {
    try {
      read();
      return true;
    } catch (error) {
      this.#end({ reason: "protocol", message: (
        /** @type {Error} */
        error.message
      ) }, true);
      return false;
    }
  }
  /** @param {Uint8Array} message */
  #receive(message) {
    this.#silentSeconds = 0;
    this.receivedBytes += message.length;
    let happening;
    if (!this.#understands(() => happening = this.#session.receive(message, performance.now()))) return;
    this.#flush();
    const [name, detail] = happening ?? [];
    if (name === "closed") this.#end({ reason: detail.reason, message: detail.message }, detail.reason === "kicked");
    else if (name === "transfer") this.#follow(detail);
    else if (name === "typed") this.#emitTyped(detail.name, detail.fields);
    else if (name) this.#emit(name, detail);
  }
  #reconnect() {
    const link = this.#link;
    this.#shunsWebTransport ||= link?.transport === "webtransport" && performance.now() - link.startedAtMs < PROVEN_MS;
    const tries = this.#session.admission?.resume_seconds ?? 0;
    this.#leave(RESUMING);
    this.#tryResuming(tries);
    if (tries > 0) this.#emit("reconnecting", {});
  }
  /** @param {number} tries */
  #tryResuming(tries) {
    if (tries <= 0) return this.#end({ reason: "lost", message: "" }, false);
    const nextAtMs = performance.now() + RETRY_MS;
    this.#resume = this.#knock(
      RESUMING,
      () => openWebSocket(this.#options.WebSocket, this.#url),
      () => this.#session.resumption(),
      (link, admission) => {
        this.#resume = null;
        this.#adopt(link, admission);
        if (this.#link) this.#emit("reconnected", {});
      },
      ({ reason }) => {
        this.#resume = null;
        if (tries === 1 || !["unreachable", "timed-out"].includes(reason)) return this.#tryResuming(0);
        this.#timers.retry = setTimeout(() => this.#tryResuming(tries - 1), Math.max(0, nextAtMs - performance.now()));
      }
    );
  }
  /** @param {{ shard: string, url: string, ticket: string }} transfer */
  #follow({ shard, url, ticket }) {
    if (this.#join) return this.#emit("transfer-failed", { shard, error: new ConnectError("busy") });
    const stay = (error) => {
      if (this.#lostMeanwhile) this.#end(this.#lostMeanwhile, true);
      else if (this.player) this.#emit("transfer-failed", { shard, error });
    };
    this.#startJoin(url, ticket, () => this.player && this.#emit("transfer", { shard }), stay);
  }
  /** Closes the seat's connections. It may be on either. @param {number} code */
  #leave(code) {
    for (const timer of Object.values(this.#timers)) clearTimeout(timer);
    this.#link?.close(code);
    this.#resume?.(code);
    this.#link = this.#resume = null;
  }
  /** @param {Events["close"]} why @param {boolean} isFinal If not, a transfer that is under way may go on. */
  #end(why, isFinal) {
    const [wasSeated, join] = [this.player !== null, this.#join];
    this.#leave(LEAVING);
    if (join && !isFinal) return void (this.#lostMeanwhile = why);
    this.player = this.#join = this.#lostMeanwhile = null;
    join?.(LEAVING);
    if (wasSeated) this.#emit("close", why);
  }
  /** A listener that throws must not break the connection. @param {string} name @param {unknown} event */
  #emit(name, event) {
    for (const listener of [...this.#listeners.get(name) ?? []]) {
      try {
        listener(event);
      } catch (error) {
        setTimeout(() => {
          throw error;
        });
      }
    }
  }
};
function parseObject(bytes) {
  try {
    return JSON.parse(utf8.decoder.decode(bytes));
  } catch {
    return {};
  }
}

// clients/js/src/prediction.js
var Prediction = class {
  #client;
  /** @type {{ sequence: number, input: Input }[]} */
  #sent = [];
  /** @param {{ lastInput: number }} client */
  constructor(client) {
    this.#client = client;
  }
  /** @param {number} sequence @param {Input} input */
  add(sequence, input) {
    if (sequence > 0) this.#sent.push({ sequence, input });
  }
  confirm() {
    const first = this.#sent.findIndex(({ sequence }) => sequence > this.#client.lastInput);
    return this.#sent.splice(0, first < 0 ? Infinity : first).map(({ input }) => input);
  }
  /** @template State @param {State} state @param {(state: State, input: Input) => State} apply */
  replay(state, apply) {
    this.confirm();
    return this.#sent.reduce((state2, { input }) => apply(state2, input), state);
  }
};
export {
  Client,
  ConnectError,
  MAX_INPUT_BYTES,
  Prediction
};
