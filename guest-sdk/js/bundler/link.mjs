// Joins a project's modules into the body of one function.

import { existsSync } from "node:fs";
import path from "node:path";

import { ComputedImports } from "./computed.mjs";
import { modules, withRemedy } from "./modules.mjs";

/** @import * as Esbuild from "esbuild" */
/** @typedef {{ code: string, map: string }} Bundle */

/** @satisfies {Esbuild.BuildOptions} */
const OPTIONS = {
  bundle: true,
  // The only format that may have a top-level `await`. The entry exports nothing, so the output is plain statements.
  format: "esm",
  // Keeps the first line free for `lowerAsync`.
  banner: { js: ";" },
  // A `jsconfig.json` is for editors. Its `strict` would make esbuild lift functions out of their blocks.
  tsconfigRaw: {},
  platform: "browser",
  resolveExtensions: [".mjs", ".js", ".json", ".ts"],
  define: {
    "import.meta": "__tickwright.meta",
    "process.env.NODE_ENV": '"production"',
    global: "globalThis",
    self: "globalThis",
  },
  // The engine's own `import()` would wait for ever, and it has no decorators.
  supported: { "dynamic-import": false, decorators: false },
  charset: "utf8",
  keepNames: true,
  legalComments: "none",
  sourcemap: "external",
  sourcesContent: false,
  // Nothing is written. The name makes the source map's paths start at the project.
  outfile: "bundle.js",
  write: false,
  logLevel: "silent",
  logOverride: { "unsupported-dynamic-import": "warning" },
};

/**
 * In TypeScript, a `tsconfig.json` decides what some code means, such as a decorator or an import of a `paths` alias.
 * @param {string} root
 * @param {string} entry
 * @returns {Pick<Esbuild.BuildOptions, "resolveExtensions" | "tsconfigRaw">}
 */
function typeScriptOptions(root, entry) {
  if (!entry.endsWith(".ts")) return {};
  const base = existsSync(path.join(root, "tsconfig.json")) ? { extends: "./tsconfig.json" } : {};
  return {
    resolveExtensions: [".ts", ".mjs", ".js", ".json"],
    tsconfigRaw: JSON.stringify({ ...base, compilerOptions: { alwaysStrict: false } }),
  };
}

/**
 * @param {typeof Esbuild} esbuild
 * @param {string} root
 * @param {string} entry
 * @returns {Promise<Bundle & { warnings: Esbuild.Message[] }>}
 */
export async function link(esbuild, root, entry) {
  const computed = new ComputedImports(root);
  let ignoreAnnotations = false;
  // Each further round follows the discovery of something new, of which there is only so much.
  for (;;) {
    /** @type {Esbuild.BuildResult<{ write: false }>} */
    const { outputFiles, warnings } = await esbuild
      .build({
        ...OPTIONS,
        ...typeScriptOptions(root, entry),
        absWorkingDir: root,
        stdin: { contents: `import "./${entry}";`, resolveDir: root },
        ignoreAnnotations,
        plugins: [modules(root, computed)],
      })
      .catch((/** @type {Esbuild.BuildFailure} */ failure) => {
        throw failure.errors ? { errors: failure.errors.map(withRemedy) } : failure;
      });
    const output = Object.fromEntries(outputFiles.map((file) => [path.basename(file.path), file.text]));
    const code = output["bundle.js"];

    // `"sideEffects": false` in a `package.json` must not drop a file that is imported for the systems it declares.
    /** @type {boolean} */
    const droppedFile = !ignoreAnnotations && warnings.some(({ id }) => id === "ignored-bare-import");
    ignoreAnnotations ||= droppedFile;
    if (computed.discover(warnings, code) || droppedFile) continue;
    return { code, map: output["bundle.js.map"], warnings: warnings.filter((it) => !ComputedImports.isReportedBy(it)) };
  }
}
