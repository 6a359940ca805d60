// Bytes that collect here, and go to the host together.

/** Enough to make the call to the host cheap, and few enough for a flood to meet its limit. */
const FULL_BYTES = 16 << 10;

export class ByteBuffer {
  length = 0;
  #capacity = 0;
  #bytes = new Uint8Array();
  #numbers = new DataView(this.#bytes.buffer);

  get isFull() {
    return this.length >= FULL_BYTES;
  }

  /** @param {number} byte */
  pushByte(byte) {
    if (this.length === this.#capacity) this.#grow(1);
    this.#bytes[this.length++] = byte;
  }

  /** @param {bigint} id */
  pushId(id) {
    if (this.length + 8 > this.#capacity) this.#grow(8);
    this.#numbers.setBigUint64(this.length, id, true);
    this.length += 8;
  }

  /** @param {Uint8Array} bytes */
  push(bytes) {
    const count = bytes.length;
    if (this.length + count > this.#capacity) this.#grow(count);
    this.#bytes.set(bytes, this.length);
    this.length += count;
  }

  /** Gives what it holds, and empties it. */
  take() {
    const bytes = this.#bytes.slice(0, this.length);
    this.length = 0;
    return bytes;
  }

  /** @param {number} count */
  #grow(count) {
    this.#capacity = 2 * (this.length + count);
    const grown = new Uint8Array(this.#capacity);
    grown.set(this.#bytes);
    this.#bytes = grown;
    this.#numbers = new DataView(grown.buffer);
  }
}
