// Bundles a project into the program that the image loads. Run by Node: `node bundle.mjs TOOLS PROJECT ENTRY`.
//
// TOOLS is a folder whose `node_modules` holds esbuild. The program goes to standard output, as the JSON of
// `Program` in `source.js`. Warnings and errors go to standard error.

import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

import { lowerAsync, nameAsyncBodies } from "./bundler/async.mjs";
import { linesOf } from "./bundler/lines.mjs";
import { link } from "./bundler/link.mjs";
import { dropNeedlessNaming } from "./bundler/names.mjs";

/** @import * as Esbuild from "esbuild" */
/** @import { Line } from "./bundler/lines.mjs" */

/**
 * The engine gives the bundle the same file name as the code of any `eval` or `new Function`. Starting the bundle this
 * far down keeps their lines from being taken for its own.
 */
const BLANK_LINES = 2000;

/** @param {Line[]} body */
function programOf(body) {
  /** @type {Line[]} */
  const all = [
    ...Array(BLANK_LINES).fill({ text: "" }),
    { text: '(function (__tickwright, require) { "use strict";' },
    ...body,
    { text: "})" },
  ];
  const files = [...new Set(body.flatMap(({ origin }) => origin?.file ?? []))];
  const numbers = new Map(files.map((file, number) => [file, number]));
  return {
    source: all.map(({ text }) => text).join("\n"),
    files,
    lines: all.map(({ origin }) => (origin ? [numbers.get(origin.file), origin.line] : null)),
  };
}

/**
 * One character beyond Latin-1 would double the size of the whole text in the engine.
 * @param {unknown} value
 */
function asciiJson(value) {
  const escaped = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escaped);
}

/**
 * @param {typeof Esbuild} esbuild
 * @param {"warning" | "error"} kind
 * @param {Esbuild.Message[]} messages
 */
async function report(esbuild, kind, messages) {
  if (messages.length === 0) return;
  const unsigned = messages.map((message) => ({ ...message, pluginName: "" }));
  process.stderr.write((await esbuild.formatMessages(unsigned, { kind, color: false })).join(""));
}

/**
 * @param {string} tools
 * @param {string} project
 * @param {string} entry
 */
async function main(tools, project, entry) {
  /** @type {typeof Esbuild} */
  const esbuild = createRequire(path.resolve(tools, "package.json"))("esbuild");
  try {
    const { code, map, warnings } = await link(esbuild, realpathSync.native(project), entry);
    await report(esbuild, "warning", warnings);
    const lowered = await lowerAsync(esbuild, { code: dropNeedlessNaming(code), map });
    process.stdout.write(asciiJson(programOf(nameAsyncBodies(linesOf(lowered)))));
  } catch (failure) {
    const { errors } = /** @type {Partial<Esbuild.BuildFailure>} */ (failure);
    if (!errors) throw failure;
    await report(esbuild, "error", errors);
    process.exitCode = 1;
  }
}

const [tools, project, entry] = process.argv.slice(2);
if (tools && project && entry) {
  await main(tools, project, entry);
} else {
  process.stderr.write("usage: node bundle.mjs TOOLS PROJECT ENTRY\n");
  process.exitCode = 1;
}
