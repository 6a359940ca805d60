// Reading the numbers of a message, and writing those of a report.

export const utf8 = { encoder: new TextEncoder(), decoder: new TextDecoder("utf-8", { ignoreBOM: true }) };

export class Reader {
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
    for (let scale = 1; count > 0;) {
      const offset = this.#at & 7;
      const taken = Math.min(8 - offset, count);
      value += ((this.#bytes[this.#at >>> 3] >> offset) & ((1 << taken) - 1)) * scale;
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
    return low + (high << 32n) + (((1n << BigInt(zeros)) - 1n) << BigInt(order));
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
}

/** @param {number} value @returns {number[]} */
export function varint(value) {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

/** @param {bigint} value @param {number} bytes @returns {number[]} */
export function littleEndian(value, bytes) {
  return Array.from({ length: bytes }, (_, place) => Number((value >> BigInt(8 * place)) & 255n));
}

/** @param {ArrayLike<number>[]} parts */
export function concat(parts) {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

/** @param {string} hex */
export function fromHex(hex) {
  return Array.from(hex.match(/../g) ?? [], (digits) => parseInt(digits, 16));
}
