// The random part of Web Crypto. It follows the world's seed, so it keeps no secret from anyone who knows that.

import { CallRandom } from "./random.js";
import { show } from "./show.js";

/** The standard's limit on one call. */
const MOST_BYTES = 65536;
const INTEGER_ARRAY = /^(?:Big)?(?:Int|Uint)\d+(?:Clamped)?Array$/;

const stream = new CallRandom(2n, true);

/**
 * @template {ArrayBufferView} T
 * @param {T} array
 */
function getRandomValues(array) {
  if (!ArrayBuffer.isView(array) || !INTEGER_ARRAY.test(String(Reflect.get(array, Symbol.toStringTag)))) {
    throw new DOMException(`only a typed array of integers can be filled, not ${show(array)}`, "TypeMismatchError");
  }
  const { buffer, byteOffset, byteLength } = array;
  if (byteLength > MOST_BYTES) {
    throw new DOMException(`one call fills at most ${MOST_BYTES} bytes, not ${byteLength}`, "QuotaExceededError");
  }
  const words = new BigUint64Array(Math.ceil(byteLength / 8)).map(() => stream.bits());
  new Uint8Array(buffer, byteOffset, byteLength).set(new Uint8Array(words.buffer, 0, byteLength));
  return array;
}

function randomUUID() {
  // The constants set the bits that mark version 4, and the variant of RFC 9562.
  const high = (stream.bits() & ~0xf000n) | 0x4000n;
  const low = (stream.bits() >> 2n) | (1n << 63n);
  const digits = high.toString(16).padStart(16, "0") + low.toString(16);
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const crypto = { getRandomValues, randomUUID };
