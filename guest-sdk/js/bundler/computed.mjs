// Serves the `import()` calls with computed names that esbuild cannot.
//
// esbuild serves a pattern such as `./levels/${name}.js` by bundling every file that fits. It gives up on a bare
// variable, and for `./${name}.js` at the top of a project it would take all of `node_modules`. Those calls are served
// here, with the project's files whose names the program has in a string.

import { readdirSync } from "node:fs";
import path from "node:path";

/** @import { Location, Message } from "esbuild" */

/** A call whose name is a path of only dots, followed at once by a variable. */
const OPEN_PATTERN = /(?<![.\w$])import(?=\s*\(\s*["'`]((?:\.\.?\/)+)(?:\$\{|["']\s*\+))/g;
const EXTENSION = /(?<!\.d)\.(?:[cm]?[jt]s|json)$/;
const STRING = /"((?:[^"\\\n]|\\.)*)"/g;
const AFTER_LINE_END = /(?<=\r(?!\n)|[\n\u2028\u2029])/;
/** As long as `import`, so that the columns of a line's other calls hold. */
const LOADER = "__load";

/**
 * @param {string} folder
 * @returns {string[]}
 */
function modulesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith(".") || entry.name === "node_modules") return [];
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return modulesIn(file);
    return EXTENSION.test(file) ? [file] : [];
  });
}

/**
 * A module's bare name, which for an `index.js` is its folder's.
 * @param {string} file
 */
const stemOf = (file) => path.basename(file.replace(EXTENSION, "").replace(/[\\/]index$/, ""));

export class ComputedImports {
  #root;
  /** @type {Map<string, Location[]>} The calls in each file that esbuild gave up on. */
  #calls = new Map();
  #hasOpenPattern = false;
  /** @type {Set<string>} The files that the calls may mean. */
  #files = new Set();

  /** @param {string} root */
  constructor(root) {
    this.#root = root;
  }

  /** @param {Message} warning */
  static isReportedBy(warning) {
    return warning.id === "unsupported-dynamic-import";
  }

  /**
   * Takes note of a build's calls and strings, and says whether the build must be done again.
   * @param {Message[]} warnings
   * @param {string} code
   */
  discover(warnings, code) {
    const [callers, files] = [new Set(this.#calls.keys()), this.#files.size];
    for (const { location } of warnings.filter(ComputedImports.isReportedBy)) {
      if (!location || location.file.includes("node_modules/")) continue;
      const caller = path.resolve(this.#root, location.file);
      if (!callers.has(caller)) this.#calls.set(caller, [...(this.#calls.get(caller) ?? []), location]);
    }
    if (this.#calls.size === 0 && !this.#hasOpenPattern) return false;
    const stems = new Set(Array.from(code.matchAll(STRING), ([, text]) => stemOf(text.replace(/^\.\//, ""))));
    for (const file of modulesIn(this.#root))
      if (stems.has(stemOf(path.relative(this.#root, file)))) this.#files.add(file);
    return this.#calls.size > callers.size || this.#files.size > files;
  }

  /**
   * Points a file's calls at a function that has a literal `import()` for each file that they may mean.
   * @param {string} caller
   * @param {string} original
   */
  rewrite(caller, original) {
    const folder = path.dirname(caller);
    let text = original.replace(OPEN_PATTERN, (call, dots) =>
      path.resolve(folder, dots) === this.#root ? LOADER : call,
    );
    this.#hasOpenPattern ||= text !== original;
    const calls = this.#calls.get(caller);
    if (calls) {
      const lines = text.split(AFTER_LINE_END).map((line) => Buffer.from(line));
      for (const { line, column } of calls) lines[line - 1].write(LOADER, column);
      text = lines.join("");
    }
    if (text === original) return text;

    const cases = [...this.#files].sort().map((file) => {
      const relative = path.relative(folder, file).replaceAll(path.sep, "/");
      const name = relative.startsWith("../") ? relative : `./${relative}`;
      const [whole, bare] = [JSON.stringify(name), JSON.stringify(name.replace(EXTENSION, ""))];
      return `if (name === ${whole} || name === ${bare}) return import(${whole});`;
    });
    const otherwise = "return Promise.resolve(name).then(__tickwright.refuseImport);";
    return `${text}\nfunction ${LOADER}(name) { ${cases.join(" ")} ${otherwise} }`;
  }
}
