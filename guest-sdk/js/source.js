// Finds the author's own files and lines in a stack trace, which has only those of the bundle.

/** @typedef {{ file: string, line: number }} Place */
/**
 * @typedef {object} Program What `bundle.mjs` makes of a project.
 * @property {string} source
 * @property {string[]} files Relative to the project.
 * @property {([file: number, line: number] | null)[]} lines The origin of each line of `source`.
 */

/** The engine's name for code that it has from `eval`. */
const BUNDLE = "<input>";
const FRAME = /^ +at (.*) \(<input>:(\d+):\d+\)$/gm;
/** The parser's place comes first, and has no function. `JSON.parse` gives one too, but in its own text. */
const PARSER_FRAME = /^ +at <input>:(\d+):\d+\n +at eval \(native\)\n +at load /;
const LIBRARY = /(^|\/)node_modules\//;
const MOST_FRAMES = 20;

/** @type {string[]} */
let files = [];
/** For each line of the bundle, a file's number and a line in it, or zeroes. Flat, to spare the garbage collector. */
let origins = new Uint32Array();

/** @param {Program} program */
export function setOrigins(program) {
  files = program.files;
  origins = new Uint32Array(2 * program.lines.length);
  program.lines.forEach((origin, index) => origin && origins.set(origin, 2 * index));
}

/**
 * @param {number} bundleLine
 * @returns {Place | undefined}
 */
function originOf(bundleLine) {
  const line = origins[2 * bundleLine - 1];
  return line ? { file: files[origins[2 * bundleLine - 2]], line } : undefined;
}

/**
 * The frames of the author and of libraries, innermost first.
 * @param {unknown} error
 * @returns {(Place & { name: string })[]}
 */
function framesOf(error) {
  if (!(error instanceof Error)) return [];
  return [...String(error.stack).matchAll(FRAME)].flatMap(([, name, line]) => {
    const origin = originOf(Number(line));
    return origin ? { name, ...origin } : [];
  });
}

/**
 * Each frame as `function (file:line)`.
 * @param {unknown} error
 */
export function stackOf(error) {
  return framesOf(error)
    .slice(0, MOST_FRAMES)
    .map(({ name, file, line }) => `${name} (${file}:${line})`.toWellFormed());
}

/**
 * The innermost line that is the author's own.
 * @param {unknown} error
 * @returns {Place | undefined}
 */
export function placeOf(error) {
  return framesOf(error).find(({ file }) => !LIBRARY.test(file));
}

/**
 * Where the engine stopped parsing the bundle, if that is what the error is about.
 * @param {unknown} error
 */
export function placeOfSyntaxError(error) {
  const line = error instanceof SyntaxError && PARSER_FRAME.exec(String(error.stack))?.[1];
  return line ? originOf(Number(line)) : undefined;
}

/**
 * Where a function is written. One that is bound or a library's is placed where it was handed in.
 * @param {Function & { fileName?: string, lineNumber?: number }} written
 * @returns {Place}
 */
export function placeOfFunction({ fileName, lineNumber = 0 }) {
  const origin = fileName === BUNDLE ? originOf(lineNumber) : undefined;
  if (origin && !LIBRARY.test(origin.file)) return origin;
  return placeOf(new Error()) ?? { file: "plugin.js", line: 1 };
}
