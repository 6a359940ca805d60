// Declarations of components, resources, events and settings.

import declarations from "tickwright:plugin/declarations@1.0.0";

import * as check from "./check.js";
import { decoder, encoder } from "./codec.js";
import { fieldType, roundUp } from "./fields.js";

/** @import { FieldType } from "./fields.js" */
/** @import { HostView } from "tickwright:plugin/declarations@1.0.0" */
/** @typedef {"component" | "resource" | "event" | "settings"} Kind */

const AUDIENCES = ["nobody", "owner", "nearby", "everybody"];
const ZEROS = new Uint8Array();

class Field {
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
  const known = ["default", "require", "replicate", "name", "was"];
  return new Field(fieldType("the type of a field", type), check.options("a field", options, known));
}

/**
 * @param {string} what
 * @param {unknown} audience
 */
function audienceOf(what, audience) {
  return audience === undefined ? undefined : check.choice(`\`replicate\` of ${what}`, audience, AUDIENCES);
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
    fallback = encoder(view, [{ key, type, offset: 0 }], type.size, { checksKeys: false })([
      { [key]: options.default },
    ]);
  }
  return {
    key,
    type,
    fallback,
    offset: 0,
    name: check.text(`\`name\` of ${what}`, options.name ?? key),
    formerNames: check.oneOrMany(options.was ?? []).map((name) => check.text(`\`was\` of ${what}`, name)),
    audience: audienceOf(what, options.replicate),
  };
}

export class View {
  #fields;
  #required;
  #audience;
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
    const { require = false, replicate } = check.options(name, options, ["require", "replicate"]);
    this.#required = check.flag(`\`require\` of ${name}`, require);
    this.#audience = audienceOf(name, replicate);
    this.#fields = Object.entries(check.object(`the fields of ${name}`, fields)).map(([key, declared]) =>
      describeField(name, key, declared, require),
    );

    // Laid out like a C struct, so that typed arrays can reach every field.
    let [end, align] = [0, 1];
    for (const field of this.#fields) {
      field.offset = roundUp(end, field.type.align);
      end = field.offset + field.type.size;
      align = Math.max(align, field.type.align);
    }
    this.rowBytes = check.whole(`the size of ${name}`, roundUp(end, align));

    const whole = this.#fields.map(({ key, type, offset }) => ({ key, type, offset }));
    this.decode = decoder(whole, this.rowBytes);
    /** For rows that `decode` made. */
    this.encodeColumn = encoder(name, whole, this.rowBytes, { checksKeys: false });
    /** For rows that overwrite others, where a missing field is a mistake. */
    this.encodeWhole = encoder(name, whole, this.rowBytes, { checksKeys: true });
    /** For new rows, where a missing field takes its default. */
    this.encodeNew = encoder(name, this.#fields, this.rowBytes, { checksKeys: true });
  }

  /** Tells the host of this view, once. One that no system uses is never mentioned. */
  declare() {
    if (this.#handle) return this.#handle;
    const view = new declarations.View(this.kind, this.name, this.rowBytes);
    if (this.#required) view.requireName();
    if (this.#audience) view.replicate("", this.#audience);
    for (const { name, type, offset, fallback, formerNames, audience } of this.#fields) {
      if (fallback) view.define(name, type.name, offset, fallback);
      else view.require(name, type.name, offset);
      for (const former of formerNames) view.renamedFrom(name, former);
      if (audience) view.replicate(name, audience);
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
