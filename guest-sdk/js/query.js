// Batches of entities.

import data from "tickwright:plugin/data@1.0.0";

import { Access, Use, accessOf } from "./access.js";
import { entity } from "./fields.js";
import { viewOf } from "./views.js";

/** @import { Call } from "./access.js" */
/** @import { View } from "./views.js" */
/** @typedef {Access | "ids"} Term */
/** @typedef {{ kind: "with" | "without" | "changed", view: View }} Filter */

/**
 * A loop over columns with a variable for each, which is far faster than an inner loop.
 * @param {number} width
 * @param {(items: string[]) => string} statement Given an expression for each item of a row.
 * @returns {(columns: unknown[][], count: number, target: unknown) => void}
 */
function rowLoop(width, statement) {
  const names = Array.from({ length: width }, (_, number) => `column${number}`);
  const source = `${names.map((name, number) => `var ${name} = columns[${number}];`).join("")}
    for (var index = 0; index < count; index++) ${statement(names.map((name) => `${name}[index]`))};`;
  return /** @type {ReturnType<typeof rowLoop>} */ (new Function("columns", "count", "target", source));
}

/**
 * @param {Term} term
 * @param {number} port
 * @param {Call} call
 * @returns {unknown[]}
 */
function fetchColumn(term, port, { rows: count, writes }) {
  if (count === 0) return [];
  if (term === "ids") return data.entities(port);
  const bytes = data.readColumn(port);
  if (!bytes) return new Array(count).fill(undefined);
  const { view, mode } = term;
  const rows = view.decode(bytes, count);
  if (mode === "write") writes?.push(() => data.writeColumn(port, view.encodeColumn(rows)));
  // A write that would be lost, to a row that is only read or a misspelt field, throws instead.
  rows.forEach(mode === "write" ? Object.preventExtensions : Object.freeze);
  return rows;
}

class Batch {
  #query;
  #port;
  #call;
  /** @type {unknown[][] | undefined} */
  #columns;

  /**
   * @param {Query} query
   * @param {number} port
   * @param {Call} call
   */
  constructor(query, port, call) {
    this.#query = query;
    this.#port = port;
    this.#call = call;
    this.length = call.rows;
    this.dt = call.dt;
  }

  get columns() {
    return (this.#columns ??= this.#query.terms.map((term, number) =>
      fetchColumn(term, this.#port + number, this.#call),
    ));
  }

  /** @param {Function} visit */
  forEach(visit) {
    this.#query.walk(this.columns, this.length, visit);
  }

  [Symbol.iterator]() {
    /** @type {unknown[][]} */
    const rows = [];
    this.#query.zip(this.columns, this.length, rows);
    return rows.values();
  }
}

export class Query extends Use {
  #filters;

  /**
   * @param {Term[]} terms
   * @param {Filter[]} filters
   */
  constructor(terms, filters) {
    super(
      (system) => {
        for (const term of terms) {
          if (term === "ids") system.entities();
          else system.column(term.view.declare(), term.mode, term.isOptional);
        }
        for (const { kind, view } of filters) system[kind](view.declare());
      },
      (port, call) => new Batch(this, port, call),
      terms.length + filters.length,
    );
    this.terms = terms;
    this.walk = rowLoop(terms.length, (items) => `target(${[...items, "index"]})`);
    this.zip = rowLoop(terms.length, (items) => `target[index] = [${items}]`);
    this.#filters = filters;
  }

  /** @param {unknown[]} views */
  with(...views) {
    return this.#narrow("with", views);
  }

  /** @param {unknown[]} views */
  without(...views) {
    return this.#narrow("without", views);
  }

  /** @param {unknown[]} views */
  changed(...views) {
    return this.#narrow("changed", views);
  }

  /**
   * @param {Filter["kind"]} kind
   * @param {unknown[]} views
   * @returns {Query}
   */
  #narrow(kind, views) {
    const added = views.map((view) => ({ kind, view: viewOf(`${kind}()`, view, "component") }));
    return new Query(this.terms, [...this.#filters, ...added]);
  }
}

/** @param {unknown[]} terms */
export function query(...terms) {
  /** @type {(term: unknown) => Term} */
  const termOf = (term) => {
    if (term === entity) return "ids";
    return term instanceof Access && term.isOptional ? term : accessOf("query()", term, "component");
  };
  return new Query(terms.map(termOf), []);
}
