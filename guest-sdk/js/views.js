// Declarations of components, resources, events and settings.

import declarations from "tickwright:plugin/declarations@1.0.0";

import * as check from "./check.js";
import { decoder, encoder, valueEncoder } from "./codec.js";
import { fieldType, layOut } from "./fields.js";

/** @import { FieldType } from "./fields.js" */
/** @import { HostView } from "tickwright:plugin/declarations@1.0.0" */
/** @typedef {"component" | "resource" | "event" | "settings"} Kind */

const AUDIENCES = ["nobody", "owner", "nearby", "everybody"];
const HOOK_FALLBACKS = ["pass", "drop"];
const ZEROS = new Uint8Array();

export class Field {
  /**
   * @param {FieldType} type
   * @param {Record<string, any>} options
   */
  constructor(type, options) {
    this.type = type;
    this.options = options;
  }
}

/**
 * @param {FieldType} type
 * @param {unknown} options
 */
export function field(type, options) {
  const known = ["default", "require", "replicate", "precision", "name", "was", "index", "unique"];
  return new Field(fieldType("the type of a field", type), check.options("a field", options, known));
}

/**
 * @param {string} what
 * @param {Record<string, unknown>} options
 * @returns {(view: HostView, field: string) => void} Tells the host what they say of clients.
 */
function describeReplication(what, { replicate, precision, importance, about, fromClients = false }) {
  const audience = replicate === undefined ? null : check.choice(`\`replicate\` of ${what}`, replicate, AUDIENCES);
  const step = precision === undefined ? null : check.number(`\`precision\` of ${what}`, precision);
  const weight = importance === undefined ? null : check.number(`\`importance\` of ${what}`, importance);
  const subject = about === undefined ? null : check.text(`\`about\` of ${what}`, about);
  const isCommand = check.flag(`\`fromClients\` of ${what}`, fromClients);
  return (view, field) => {
    if (audience !== null) view.replicate(field, audience);
    if (step !== null) view.precision(field, step);
    if (weight !== null) view.importance(weight);
    if (subject !== null) view.about(subject);
    if (isCommand) view.fromClients();
  };
}

/**
 * @param {string} view
 * @param {string} key
 * @param {unknown} declared
 * @param {boolean} allRequired
 */
function describeField(view, key, declared, allRequired) {
  const what = `${view}.${key}`;
  const { type, options } = declared instanceof Field ? declared : new Field(fieldType(what, declared), {});
  const required = check.flag(
    `\`require\` of ${what}`,
    options.require ?? (allRequired && options.default === undefined),
  );
  let fallback = required ? undefined : /** @type {Uint8Array} */ (ZEROS);
  if (options.default !== undefined) {
    if (required) throw new TypeError(`${what} is required, so it takes its default from whoever defines it`);
    fallback = valueEncoder(view, key, type)(options.default);
  }
  const isUnique = check.flag(`\`unique\` of ${what}`, options.unique ?? false);
  const isIndexed = check.flag(`\`index\` of ${what}`, options.index ?? isUnique);
  if (isUnique && !isIndexed) throw new TypeError(`${what} is unique, which needs an index; drop \`index: false\``);
  return {
    key,
    type,
    fallback,
    offset: 0,
    name: check.text(`\`name\` of ${what}`, options.name ?? key),
    formerNames: check.oneOrMany(options.was ?? []).map((name) => check.text(`\`was\` of ${what}`, name)),
    replicate: describeReplication(what, options),
    isIndexed,
    isUnique,
  };
}

/**
 * @param {string} event
 * @param {Record<string, unknown>} options
 */
function describeHooks(event, { hooks, waitTicks }) {
  if (hooks === undefined && waitTicks === undefined) return undefined;
  if (hooks === undefined) {
    throw new TypeError(`${event} has \`waitTicks\`, so say what follows the wait, with \`hooks: "pass"\` or "drop"`);
  }
  return {
    fallback: check.choice(`\`hooks\` of ${event}`, hooks, HOOK_FALLBACKS),
    waitTicks: check.whole(`\`waitTicks\` of ${event}`, waitTicks ?? 0),
  };
}

export class View {
  #fields;
  #required;
  #replicate;
  #hooks;
  #persists;
  #isDurable;
  /** @type {HostView | undefined} */
  #handle;

  /**
   * @param {Kind} kind
   * @param {string} name
   * @param {unknown} fields
   * @param {unknown} options
   */
  constructor(kind, name, fields, options) {
    this.kind = kind;
    this.name = check.text(`the name of a ${kind}`, name);
    const ofKind =
      kind === "event" ? ["hooks", "waitTicks", "about", "fromClients", "durable"] : ["importance", "persist"];
    const { require = false, ...others } = check.options(name, options, [
      "require",
      "replicate",
      "precision",
      ...ofKind,
    ]);
    this.#hooks = describeHooks(name, others);
    this.#persists = check.flag(`\`persist\` of ${name}`, others.persist ?? false);
    this.#isDurable = check.flag(`\`durable\` of ${name}`, others.durable ?? false);
    this.#required = check.flag(`\`require\` of ${name}`, require);
    this.#replicate = describeReplication(name, others);
    this.#fields = Object.entries(check.object(`the fields of ${name}`, fields)).map(([key, declared]) =>
      describeField(name, key, declared, require),
    );
    const indexed = this.#fields.find(({ isIndexed }) => isIndexed);
    if (indexed && kind !== "component") {
      throw new TypeError(`${name}.${indexed.key} cannot be indexed; only a component's fields can`);
    }
    this.rowBytes = check.whole(`the size of ${name}`, layOut(this.#fields).size);

    const whole = this.#fields.map(({ key, type, offset }) => ({ key, type, offset }));
    this.decode = decoder(whole, this.rowBytes);
    /** For rows that `decode` made. */
    this.encodeColumn = encoder(name, whole, this.rowBytes, { checksKeys: false });
    /** For rows that overwrite others, where a missing field is a mistake. */
    this.encodeWhole = encoder(name, whole, this.rowBytes, { checksKeys: true });
    /** For new rows, where a missing field takes its default. */
    this.encodeNew = encoder(name, this.#fields, this.rowBytes, { checksKeys: true });
  }

  /** @param {string} key */
  indexedField(key) {
    const keys = this.#fields.map((field) => field.key);
    const field = this.#fields[keys.indexOf(key)];
    if (!field) throw new TypeError(`${this.name} has no field \`${key}\`; it has ${keys.join(", ") || "none"}`);
    if (field.isIndexed) return field;
    throw new TypeError(`${this.name}.${key} has no index; declare it as field(type, { index: true })`);
  }

  /** Tells the host of this view, once. One that no system uses is never mentioned. */
  declare() {
    if (this.#handle) return this.#handle;
    const view = new declarations.View(this.kind, this.name, this.rowBytes);
    if (this.#required) view.requireName();
    this.#replicate(view, "");
    if (this.#persists) view.persist();
    if (this.#isDurable) view.durable();
    if (this.#hooks) view.allowHooks(this.#hooks.fallback, this.#hooks.waitTicks);
    for (const { name, type, offset, fallback, formerNames, replicate, isIndexed, isUnique } of this.#fields) {
      if (fallback) view.define(name, type.name, offset, fallback);
      else view.require(name, type.name, offset);
      for (const former of formerNames) view.renamedFrom(name, former);
      replicate(view, name);
      if (isIndexed) view.index(name, isUnique);
    }
    return (this.#handle = view);
  }
}

/** @param {Kind} kind */
function named(kind) {
  return (/** @type {string} */ name, fields = {}, options = {}) => new View(kind, name, fields, options);
}

export const component = named("component");
export const resource = named("resource");
export const event = named("event");

/** @param {unknown} fields */
export function settings(fields) {
  return new View("settings", "settings", fields, {});
}

/**
 * @param {string} taker The function that was given it.
 * @param {unknown} view
 * @param {Kind[]} kinds
 */
export function viewOf(taker, view, ...kinds) {
  if (view instanceof View && kinds.includes(view.kind)) return view;
  const expected = kinds.map((kind) => `${kind}()`).join(" or ");
  if (view instanceof View)
    throw new TypeError(`${taker} takes what ${expected} made, not the ${view.kind} ${view.name}`);
  return check.refuse(`what ${taker} is given`, `made by ${expected}`, view);
}
