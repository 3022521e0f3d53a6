// Every endpoint's health, limit and recent errors, with pause and resume.
import { Action } from "../lib/action.js";
import { h } from "../lib/dom.js";
import { count, duration, percent } from "../lib/format.js";
import { empty, loaded, missingShards, problem } from "../parts/states.js";
import { pager, table } from "../parts/table.js";
import { badge, button, card, gauge, heading, taskLink, time } from "../parts/widgets.js";

/** @import { Endpoint, View } from "../lib/types.js" */

const PAGE_SIZE = 50;
const MOST_ERRORS = 25;
const HEALTHY_SHARE = 0.95;
const FAILING_SHARE = 0.5;

/** @type {Record<string, string>} */
const HOLDS = {
    retry_after: "Retry-After",
    ramp: "ramping up",
    concurrency: "at its limit",
    rate: "at its rate",
};

/** @type {View} */
export const endpointsView = ({ app, fleet }) => {
    const action = new Action(app);
    let filter = "";
    let offset = 0;

    /** @param {number} to */
    function go(to) {
        offset = to;
        app.redraw();
    }

    /** @param {{ target: HTMLInputElement }} event */
    function oninput({ target }) {
        filter = target.value.trim().toLowerCase();
        go(0);
    }

    /** @param {Endpoint} endpoint */
    function pauseButton({ name, paused }) {
        const verb = paused ? "Resume" : "Pause";
        return button(verb, () => action.run(async () => {
            await app.client.request("POST", ["endpoints", name, verb.toLowerCase()]);
            await fleet.stats.refresh();
        }), { label: `${verb} ${name}` });
    }

    return () => [
        heading("Endpoints", "A paused endpoint gets no calls from any worker; its subtasks wait.",
            h("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", oninput })),
        problem(action.error),
        loaded(fleet.stats, (stats) => {
            const matches = (/** @type {Endpoint} */ { name }) => name.toLowerCase().includes(filter);
            const matching = stats.endpoints.filter(matches);
            const listeners = stats.listeners?.filter(matches) ?? [];
            const none = empty(filter ? "No name matches." : "No endpoints yet. Add some with: muster endpoint add");
            return [
                missingShards(stats.shards.filter(({ up }) => !up).length, "figures, limits and pauses"),
                card("Health", [
                    healthTable(matching.slice(offset, offset + PAGE_SIZE), pauseButton, none),
                    pager({ offset, size: PAGE_SIZE, total: matching.length }, go),
                ]),
                listeners.length > 0 && card("Listeners", listenersTable(listeners)),
                card("Recent errors", errorsTable([...matching, ...listeners])),
            ];
        }),
    ];
};

/**
 * @param {Endpoint[]} endpoints
 * @param {(endpoint: Endpoint) => Element} pauseButton
 * @param {Element} none
 */
function healthTable(endpoints, pauseButton, none) {
    return table(endpoints, [
        ["Endpoint", ({ name, pool }) => [h("b", {}, name), pool !== "default" && h("small", {}, pool)], "prose"],
        ["Health", (endpoint) => [health(endpoint), h("small", { class: "hold" }, HOLDS[endpoint.hold])]],
        ["Breaker", ({ breaker }) => (breaker === "closed" ? breaker : badge(breaker, "bad"))],
        ["In flight / limit", ({ in_flight, limit }) => (limit ? gauge(in_flight, limit) : `${count(in_flight)} / ∞`)],
        ["Waiting", ({ waiting }) => count(waiting), "number"],
        ["Success", ({ success_rate }) => percent(success_rate), "number"],
        ["p50", ({ latency_ms }) => duration(latency_ms?.p50), "number"],
        ["p99", ({ latency_ms }) => duration(latency_ms?.p99), "number"],
        ["Succeeded", ({ succeeded }) => count(succeeded), "number"],
        ["Failed", ({ failed }) => count(failed), "number"],
        ["Calls", pauseButton, "number"],
    ], { key: ({ name }) => name, none });
}

/** @param {Endpoint[]} listeners */
function listenersTable(listeners) {
    return table(listeners, [
        ["Listener", ({ name }) => h("b", {}, name), "prose"],
        ["Health", health],
        ["Waiting", ({ waiting }) => count(waiting), "number"],
        ["Delivered", ({ succeeded }) => count(succeeded), "number"],
        ["Given up", ({ failed }) => count(failed), "number"],
        ["Dropped", ({ dropped }) => count(dropped), "number"],
    ], { key: ({ name }) => name, none: null });
}

/** @param {Endpoint} endpoint */
function health({ paused, breaker, success_rate, in_flight, waiting }) {
    if (paused) return badge("paused", "warn");
    if (breaker !== "closed" || (success_rate ?? 1) < FAILING_SHARE) return badge("failing", "bad");
    if (success_rate === null) return badge(in_flight + waiting > 0 ? "no answer yet" : "idle", "plain");
    return success_rate < HEALTHY_SHARE ? badge("unsteady", "warn") : badge("healthy", "good");
}

/** @param {Endpoint[]} endpoints */
function errorsTable(endpoints) {
    const errors = endpoints.flatMap(({ name, recent_errors }) => recent_errors.map((error) => ({ ...error, name })));
    return table(errors.sort((a, b) => b.time - a.time).slice(0, MOST_ERRORS), [
        ["When", (error) => time(error.time)],
        ["Endpoint", ({ name }) => name],
        ["Code", ({ code }) => h("code", {}, code)],
        ["Cause", ({ message }) => message, "prose"],
        ["Task", ({ id }) => id && taskLink(id)],
    ], { key: (error) => `${error.time} ${error.id} ${error.name}`, none: empty("No recent errors."), linger: true });
}
