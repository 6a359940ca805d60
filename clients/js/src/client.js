// Keeps a player seated, through broken connections and transfers.

import { utf8 } from "./bits.js";
import { MAX_INPUT_BYTES } from "./inputs.js";
import { LEAVING, RESUMING, TRANSFERRED, openWebSocket, openWebTransport } from "./links.js";
import { Session, isNotice } from "./session.js";

/** @import { Entity, Events, Options, Player } from "../tickwright-client.js" */
/** @import { Link } from "./links.js" */
/** @import { Admission } from "./session.js" */
/** @typedef {(code: number) => void} Attempt Gives up an admission that is under way. */

/** The server pings after a second, so a connection that is silent for this many has broken. */
const SILENT_SECONDS = 5;
/** From one try at resuming to the next. There is a try for each second that a seat is held. */
const RETRY_MS = 1000;
const RESEND_MS = 50;
const UNREACHABLE = "check that the shard runs, and that the address has its players' port and ends in /play";
/** WebTransport that breaks sooner than this is not tried again on that shard. */
const PROVEN_MS = 60_000;
/** @type {(keyof Events)[]} */
const EVENTS = ["schema", "frame", "message", "reconnecting", "reconnected", "transfer", "transfer-failed", "close"];
/** A typed message's listeners are kept under this and its name. */
const TYPED = "message ";

export class ConnectError extends Error {
  /** @param {string} reason @param {string} [detail] */
  constructor(reason, detail) {
    super(detail ? `${reason}: ${detail}` : reason);
    this.name = "ConnectError";
    this.reason = reason;
    this.detail = detail ?? "";
  }
}

export class Client {
  /** @type {Player | null} */
  player = null;
  /** @type {Map<bigint, Entity>} */
  entities = new Map();
  receivedBytes = 0;

  #options;
  /** @type {Map<string, Set<(event: any) => void>>} */
  #listeners = new Map();
  /** The listeners' names that have had a warning. @type {Set<string>} */
  #warned = new Set();
  #session = new Session(this.entities);
  #noResources = Object.create(null);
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
  constructor({ WebSocket = globalThis.WebSocket, WebTransport = globalThis.WebTransport, timeoutMs = 10_000 } = {}) {
    if (!WebSocket) throw new TypeError("there is no global WebSocket; pass one, as in new Client({ WebSocket })");
    this.#options = {
      WebSocket: /** @type {any} */ (WebSocket),
      WebTransport: /** @type {any} */ (WebTransport),
      timeoutMs,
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
    return this.schema ? this.entities.get(this.schema.player) : undefined;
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
        `the server takes no command \`${name}\`; it takes ${[...this.#session.commands.keys()].join(", ") || "none"}`,
      );
    let bytes;
    try {
      bytes = command.type.write(fields);
    } catch (error) {
      throw new TypeError(`command \`${name}\`: ${/** @type {Error} */ (error).message}`, { cause: error });
    }
    return this.#sendInput(command.number, bytes);
  }

  close() {
    this.#end({ reason: "closed", message: "" }, true);
  }

  /** @param {string} name @param {(event: any) => void} listener */
  #addListener(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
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
    /** @type {Link | undefined} */
    let link;
    /** @type {Attempt} */
    const giveUp = (code) => {
      clearTimeout(timer);
      link?.close(code);
    };
    /** @param {string} reason @param {string} [detail] */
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
      // A datagram can overtake the answer, and then counts as lost.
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
      },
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
    // Seconds are counted, so that the page's own pause is only one.
    this.#timers.watch = setInterval(() => {
      if (!link.isPaused && ++this.#silentSeconds > SILENT_SECONDS) this.#reconnect();
    }, 1000);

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
      (better, admission) => {
        this.#resume = null;
        this.#adopt(better, admission);
      },
      () => {
        [this.#resume, this.#shunsWebTransport] = [null, true];
        this.#listen(link);
      },
    );
  }

  /** @param {Link} link */
  #listen(link) {
    this.#silentSeconds = 0;
    link.listen((message) => (message ? this.#receive(message) : this.#reconnect()));
    this.#flush();
  }

  /** Leaves if `read` throws. @param {() => void} read */
  #understands(read) {
    try {
      read();
      return true;
    } catch (error) {
      this.#end({ reason: "protocol", message: /** @type {Error} */ (error).message }, true);
      return false;
    }
  }

  /** @param {Uint8Array} message */
  #receive(message) {
    this.#silentSeconds = 0;
    this.receivedBytes += message.length;
    /** @type {ReturnType<Session["receive"]>} */
    let happening;
    if (!this.#understands(() => (happening = this.#session.receive(message, performance.now())))) return;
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
      },
    );
  }

  /** @param {{ shard: string, url: string, ticket: string }} transfer */
  #follow({ shard, url, ticket }) {
    // Giving up an earlier transfer could lose a seat that it has just won.
    if (this.#join) return this.#emit("transfer-failed", { shard, error: new ConnectError("busy") });
    /** @param {ConnectError} error */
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
    for (const listener of [...(this.#listeners.get(name) ?? [])]) {
      try {
        listener(event);
      } catch (error) {
        setTimeout(() => {
          throw error;
        });
      }
    }
  }
}

/** What is not JSON has no keys. @param {Uint8Array} bytes @returns {Record<string, any>} */
function parseObject(bytes) {
  try {
    return JSON.parse(utf8.decoder.decode(bytes));
  } catch {
    return {};
  }
}
