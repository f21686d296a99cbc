const { configs } = require("@eslint/js");

module.exports = [
  // The mod gets no globals: it runs with neither Node nor a browser.
  configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["tests/**"],
    languageOptions: { globals: { process: false, setImmediate: false, URL: false } },
  },
];
