import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  // The scripts of a page share their names, which the type checker follows.
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script" }, rules: { "no-undef": "off" } },
  { files: ["tests/**/*.cjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
