// Whole sets: every entity that matches, in one call.

import data from "tickwright:plugin/data@1.0.0";

import { Use } from "./access.js";
import { Selection, fetchColumn } from "./selection.js";

/** @import { Call } from "./access.js" */

/** It asks the host for nothing until it is used, since `shouldRun` and `chunks` are given it too. */
class WholeSet {
  #selection;
  #port;
  #writes;
  /** @type {number | undefined} */
  #length;
  /** @type {(readonly unknown[])[] | undefined} */
  #columns;

  /**
   * @param {Selection} selection
   * @param {number} port That of the set. Those of its terms follow.
   * @param {Call} call
   */
  constructor(selection, port, { writes }) {
    this.#selection = selection;
    this.#port = port;
    this.#writes = writes;
  }

  get length() {
    return (this.#length ??= data.count(this.#port));
  }

  get columns() {
    return (this.#columns ??= this.#selection.terms.map((term, number) => {
      const port = this.#port + 1 + number;
      const items = fetchColumn(term, port, this.length, this.#writes);
      const presence = term !== "ids" && term.isOptional ? data.presence(port) : undefined;
      // Sorting a column in place would part its rows from their entities, so that throws instead.
      return Object.freeze(presence ? items.map((row, index) => (presence[index] ? row : undefined)) : items);
    }));
  }

  /** @param {Function} visit */
  forEach(visit) {
    this.#selection.walk(this.columns, this.length, visit);
  }

  [Symbol.iterator]() {
    return this.#selection.rows(this.columns, this.length);
  }
}

class All extends Use {
  #selection;

  /** @param {Selection} selection */
  constructor(selection) {
    super(
      (system) => {
        system.all(selection.ports);
        selection.declare(system);
      },
      (port, call) => new WholeSet(selection, port, call),
      1 + selection.ports,
    );
    this.#selection = selection;
  }

  /** @param {unknown[]} views */
  with(...views) {
    return new All(this.#selection.narrow("with", views));
  }

  /** @param {unknown[]} views */
  without(...views) {
    return new All(this.#selection.narrow("without", views));
  }

  changed() {
    throw new TypeError("all() gives every entity that matches; for those that have changed, use query().changed(…)");
  }
}

/** @param {unknown[]} terms */
export function all(...terms) {
  return new All(Selection.of("all()", terms));
}
