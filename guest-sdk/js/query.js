// Batches of entities.

import { Use } from "./access.js";
import { Selection, fetchColumn } from "./selection.js";

/** @import { Call } from "./access.js" */

class Batch {
  #selection;
  #port;
  #call;
  /** @type {unknown[][] | undefined} */
  #columns;

  /**
   * @param {Selection} selection
   * @param {number} port
   * @param {Call} call
   */
  constructor(selection, port, call) {
    this.#selection = selection;
    this.#port = port;
    this.#call = call;
    this.length = call.rows;
    this.dt = call.dt;
  }

  get columns() {
    return (this.#columns ??= this.#selection.terms.map((term, number) =>
      fetchColumn(term, this.#port + number, this.#call.rows, this.#call.writes),
    ));
  }

  /** @param {Function} visit */
  forEach(visit) {
    this.#selection.walk(this.columns, this.length, visit);
  }

  [Symbol.iterator]() {
    return this.#selection.rows(this.columns, this.length);
  }
}

export class Query extends Use {
  #selection;

  /** @param {Selection} selection */
  constructor(selection) {
    super(
      (system) => selection.declare(system),
      (port, call) => new Batch(selection, port, call),
      selection.ports,
    );
    this.#selection = selection;
  }

  /** @param {unknown[]} views */
  with(...views) {
    return new Query(this.#selection.narrow("with", views));
  }

  /** @param {unknown[]} views */
  without(...views) {
    return new Query(this.#selection.narrow("without", views));
  }

  /** @param {unknown[]} views */
  changed(...views) {
    return new Query(this.#selection.narrow("changed", views));
  }
}

/** @param {unknown[]} terms */
export function query(...terms) {
  return new Query(Selection.of("query()", terms));
}
