// Makes esbuild's `keepNames` free where nothing was renamed.
//
// Bundling renames some functions and classes, and `keepNames` restores their `name` with a call to `__name`. It does
// so for every function, however, and that call costs several times as much as making a closure.

import { Script } from "node:vm";

const AFTER_DECLARATION = /(?<=^ *)__name\(([\w$]+), "\1"\)(?=;$)/gm;
const AROUND_VALUE =
  /(?<![.\w$#])([\w$]+)(?: =|:) (\/\* @__PURE__ \*\/ __name)\((?=(?:async )?(?:\(|function\*? ?(?:\1)?\())/g;

/** @param {string} text */
const blank = (text) => " ".repeat(text.length);

/**
 * Whether the brackets and quotes of some code are balanced. Nothing is run.
 * @param {string} code
 */
function isWhole(code) {
  try {
    // Private names and `super` would parse only inside their class.
    new Script(`[${code.replace(/#|\bsuper\b/g, "_")}]`);
    return true;
  } catch {
    return false;
  }
}

/**
 * Blanks the calls that give a function the name that it has anyway. Columns hold, and so does the source map.
 * @param {string} code
 */
export function dropNeedlessNaming(code) {
  /** @type {[at: number, replacement: string][]} */
  const edits = [];
  for (const { 0: opening, 1: name, 2: callee, index } of code.matchAll(AROUND_VALUE)) {
    const start = index + opening.length;
    const argument = `, "${name}"`;
    const end = code.indexOf(`${argument})`, start);
    if (end < 0 || !isWhole(code.slice(start, end))) continue;
    edits.push([start - 1 - callee.length, blank(callee)], [end, blank(argument)]);
  }

  let edited = "";
  for (const [at, replacement] of edits.sort(([a], [b]) => a - b))
    edited += code.slice(edited.length, at) + replacement;
  return (edited + code.slice(edited.length)).replace(AFTER_DECLARATION, blank);
}
