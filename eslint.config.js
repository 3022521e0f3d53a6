import js from "@eslint/js";
import globals from "globals";

const BROWSER_FILES = ["dispatcher/dashboard/**/*.js", "deploy/vue/**/*.js"];
const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment"];

export default [
    { ignores: ["build*/"] },
    js.configs.recommended,
    { rules: { eqeqeq: "error", "no-eval": "error", "no-new-func": "error", "no-var": "error", "prefer-const": "error" } },
    { ignores: BROWSER_FILES, languageOptions: { globals: globals.node } },
    {
        files: BROWSER_FILES,
        languageOptions: { globals: globals.browser },
        rules: {
            "max-len": ["error", 120],
            "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({ property, message: "Text stays text." }))],
        },
    },
];
