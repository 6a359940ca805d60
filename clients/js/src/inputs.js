// Input, from when the game sends it until the server has it. Sequence numbers here are the seat's, from 1.

import { concat, varint } from "./bits.js";

export const MAX_INPUT_BYTES = 1024;
/** Over a minute's worth, at the rate that a server takes by default. */
const MAX_UNRECEIVED = 8192;

export class Inputs {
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
}
