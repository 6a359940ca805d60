// Gives each line of a bundle the file and line that it came from.

import { SourceMap } from "node:module";

/** @import { SourceMapping } from "node:module" */
/** @import { Place } from "../source.js" */
/** @import { Bundle } from "./link.mjs" */
/** @typedef {{ text: string, origin?: Place }} Line */

const TOKEN = /[\w$]+|\S/g;
/** Code after which a line break changes nothing. After `return`, for one, it would end the statement. */
const MAY_BREAK = /(?:[-+*%&|^<>=!?:;,.([{]|[^*]\/)$/;
const KEYWORD_ALONE = /^(?:return|throw)(?: \/\*.*\*\/)?$/;
/** Modules that the bundler made. */
const NOT_A_FILE = /^(?:<stdin>$|image:|missing:|\(disabled\):)/;

/**
 * esbuild puts on one line what may have been several, such as a chain of calls. This breaks it up again.
 * @param {string} text
 * @param {(column: number) => { origin?: Place, isStart: boolean }} find
 */
function split(text, find) {
  /** @type {Line[]} */
  const lines = [];
  let start = 0;
  /** @type {Place | undefined} */
  let current;
  for (const { index } of text.matchAll(TOKEN)) {
    const { origin, isStart } = find(index);
    current ??= origin;
    if (!isStart || !origin || (origin.line === current?.line && origin.file === current.file)) continue;
    const before = text.slice(start, index);
    if (KEYWORD_ALONE.test(before.trim())) {
      current = origin;
    } else if (MAY_BREAK.test(before.trimEnd().slice(-2))) {
      lines.push({ text: before, origin: current });
      [start, current] = [index, origin];
    }
  }
  return [...lines, { text: text.slice(start), origin: current }];
}

/**
 * @param {Bundle} bundle
 * @returns {Line[]}
 */
export function linesOf({ code, map }) {
  const payload = JSON.parse(map);
  const entries = new SourceMap(payload);
  /** @type {Map<string | undefined, string>} The map's sources are URLs. */
  const files = new Map();
  for (const source of payload.sources) {
    const file = decodeURIComponent(source);
    if (!NOT_A_FILE.test(file)) files.set(source, file);
  }

  let next = 0;
  return code.split("\n").flatMap((text) => {
    const number = next;
    // To a source map these end a line too, but not to the engine. Only a tagged template can still hold one.
    next += text.split(/[\u2028\u2029]/).length;
    return split(text, (column) => {
      /** @type {Partial<SourceMapping>} */
      const { generatedLine, generatedColumn, originalSource, originalLine = 0 } = entries.findEntry(number, column);
      const file = generatedLine === number && files.get(originalSource);
      return { origin: file ? { file, line: originalLine + 1 } : undefined, isStart: generatedColumn === column };
    });
  });
}
