// Structs, enums and options: the types of fields that have named or missing parts.

import * as check from "./check.js";
import { FieldType, fieldType, layOut } from "./fields.js";
import { Field, View } from "./views.js";

const MOST_VARIANTS = 256;
const NAME = /^[\p{Alphabetic}\p{N}_.-]+$/u;
/** An object does not keep these keys in the order in which they were written. */
const UNORDERED_KEY = /^(0|[1-9]\d*|__proto__)$/;

/**
 * Names go into a type's text, where any other character could spell a different type.
 * @param {string} what
 * @param {unknown[]} names
 */
function checkNames(what, names) {
  names.forEach((name, place) => {
    if (typeof name !== "string" || !NAME.test(name)) {
      check.refuse(`the name of ${what}`, "a string of letters, digits, `_`, `-` or `.`", name);
    }
    if (names.indexOf(name) < place) throw new TypeError(`\`${name}\` names ${what} twice; rename one of them`);
  });
}

/** @param {[key: string, declared: unknown]} entry */
function describeMember([key, declared]) {
  const what = `the member \`${key}\` of a struct`;
  if (UNORDERED_KEY.test(key)) {
    throw new TypeError(`${what} would lose its place; give it another key, and field(type, { name: "${key}" })`);
  }
  const { type, options } = declared instanceof Field ? declared : new Field(fieldType(what, declared), {});
  const stray = Object.keys(options).find((option) => option !== "name");
  if (stray) throw new TypeError(`${what} cannot have \`${stray}\`; give that to the field that holds the struct`);
  return { key, type, name: options.name ?? key, offset: 0 };
}

/** @param {unknown} declared */
export function struct(declared) {
  const members = Object.entries(check.object("the members of a struct", declared)).map(describeMember);
  if (members.length === 0) throw new TypeError("a struct needs at least one member");
  checkNames(
    "a member of a struct",
    members.map(({ name }) => name),
  );
  const quote = JSON.stringify;
  return new FieldType({
    name: `struct{${members.map(({ name, type }) => `${name}: ${type.name}`).join(", ")}}`,
    ...layOut(members),
    read: (code, at) =>
      `{ ${members.map(({ key, type, offset }) => `${quote(key)}: ${type.read(code, `${at} + ${offset}`)}`)} }`,
    write(code, at, value, what) {
      const given = code.variable('""');
      const isStray = members.map(({ key }) => `${given} !== ${quote(key)}`).join(" && ");
      code.add(`check.object(${what}, ${value});`);
      code.add(`for (${given} in ${value}) if (${isStray}) refuseKey(${what}, ${given}, ${code.constant(members)});`);
      for (const { key, type, offset } of members) {
        type.write(code, `${at} + ${offset}`, code.property(value, key), `${what} + ${quote(`.${key}`)}`);
      }
    },
  });
}

/** @param {string[]} variants */
export function enumeration(...variants) {
  check.whole("the number of an enumeration's variants", variants.length, 1, MOST_VARIANTS);
  checkNames("a variant of an enumeration", variants);
  const places = new Map(variants.map((variant, place) => [variant, place]));
  return new FieldType({
    name: `enum{${variants.join(", ")}}`,
    size: 1,
    align: 1,
    read: (code, at) => `${code.constant(variants)}[bytes[${at}]]`,
    write(code, at, value, what) {
      const refusal = `check.choice(${what}, ${value}, ${code.constant(variants)})`;
      code.add(`bytes[${at}] = ${code.constant(places)}.get(${value}) ?? ${refusal};`);
    },
  });
}

/** @param {FieldType} item */
export function option(item) {
  if (item instanceof View) throw new TypeError(`option() makes a field's type; a query takes optional(${item.name})`);
  fieldType("the value of an option", item);
  return new FieldType({
    name: `option<${item.name}>`,
    size: item.align + item.size,
    align: item.align,
    read(code, at) {
      const value = code.variable("null");
      code.add(`if (bytes[${at}] !== 0) {`);
      code.add(`${value} = ${item.read(code, `${at} + ${item.align}`)}; }`);
      return value;
    },
    write(code, at, value, what) {
      code.add(`if (${value} === undefined) check.refuse(${what}, "a value or null", ${value});`);
      code.add(`if (${value} !== null) { bytes[${at}] = 1;`);
      item.write(code, `${at} + ${item.align}`, value, what);
      code.add("}");
    },
  });
}
