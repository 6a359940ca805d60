// Turns async functions into generators, which the SDK's `Promise` can drive. The engine's own would never resume.

/** @import * as Esbuild from "esbuild" */
/** @import { Line } from "./lines.mjs" */
/** @import { Bundle } from "./link.mjs" */

/** How esbuild starts the generator that was an async function's body. */
const START = /(return )?\b(__async(?:Generator)?\d*)\((\w+, (?:\w+|\[[^\]]*\]),) (?=function\* \()/;
/** The head of a function that is declared, or assigned to a variable or a property. */
const HEAD = /(?<![\p{IDC}$#])(?!function\()([\p{IDC}$#]+)(?:(?: =|:) (?:function)?)?\([^()]*\) (?:=> \{?|\{)$/u;

/**
 * A second pass, because esbuild cannot lower an `await` until it is inside a function.
 * @param {typeof Esbuild} esbuild
 * @param {Bundle} bundle
 * @returns {Promise<Bundle>}
 */
export async function lowerAsync(esbuild, { code, map }) {
  if (!/\b(?:async|await) /.test(code)) return { code, map };
  const wrapped = `"use strict"; return (async () => {${code}})();\n`;
  const comment = `//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}`;
  return esbuild.transform(`${wrapped}${comment}\n`, {
    supported: { "async-await": false, "async-generator": false, "for-await": false, using: false },
    charset: "utf8",
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "silent",
  });
}

/**
 * Makes an async function one frame of a stack, under its own name. The generator is given the name, and the call that
 * starts it is put on a line with no origin.
 * @param {Line[]} lines
 * @returns {Line[]}
 */
export function nameAsyncBodies(lines) {
  return lines.flatMap((line, number) => {
    const start = START.exec(line.text);
    const origin = line.origin ?? lines[number - 1]?.origin;
    if (!start || !origin) return line;
    const [whole, keyword = "", driver, leading] = start;
    const [before, after] = [line.text.slice(0, start.index), line.text.slice(start.index + whole.length)];
    const head = keyword ? lines[number - 1].text : before;
    const name = HEAD.exec(head)?.[1] ?? "";
    return [
      { text: before, origin },
      { text: `${keyword}__tickwright.startAsync(${driver}, "${name}", ${leading}` },
      { text: after, origin },
    ];
  });
}
