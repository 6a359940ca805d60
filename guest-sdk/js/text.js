// UTF-8, which QuickJS lacks. The URI functions do the work, because they are native code.

const NOT_ASCII = /[\u0080-\uffff]/;

/** Keeps `apply` well below the engine's limit on arguments. */
const BYTES_PER_PIECE = 8192;

/** One well-formed sequence of several bytes, or else the longest start of one, or else a stray byte. */
const SEQUENCE = new RegExp(
  "([\xc2-\xdf][\x80-\xbf]" +
    "|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]" +
    "|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{2})" +
    "|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf]" +
    "|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]?" +
    "|[\x80-\xff]",
  "g",
);

/**
 * The UTF-8 of well-formed text, with one character for each byte.
 * @param {string} text
 */
export function octetsOf(text) {
  return NOT_ASCII.test(text) ? unescape(encodeURIComponent(text)) : text;
}

/**
 * @param {string} octets
 * @param {Uint8Array} target
 * @param {number} at
 */
export function copyOctets(octets, target, at) {
  for (let index = 0, length = octets.length; index < length; index++) {
    target[at + index] = octets.charCodeAt(index);
  }
}

/** @param {string} text */
export function encodeText(text) {
  const octets = octetsOf(text.toWellFormed());
  const bytes = new Uint8Array(octets.length);
  copyOctets(octets, bytes, 0);
  return bytes;
}

/**
 * @param {Uint8Array} bytes
 * @param {boolean} [fatal] Whether malformed bytes are an error, rather than U+FFFD.
 */
export function decodeText(bytes, fatal = false) {
  let octets = "";
  for (let at = 0; at < bytes.length; at += BYTES_PER_PIECE) {
    const piece = bytes.length > BYTES_PER_PIECE ? bytes.subarray(at, at + BYTES_PER_PIECE) : bytes;
    octets += Reflect.apply(String.fromCharCode, null, piece);
  }
  if (!NOT_ASCII.test(octets)) return octets;
  try {
    return decodeURIComponent(escape(octets));
  } catch {
    if (fatal) throw new TypeError("the bytes are not UTF-8");
    return octets.replace(SEQUENCE, (_, whole) => (whole ? decodeURIComponent(escape(whole)) : "\ufffd"));
  }
}

export class TextEncoder {
  encode(text = "") {
    return encodeText(String(text));
  }
}

export class TextDecoder {
  #fatal;
  #keepsMark;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`only UTF-8 can be decoded, not ${label}`);
    this.#fatal = fatal;
    this.#keepsMark = ignoreBOM;
  }

  /** @param {ArrayBuffer | ArrayBufferView} input */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    if (stream) throw new TypeError("streams cannot be decoded; join the bytes first");
    if (!ArrayBuffer.isView(input) && !(input instanceof ArrayBuffer)) {
      throw new TypeError("only bytes can be decoded, such as a Uint8Array");
    }
    const bytes = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input);
    const text = decodeText(bytes, this.#fatal);
    return !this.#keepsMark && text.startsWith("\ufeff") ? text.slice(1) : text;
  }
}
