// One connection, of either transport.

import { concat, fromHex, littleEndian, utf8 } from "./bits.js";

/** The codes that a connection is closed with. */
export const [LEAVING, TRANSFERRED, RESUMING] = [1000, 4001, 4002];
/**
 * A frame can be many datagrams, and a browser keeps few unless it is told to. It also sends one at a time, with a
 * task between them, which on a page that is busy drawing is slower than reports are made.
 */
const BUFFERED_DATAGRAMS = 256;

export class Link {
  /** The most in a datagram, or 0 without any. */
  datagramBytes = 0;
  /** Why it broke. Browsers do not say. */
  failure = "";
  startedAtMs = performance.now();
  onOpen = () => {};
  /** Null stands for the end. @type {(message: Uint8Array | null) => void} */
  #onMessage = () => {};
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
  send = () => {};
  /** @type {(code: number) => void} */
  hangUp = () => {};

  /** Closes it, and hears no more from it. @param {number} code */
  close(code) {
    this.onOpen = this.#onMessage = () => {};
    this.#held = null;
    this.hangUp(code);
  }
}

/** Throws for an address that is none. @param {typeof WebSocket} Socket @param {string} url */
export function openWebSocket(Socket, url) {
  const [link, socket] = [new Link("websocket"), new Socket(url)];
  socket.binaryType = "arraybuffer";
  // A close follows each error, and Node throws an error that has no listener.
  socket.onerror = (event) => void (link.failure = /** @type {ErrorEvent} */ (event).message ?? "");
  socket.onopen = () => link.onOpen();
  socket.onmessage = ({ data }) =>
    link.deliver(typeof data === "string" ? utf8.encoder.encode(data) : new Uint8Array(data));
  socket.onclose = () => link.deliver(null);
  link.send = (bytes) => void (socket.readyState === socket.OPEN && socket.send(bytes));
  link.hangUp = (code) => socket.close(code);
  return link;
}

/**
 * Connects to the same host, port and path as a WebSocket's `url`.
 * @param {typeof WebTransport} Transport
 * @param {string} url
 * @param {string} [certificateHash] In hex.
 */
export function openWebTransport(Transport, url, certificateHash) {
  const { protocol, hostname, port, pathname } = new URL(url, globalThis.location?.href);
  const value = Uint8Array.from(fromHex(certificateHash ?? ""));
  const options = certificateHash ? { serverCertificateHashes: [{ algorithm: "sha-256", value }] } : {};
  const address = `https://${hostname}:${port || (/^(ws|http):/.test(protocol) ? 80 : 443)}${pathname}`;
  const [link, transport] = [new Link("webtransport"), new Transport(address, options)];
  const ignore = () => {};
  transport.closed.catch(ignore);
  link.hangUp = (code) => transport.close({ closeCode: code === LEAVING ? 0 : code });

  async function run() {
    await transport.ready;
    const { readable, writable } = await transport.createBidirectionalStream();
    const datagrams = Object.assign(transport.datagrams, {
      incomingHighWaterMark: BUFFERED_DATAGRAMS,
      incomingMaxBufferedDatagrams: BUFFERED_DATAGRAMS,
      outgoingHighWaterMark: BUFFERED_DATAGRAMS,
      outgoingMaxBufferedDatagrams: BUFFERED_DATAGRAMS,
    });
    // Safari has only the method, and older browsers only the property.
    const outgoing = /** @type {any} */ (datagrams).createWritable?.() ?? datagrams.writable;
    const [stream, datagramWriter] = [writable.getWriter(), outgoing.getWriter()];
    link.datagramBytes = datagrams.maxDatagramSize;
    link.send = (bytes, isStream) => {
      const written = isStream
        ? stream.write(concat([littleEndian(BigInt(bytes.length), 4), bytes]))
        : datagramWriter.write(bytes);
      written.catch(ignore);
    };
    link.onOpen();
    readAll(datagrams.readable, (datagram) => link.deliver(datagram)).catch(ignore);
    await readAll(
      readable,
      splitMessages((message) => link.deliver(message)),
    );
  }
  run()
    .catch(ignore)
    .then(() => link.deliver(null));
  return link;
}

/** @param {ReadableStream} readable @param {(chunk: Uint8Array) => void} take */
async function readAll(readable, take) {
  const reader = readable.getReader();
  for (let next; !(next = await reader.read()).done;) take(next.value);
}

/** @param {(message: Uint8Array) => void} take @returns {(chunk: Uint8Array) => void} */
function splitMessages(take) {
  let [wanted, filled, isLength] = [new Uint8Array(4), 0, true];
  return (chunk) => {
    for (;;) {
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
