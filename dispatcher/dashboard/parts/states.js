// What shows in place of data: loading, nothing, or an error with what to do about it.
import { MusterError } from "../muster.js";
import { askForToken } from "../lib/access.js";
import { h } from "../lib/dom.js";
import { button } from "./widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Resource } from "../lib/resource.js" */

const EXPLANATIONS = new Map([
    ["unauthorized", "This dispatcher needs a valid token."],
    ["forbidden", "This needs a token with more rights."],
    ["unreachable", "The dispatcher does not answer."],
    ["redis_unavailable", "The dispatcher cannot reach Redis."],
    ["not_found", "Not found. A task expires some time after it ends."],
    ["no_history", "This dispatcher keeps no history. Start it with --history FILE."],
]);

/**
 * @template T
 * @param {Resource<T>} resource
 * @param {(data: T) => Child | Child[]} draw
 */
export function loaded({ data, error }, draw) {
    const isRetrying = error instanceof MusterError && error.transient;
    return h("div", { class: "stack" },
        problem(error, isRetrying ? `Trying again.${data ? " What follows may be out of date." : ""}` : ""),
        data === undefined ? !error && h("p", { class: "empty", role: "status" }, "Loading…") : draw(data));
}

/**
 * @param {Error | undefined} error
 * @param {string} [outlook]
 */
export function problem(error, outlook = "") {
    if (!error) return null;
    const code = error instanceof MusterError ? error.code : "";
    const explanation = EXPLANATIONS.get(code);
    return h("div", { class: `notice ${code === "no_history" ? "info" : "bad"}`, role: "alert" },
        h("p", {}, h("b", {}, explanation ?? error.message), " ", outlook,
            explanation && h("small", {}, error.message)),
        ["unauthorized", "forbidden"].includes(code) && button("Enter a token", askForToken));
}

/**
 * Nothing while every shard is up.
 * @param {number} shards How many are down.
 * @param {string} what What they would have added.
 */
export function missingShards(shards, what) {
    const subject = shards === 1 ? "1 shard is down. Its" : `${shards} shards are down. Their`;
    return shards > 0 && h("p", { class: "notice warn", role: "status" }, `${subject} ${what} are missing here.`);
}

/** @param {Child[]} words */
export function empty(...words) {
    return h("p", { class: "empty" }, words);
}
