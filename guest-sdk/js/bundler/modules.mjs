// What imports lead to: the SDK and the host's interfaces in the image, the project's files, and none of Node's modules.

import { readFileSync } from "node:fs";
import { builtinModules } from "node:module";
import path from "node:path";

/** @import { Message, OnResolveArgs, Plugin, PluginBuild } from "esbuild" */
/** @import { ComputedImports } from "./computed.mjs" */

const NODE_MODULE = new RegExp(`^(node:.*|${builtinModules.join("|")})$`);
const PACKAGE = /^(?:@[^/]+\/)?[^/]+/;
const SOURCE_MAP_COMMENT = /^\/[/*][#@] sourceMappingURL=.*\s*$(?![^])/m;

/** A module with the exports of `index.js`. They are variables, and so as quick to reach as any import. */
function sdkModule() {
  const index = readFileSync(new URL("../index.js", import.meta.url), "utf8");
  const names = [...index.matchAll(/^export \{([^}]*)\}/gm)].flatMap(([, list]) => list.match(/\w+/g) ?? []);
  // The prefix keeps esbuild from renaming the author's variables to make room.
  const variables = names.map((name) => `${name}: tickwright_${name}`);
  const exported = names.map((name) => `tickwright_${name} as ${name}`);
  return `const { ${variables} } = __tickwright.sdk; export { ${exported} };`;
}

/**
 * @param {string} name
 * @param {string} importer Relative to the project, with `/`.
 */
function lackOfNodeModule(name, importer) {
  const [, ...nested] = importer.split("node_modules/");
  const library = nested.at(-1)?.match(PACKAGE)?.[0];
  const lack = `needs Node's built-in module \`${name}\`, which plugins do not have`;
  if (library)
    return `the package \`${library}\` ${lack}; use a package, or a build of this one, that runs in browsers`;
  return `${importer} ${lack}; use a package that runs in browsers, \`assets\` for files, or the global \`crypto\``;
}

/**
 * @param {PluginBuild} build
 * @param {string} root
 * @param {OnResolveArgs} request
 */
async function resolveNodeModule(build, root, { path: name, importer, kind, resolveDir, pluginData }) {
  if (pluginData === NODE_MODULE) return undefined;
  // An installed package may have the name, or the importer's `browser` field may replace it.
  const { errors } = await build.resolve(name, { importer, kind, resolveDir, pluginData: NODE_MODULE });
  if (errors.length === 0) return undefined;
  const text = lackOfNodeModule(name, path.relative(root, importer).replaceAll(path.sep, "/"));
  // Many packages ask for a module only when they find themselves in Node, so a call fails only if it is made.
  return kind === "import-statement" ? { errors: [{ text }] } : { namespace: "missing", path: text };
}

/**
 * @param {string} root
 * @param {ComputedImports} computed
 * @returns {Plugin}
 */
export function modules(root, computed) {
  const sdkFolder = path.join(root, ".tickwright", path.sep);
  return {
    name: "tickwright",
    setup(build) {
      build.onResolve({ filter: /^tickwright($|:plugin\/)/ }, ({ path }) => ({ namespace: "image", path }));
      build.onResolve({ filter: NODE_MODULE }, (request) => resolveNodeModule(build, root, request));

      build.onLoad({ filter: /^/, namespace: "image" }, ({ path: name }) => ({
        contents: name === "tickwright" ? sdkModule() : `module.exports = __tickwright.host(${JSON.stringify(name)});`,
      }));
      build.onLoad({ filter: /^/, namespace: "missing" }, ({ path: text }) => ({
        contents: `module.exports = __tickwright.refuse(${JSON.stringify(text)});`,
      }));
      build.onLoad({ filter: /\.[cm]?[jt]s$/, namespace: "file" }, ({ path: file }) => {
        // The project's copy of the SDK is for editors. A second one in the bundle would keep its systems to itself.
        if (file.startsWith(sdkFolder)) return { contents: 'export * from "tickwright";' };
        // A file's own source map would put files that are not there into stacks.
        const text = readFileSync(file, "utf8");
        const contents = computed.rewrite(file, text.replace(SOURCE_MAP_COMMENT, ""));
        return contents === text ? undefined : { contents, loader: file.endsWith("ts") ? "ts" : "js" };
      });
    },
  };
}

/**
 * Replaces esbuild's advice on a missing package, which is about options that authors cannot set, and drops its
 * quotes of code that they did not write.
 * @param {Message} error
 * @returns {Message}
 */
export function withRemedy(error) {
  const name = error.text.match(/^Could not resolve "([^./#].*)"$/)?.[1].match(PACKAGE)?.[0];
  const notes = error.notes
    .filter(({ text }) => !text.includes("as external"))
    .map((note) => (note.location?.file.startsWith("image:") ? { ...note, location: null } : note));
  if (name && notes.length === 0) notes.push({ text: `Run \`npm install ${name}\` in the project.`, location: null });
  return { ...error, notes };
}
