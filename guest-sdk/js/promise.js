// Promises, and the queue of their jobs. The engine has a queue too, but nothing in a plugin can make it run.

import * as check from "./check.js";

/** @typedef {(value?: any) => unknown} Callback */

const EnginePromise = globalThis.Promise;

/** @type {(() => void)[]} */
let jobs = [];
/**
 * The promises that were rejected and have no handler yet, with their reasons.
 * @type {Map<Promise, unknown>}
 */
const unhandled = new Map();

/** Whether `settle` or `takeRejections` may have anything to do. A variable, because every call from the host asks. */
export let hasPromiseWork = false;

/** @param {() => void} job */
function enqueue(job) {
  jobs.push(job);
  hasPromiseWork = true;
}

/** @param {unknown} value */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

export class Promise {
  /** @type {"pending" | "fulfilled" | "rejected"} */
  #state = "pending";
  /** @type {unknown} */
  #value;
  /** @type {(() => void)[]} The jobs that wait for it to settle. */
  #reactions = [];

  /** @param {(resolve: Callback, reject: Callback) => void} executor */
  constructor(executor) {
    if (typeof executor !== "function") check.refuse("the executor of a promise", "a function", executor);
    this.#follow(executor, undefined);
  }

  static get [Symbol.species]() {
    return this;
  }

  /** @param {unknown} [value] */
  static resolve(value) {
    return value instanceof Promise && value.constructor === this ? value : new this((resolve) => resolve(value));
  }

  /**
   * @param {unknown} [onFulfilled]
   * @param {unknown} [onRejected]
   */
  then(onFulfilled, onRejected) {
    const Species = /** @type {typeof Promise} */ (this.constructor)?.[Symbol.species] ?? Promise;
    return new Species((resolve, reject) => {
      const react = () => {
        const [handler, pass] = this.#state === "fulfilled" ? [onFulfilled, resolve] : [onRejected, reject];
        try {
          if (typeof handler === "function") resolve(handler(this.#value));
          else pass(this.#value);
        } catch (error) {
          reject(error);
        }
      };
      if (this.#state === "pending") this.#reactions.push(react);
      else enqueue(react);
      if (this.#state === "rejected") unhandled.delete(this);
    });
  }

  /**
   * Hands an executor, or a thenable's `then`, two functions of which only the first call counts.
   * @param {Function} source
   * @param {unknown} self
   */
  #follow(source, self) {
    let isDecided = false;
    /** @type {Callback} */
    const resolve = (value) => {
      if (isDecided) return;
      isDecided = true;
      this.#resolve(value);
    };
    /** @type {Callback} */
    const reject = (reason) => {
      if (isDecided) return;
      isDecided = true;
      this.#settle("rejected", reason);
    };
    try {
      source.call(self, resolve, reject);
    } catch (error) {
      reject(error);
    }
  }

  /** @param {any} value */
  #resolve(value) {
    try {
      if (value === this) throw new TypeError("a promise cannot be resolved with itself");
      const then = isObject(value) && Reflect.get(value, "then");
      if (typeof then === "function") enqueue(() => this.#follow(then, value));
      else this.#settle("fulfilled", value);
    } catch (error) {
      this.#settle("rejected", error);
    }
  }

  /**
   * @param {"fulfilled" | "rejected"} state
   * @param {unknown} value
   */
  #settle(state, value) {
    this.#state = state;
    this.#value = value;
    if (state === "rejected" && this.#reactions.length === 0) {
      unhandled.set(this, value);
      hasPromiseWork = true;
    }
    for (const reaction of this.#reactions) enqueue(reaction);
    this.#reactions.length = 0;
  }
}

// The engine's other methods, such as `all` and `finally`, work with any class that has a `then`.
for (const [ours, engines] of [
  [Promise, EnginePromise],
  [Promise.prototype, EnginePromise.prototype],
]) {
  for (const key of Reflect.ownKeys(engines)) {
    if (Object.hasOwn(ours, key)) continue;
    Object.defineProperty(ours, key, { value: Reflect.get(engines, key), writable: true, configurable: true });
  }
}

/** @param {() => void} job */
export function queueMicrotask(job) {
  if (typeof job !== "function") check.refuse("a microtask", "a function", job);
  enqueue(job);
}

/**
 * Runs jobs until none is left. Gives `result`, or what it was fulfilled with, or throws what it was rejected with.
 * @param {unknown} result
 * @returns {{ isPending: boolean, value?: unknown }}
 */
export function settle(result) {
  /** @type {() => { isPending: boolean, value?: unknown }} */
  let outcome = () => ({ isPending: false, value: result });
  if (result instanceof Promise || result instanceof EnginePromise) {
    outcome = () => ({ isPending: true });
    Promise.resolve(result).then(
      (/** @type {unknown} */ value) => (outcome = () => ({ isPending: false, value })),
      (/** @type {unknown} */ reason) =>
        (outcome = () => {
          throw reason;
        }),
    );
  }
  while (jobs.length > 0) {
    const due = jobs;
    jobs = [];
    for (const job of due) job();
  }
  return outcome();
}

/** The reasons of the rejections that nothing has handled, oldest first. */
export function takeRejections() {
  const reasons = [...unhandled.values()];
  unhandled.clear();
  hasPromiseWork = jobs.length > 0;
  return reasons;
}
