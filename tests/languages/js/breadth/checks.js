import { assert, list, resource, string, u32 } from "tickwright";

export const Result = resource("breadth.result", { passed: u32, checks: u32, finished: list(string(24), 32) });

/**
 * The groups of checks that must have run by the end.
 * @type {string[]}
 */
export const expected = [];

/** @param {unknown} value */
function spell(value) {
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? `${item}n` : item));
}

/**
 * Gives a function that marks the group as run, and hands over the means to check and count.
 * @param {string} name
 */
export function group(name) {
  expected.push(name);
  return (/** @type {import("tickwright").Row<typeof Result>} */ result) => {
    if (!result.finished.includes(name)) result.finished.push(name);
    return {
      /** @type {(actual: unknown, wanted: unknown) => void} */
      same(actual, wanted) {
        assert(
          spell(actual) === spell(wanted),
          `${name}, check ${result.checks}: ${spell(actual)} is not ${spell(wanted)}`,
        );
        result.checks++;
      },
      /** @type {(action: () => unknown, words: string) => void} */
      refused(action, words) {
        let outcome = "nothing";
        try {
          action();
        } catch (error) {
          outcome = String(error);
        }
        assert(outcome.includes(words), `${name}: expected an error with "${words}", and got ${outcome}`);
        result.checks++;
      },
    };
  };
}
