import { assert, system } from "tickwright";

/** @param {unknown} value */
const spell = (value) => JSON.stringify(value, (_, item) => (typeof item === "bigint" ? `${item}n` : item));

/** @type {(actual: unknown, wanted: unknown) => void} */
export function same(actual, wanted) {
  assert(spell(actual) === spell(wanted), `${spell(actual)} is not ${spell(wanted)}`);
}

/** @type {(action: () => unknown, words: string) => void} */
export function refused(action, words) {
  let outcome = "nothing";
  try {
    action();
  } catch (error) {
    outcome = String(error);
  }
  assert(outcome.includes(words), `expected an error with "${words}", and got ${outcome}`);
}

/**
 * Declares a system that runs once, and logs `passed` unless its body throws or rejects.
 * @param {string} name
 * @param {() => unknown} body
 */
export function check(name, body) {
  system(name, {
    startup: true,
    async run() {
      await body();
      console.log("passed");
    },
  });
}
