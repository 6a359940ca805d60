import js from "@eslint/js";
import globals from "globals";

// Paths are from the repository's root, where `.ci/lint-web` runs.
export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Outside text must stay text; use textContent.",
        })),
      ],
    },
  },
  { files: ["tests/browser/**", "tests/peers/node/**"], languageOptions: { globals: globals.node } },
];
