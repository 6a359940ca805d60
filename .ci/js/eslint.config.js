import js from "@eslint/js";

export default [
  { ignores: ["**/.tickwright/"] },
  js.configs.recommended,
  {
    languageOptions: {
      globals: { console: "readonly", performance: "readonly", TextDecoder: "readonly", TextEncoder: "readonly" },
    },
    rules: {
      eqeqeq: "error",
      "no-redeclare": ["error", { builtinGlobals: false }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
