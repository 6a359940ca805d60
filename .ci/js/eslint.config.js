import js from "@eslint/js";

const readonly = (names) => Object.fromEntries(names.split(" ").map((name) => [name, "readonly"]));

export default [
  { ignores: ["**/.tickwright/"] },
  js.configs.recommended,
  {
    languageOptions: {
      globals: readonly(
        "atob btoa console crypto DOMException performance queueMicrotask structuredClone TextDecoder TextEncoder",
      ),
    },
    rules: {
      eqeqeq: "error",
      "no-redeclare": ["error", { builtinGlobals: false }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["**/*.mjs"], languageOptions: { globals: readonly("Buffer process URL") } },
];
