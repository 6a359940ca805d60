// The built-ins besides `Promise` that make promises. The engine's own would make ones that never settle.

import * as check from "./check.js";
import { Promise } from "./promise.js";

/**
 * Runs a generator as the body of an async function, in which `yield` stands for `await`.
 * @param {Generator<unknown, unknown, any>} body
 */
function drive(body) {
  return new Promise((resolve, reject) => {
    /** @param {"next" | "throw"} method */
    const resume = (method) => (/** @type {unknown} */ sent) => {
      try {
        const { done, value } = body[method](sent);
        if (done) resolve(value);
        else Promise.resolve(value).then(resume("next"), resume("throw"));
      } catch (error) {
        reject(error);
      }
    };
    resume("next")(undefined);
  });
}

/**
 * @param {any} items
 * @param {((item: unknown, index: number) => unknown) | undefined} map
 * @returns {Generator<unknown, unknown[], any>}
 */
function* collect(items, map) {
  /** @type {unknown[]} */
  const all = [];
  if (!items[Symbol.asyncIterator]) {
    for (const item of items[Symbol.iterator] ? items : Array.from(items)) {
      all.push(map ? yield map(yield item, all.length) : yield item);
    }
    return all;
  }
  const iterator = items[Symbol.asyncIterator]();
  for (let step = yield iterator.next(); !step.done; step = yield iterator.next()) {
    try {
      all.push(map ? yield map(step.value, all.length) : step.value);
    } catch (error) {
      yield iterator.return?.();
      throw error;
    }
  }
  return all;
}

/**
 * `Array.fromAsync`.
 * @param {unknown} items
 * @param {Function} [map]
 * @param {unknown} [self]
 */
export function fromAsync(items, map, self) {
  return drive(collect(items, map?.bind(self)));
}

/** @param {(() => unknown)[]} disposers */
function* disposeAll(disposers) {
  const errors = [];
  for (const dispose of disposers.reverse()) {
    try {
      yield dispose();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors.reduce((earlier, later) => new SuppressedError(later, earlier));
}

export class AsyncDisposableStack {
  /** @type {(() => unknown)[] | undefined} */
  #disposers = [];

  get disposed() {
    return !this.#disposers;
  }

  /** @param {any} value */
  use(value) {
    if (value === null || value === undefined) return value;
    const dispose = value[Symbol.asyncDispose] ?? value[Symbol.dispose];
    if (typeof dispose !== "function") check.refuse("a resource", "disposable", value);
    return this.adopt(value, () => dispose.call(value));
  }

  /** @type {<T>(value: T, dispose: (value: T) => unknown) => T} */
  adopt(value, dispose) {
    if (typeof dispose !== "function") check.refuse("a disposer", "a function", dispose);
    this.#open().push(() => dispose(value));
    return value;
  }

  /** @param {() => unknown} dispose */
  defer(dispose) {
    this.adopt(undefined, dispose);
  }

  move() {
    const moved = new AsyncDisposableStack();
    [moved.#disposers, this.#disposers] = [this.#open(), undefined];
    return moved;
  }

  disposeAsync() {
    const disposers = this.#disposers ?? [];
    this.#disposers = undefined;
    return drive(disposeAll(disposers));
  }

  [Symbol.asyncDispose]() {
    return this.disposeAsync();
  }

  #open() {
    if (!this.#disposers) throw new ReferenceError("the stack has been disposed of");
    return this.#disposers;
  }
}
