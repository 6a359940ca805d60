// Joins a project's modules into the body of one function.

import path from "node:path";

import { ComputedImports } from "./computed.mjs";
import { modules, withRemedy } from "./modules.mjs";

/** @import * as Esbuild from "esbuild" */
/** @typedef {{ code: string, map: string }} Bundle */

const ENTRY = "./plugin.js";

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
  resolveExtensions: [".mjs", ".js", ".json"],
  define: {
    "import.meta": "__tickwright.meta",
    "process.env.NODE_ENV": '"production"',
    global: "globalThis",
    self: "globalThis",
  },
  // The engine's own `import()` would wait for ever.
  supported: { "dynamic-import": false },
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
 * @param {typeof Esbuild} esbuild
 * @param {string} root
 * @returns {Promise<Bundle & { warnings: Esbuild.Message[] }>}
 */
export async function link(esbuild, root) {
  const computed = new ComputedImports(root);
  let ignoreAnnotations = false;
  // Each further round follows the discovery of something new, of which there is only so much.
  for (;;) {
    /** @type {Esbuild.BuildResult<{ write: false }>} */
    const { outputFiles, warnings } = await esbuild
      .build({
        ...OPTIONS,
        absWorkingDir: root,
        stdin: { contents: `import "${ENTRY}";`, resolveDir: root },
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
