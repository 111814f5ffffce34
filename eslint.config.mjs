import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    plugins: { stylistic },
    rules: {
      "eqeqeq": "error",
      "no-var": "error",
      "prefer-const": "error",
      "stylistic/max-len": ["error", 100],
      "stylistic/semi": "error",
    },
  },
  {
    files: ["pp/viewer/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      // Names come from profiled programs, so nothing may be parsed as markup or code.
      "no-eval": "error",
      "no-restricted-properties": ["error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
    },
  },
  {
    files: ["agents/node/*.cjs", "tests/**/*.js"],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
  },
  { files: ["tests/harness/browser.js"], languageOptions: { globals: globals.browser } },
];
