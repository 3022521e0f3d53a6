// Ended tasks, and their failures by endpoint, from the dispatcher's history. The filters are in the address.
import { h } from "../lib/dom.js";
import { count, duration, moment } from "../lib/format.js";
import { Resource } from "../lib/resource.js";
import { address } from "../lib/route.js";
import { empty, loaded } from "../parts/states.js";
import { table } from "../parts/table.js";
import { badge, card, field, heading, progressGauge, select, taskLink, time, valuesOf } from "../parts/widgets.js";

/** @import { EndedTask, FailureSum, History, RefusalSum, View } from "../lib/types.js" */

const MOST_TASKS = 100;
const ZONELESS = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[Tt ](\d\d?):(\d\d?)(?::(\d\d?(?:\.\d+)?))?)?$/;
const FILTERS = { since: "24h", until: "", state: "", type: "", endpoint: "", task: "" };

/** @type {View} */
export const historyView = ({ app, route, signal }) => {
    const filters = Object.fromEntries(Object.entries(FILTERS).map(([name, usual]) =>
        [name, route.parameters.get(name) ?? usual]));
    const search = { ...filters, since: withZone(filters.since), until: withZone(filters.until), limit: MOST_TASKS };
    /** @type {Resource<History>} */
    const history = new Resource(app,
        (signal) => app.client.request("GET", ["history"], { ...search, signal }), { signal });

    /** @param {SubmitEvent & { target: HTMLFormElement }} event */
    function onsubmit(event) {
        event.preventDefault();
        const wanted = address("history", valuesOf(event.target), FILTERS);
        if (location.hash === wanted) history.refresh();
        else location.hash = wanted;
    }

    // A control that has been used ignores a new default, so going back or following a link needs a reset.
    queueMicrotask(() => document.forms.namedItem("filters")?.reset());

    return () => [
        heading("History", "What ended, and what went wrong, after the tasks themselves have expired."),
        h("form", { name: "filters", class: "card filters", onsubmit }, controls(filters)),
        loaded(history, ({ tasks, failures, refusals, gaps }) => [
            gaps.length > 0 && h("p", { class: "notice warn" }, "Events may be missing from ",
                gaps.map(({ from, to }) => `${moment(from)} to ${moment(to)}`).join("; ")),
            card("Failures by endpoint", failuresTable(failures, filters)),
            refusals.length > 0 && card("Refusals by code", refusalsTable(refusals)),
            card("Ended tasks", [
                tasksTable(tasks),
                tasks.length === MOST_TASKS &&
                    h("p", { class: "footnote" }, `The latest ${MOST_TASKS}. Set “Until” to see earlier ones.`),
            ]),
        ]),
    ];
};

/**
 * The page shows local times, so a time typed without a zone is local too. The API would take it for UTC.
 * @param {string} typed
 */
function withZone(typed) {
    const parts = ZONELESS.exec(typed.trim());
    if (!parts) return typed;
    const [year, month, day, hour, minute, second] = parts.slice(1).map((part) => Number(part ?? 0));
    const local = new Date(year, month - 1, day, hour, minute, 0, second * 1000);
    const isReal = local.getMonth() === month - 1 && local.getDate() === day && local.getMinutes() === minute;
    return isReal ? local.toISOString() : typed;
}

/** @param {Record<string, string>} filters */
function controls(filters) {
    /** @type {(name: string, placeholder: string) => Element} */
    const input = (name, placeholder) => h("input", { name, value: filters[name], placeholder });
    return [
        field("Since", input("since", "7d, or a date")),
        field("Until", input("until", "now")),
        field("State", select("state", [["", "any"], ["end", "end"], ["error", "error"]], filters.state)),
        field("Type", input("type", "any")),
        field("Failed endpoint", input("endpoint", "any")),
        field("Task id", input("task", "any")),
        h("button", { class: "primary" }, "Show"),
    ];
}

/**
 * @param {FailureSum[]} failures
 * @param {Record<string, string>} filters
 */
function failuresTable(failures, filters) {
    return table(failures, [
        ["Endpoint", ({ endpoint }) =>
            h("a", { href: address("history", { ...filters, endpoint }, FILTERS) }, endpoint)],
        ["Code", ({ code }) => h("code", {}, code)],
        ["Failures", (sum) => count(sum.count), "number"],
        ["Latest", ({ last }) => time(last), "number"],
        ["Its cause", ({ message }) => message, "prose"],
    ], { key: ({ endpoint, code }) => `${code} ${endpoint}`, none: empty("No failures match.") });
}

/** @param {RefusalSum[]} refusals */
function refusalsTable(refusals) {
    return table(refusals, [
        ["Code", ({ code }) => h("code", {}, code)],
        ["Refused", (sum) => count(sum.count), "number"],
        ["Latest", ({ last }) => time(last), "number"],
        ["Its id", ({ id }) => h("code", {}, id)],
        ["Its reason", ({ reason }) => reason, "prose"],
    ], { key: ({ code }) => code, none: null });
}

/** @param {EndedTask[]} tasks */
function tasksTable(tasks) {
    return table(tasks, [
        ["Task", ({ id, round }) => [taskLink(id), round > 1 && h("small", {}, `round ${round}`)]],
        ["State", ({ state }) => badge(state)],
        ["Type", ({ type }) => type],
        ["Subtasks", progressGauge],
        ["Ended", ({ ended }) => time(ended), "number"],
        ["Took", ({ duration_ms }) => duration(duration_ms), "number"],
        ["Reason", ({ reason }) => reason, "prose"],
    ], {
        key: ({ id, round }) => `${round} ${id}`,
        none: empty("No tasks match. One that has just ended takes up to five seconds to be written."),
    });
}
