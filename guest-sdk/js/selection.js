// What a query and a whole set share: the terms that they hand over, and the filters that narrow them.

import data from "tickwright:plugin/data@1.0.0";

import { Access, accessOf } from "./access.js";
import { entity } from "./fields.js";
import { viewOf } from "./views.js";

/** @import { HostSystem } from "tickwright:plugin/declarations@1.0.0" */
/** @import { Call } from "./access.js" */
/** @import { View } from "./views.js" */
/** @typedef {Access | "ids"} Term */
/** @typedef {{ kind: "with" | "without" | "changed", view: View }} Filter */

/**
 * A loop over columns with a variable for each, which is far faster than an inner loop.
 * @param {number} width
 * @param {(items: string[]) => string} statement Given an expression for each item of a row.
 * @returns {(columns: (readonly unknown[])[], count: number, target: unknown) => void}
 */
function rowLoop(width, statement) {
  const names = Array.from({ length: width }, (_, number) => `column${number}`);
  const source = `${names.map((name, number) => `var ${name} = columns[${number}];`).join("")}
    for (var index = 0; index < count; index++) ${statement(names.map((name) => `${name}[index]`))};`;
  return /** @type {ReturnType<typeof rowLoop>} */ (new Function("columns", "count", "target", source));
}

export class Selection {
  /**
   * @param {Term[]} terms
   * @param {Filter[]} filters
   */
  constructor(terms, filters) {
    this.terms = terms;
    this.filters = filters;
    this.ports = Math.max(terms.length, 1) + filters.length;
    this.walk = rowLoop(terms.length, (items) => `target(${[...items, "index"]})`);
    this.zip = rowLoop(terms.length, (items) => `target[index] = [${items}]`);
  }

  /**
   * @param {string} taker
   * @param {unknown[]} terms
   */
  static of(taker, terms) {
    /** @type {(term: unknown) => Term} */
    const termOf = (term) => {
      if (term === entity) return "ids";
      return term instanceof Access && term.isOptional ? term : accessOf(taker, term, "component");
    };
    return new Selection(terms.map(termOf), []);
  }

  /**
   * @param {Filter["kind"]} kind
   * @param {unknown[]} views
   */
  narrow(kind, views) {
    const added = views.map((view) => ({ kind, view: viewOf(`${kind}()`, view, "component") }));
    return new Selection(this.terms, [...this.filters, ...added]);
  }

  /** @param {HostSystem} system */
  declare(system) {
    if (this.terms.length === 0) system.counts();
    for (const term of this.terms) {
      if (term === "ids") system.entities();
      else system.column(term.view.declare(), term.mode, term.isOptional);
    }
    for (const { kind, view } of this.filters) system[kind](view.declare());
  }

  /**
   * @param {(readonly unknown[])[]} columns
   * @param {number} length
   */
  rows(columns, length) {
    /** @type {unknown[][]} */
    const rows = [];
    this.zip(columns, length, rows);
    return rows.values();
  }
}

/**
 * The items of one term. Those that are written go back to the host when the system returns.
 * @param {Term} term
 * @param {number} port
 * @param {number} count
 * @param {Call["writes"]} writes
 * @returns {unknown[]}
 */
export function fetchColumn(term, port, count, writes) {
  if (count === 0) return [];
  if (term === "ids") return data.entities(port);
  const bytes = data.readColumn(port);
  if (!bytes) return new Array(count).fill(undefined);
  const { view, mode } = term;
  const rows = view.decode(bytes, count);
  if (mode === "write") writes?.push(() => data.writeColumn(port, view.encodeColumn(rows)));
  // A write that would be lost, to a row that is only read or a misspelt field, throws instead.
  rows.forEach(mode === "write" && writes ? Object.preventExtensions : Object.freeze);
  return rows;
}
