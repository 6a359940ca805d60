// Finds the author's own file and line in a stack trace.

/** @typedef {{ file: string, line: number }} Place */

/** Paths start at the project's root. Native and generated code has none. */
const FRAME = /^\s+at (?:.*? \()?\/(.+):(\d+):\d+\)?$/gm;
const NOT_THE_AUTHORS = /^\.tickwright\/|(^|\/)node_modules\//;

/**
 * @param {unknown} error
 * @returns {Place | undefined}
 */
export function placeOf(error) {
  if (!(error instanceof Error)) return undefined;
  for (const [, file, line] of String(error.stack).matchAll(FRAME)) {
    if (!NOT_THE_AUTHORS.test(file)) return { file, line: Number(line) };
  }
  return undefined;
}

/**
 * Where a function is written. One that is bound or a library's is placed where it was handed in.
 * @param {Function & { fileName?: string, lineNumber?: number }} written
 * @returns {Place}
 */
export function placeOfFunction({ fileName, lineNumber }) {
  const file = fileName?.startsWith("/") ? fileName.slice(1) : undefined;
  if (file && lineNumber && !NOT_THE_AUTHORS.test(file)) return { file, line: lineNumber };
  return placeOf(new Error()) ?? { file: "plugin.js", line: 1 };
}
