// The fleet at a glance: advice, figures, charts, pools and workers.
import { h } from "../lib/dom.js";
import { count, duration, plural, roughly } from "../lib/format.js";
import { chart, logarithmic } from "../parts/chart.js";
import { empty, loaded } from "../parts/states.js";
import { table } from "../parts/table.js";
import { badge, card, figure, gauge, heading } from "../parts/widgets.js";

/** @import { Sample } from "../lib/fleet.js" */
/** @import { Pool, Stats, View, Worker } from "../lib/types.js" */

/** @type {View} */
export const overviewView = ({ fleet }) => () => [
    heading("Overview", fleet.stats.data && summary(fleet.stats.data)),
    loaded(fleet.stats, (stats) => [
        h("dl", { class: "figures" }, figures(stats, fleet.samples[fleet.samples.length - 1])),
        h("div", { class: "charts" }, charts(fleet.samples)),
        stats.advice.length > 0 && h("section", { class: "notice warn advice" },
            h("h2", {}, "Needs attention"), h("ul", {}, stats.advice.map((line) => h("li", {}, line)))),
        card("Pools", poolsTable(stats.pools)),
        card("Workers", workersTable(stats.workers)),
    ]),
];

/** @param {Stats} stats */
function summary({ endpoints, workers, dispatchers, config_version }) {
    const config = config_version === null ? "no config yet" : `config version ${config_version}`;
    const members = [plural(workers.length, "worker"), plural(dispatchers.length, "dispatcher")];
    return [plural(endpoints.length, "endpoint"), ...members, config].join(" · ");
}

/**
 * @param {Stats} stats
 * @param {Sample} latest
 */
function figures({ ongoing, submitted, counters }, { rates }) {
    return [
        figure("Ongoing tasks", count(ongoing), `${count(submitted)} not yet admitted`),
        figure("Tasks a second", roughly(rates?.tasks), "that reach a final state"),
        figure("Tasks ended well", count(counters.tasks_end),
            `${plural(counters.subtasks_succeeded, "subtask")} succeeded`),
        figure("Tasks in error", count(counters.tasks_error), `${plural(counters.subtasks_failed, "subtask")} failed`),
        figure("Refused", count(counters.tasks_rejected), h("a", { href: "#/refused" }, "See why")),
    ];
}

/** @param {Sample[]} samples */
function charts(samples) {
    return [
        chart("Subtasks a second", samples, roughly, [
            { name: "succeeded", tone: "good", read: ({ rates }) => rates?.succeeded },
            { name: "failed", tone: "bad", read: ({ rates }) => rates?.failed },
        ]),
        chart("Latency of calls", samples, duration, [
            { name: "p50", tone: "info", read: ({ latency }) => latency?.p50 },
            { name: "p90", tone: "plain", read: ({ latency }) => latency?.p90 },
            { name: "p99", tone: "warn", read: ({ latency }) => latency?.p99 },
        ], logarithmic),
        chart("Backlog of subtasks", samples, roughly, [
            { name: "waiting", tone: "warn", read: ({ backlog }) => backlog },
            { name: "running", tone: "info", read: ({ running }) => running },
        ]),
    ];
}

/** @param {Pool[]} pools */
function poolsTable(pools) {
    return table(pools, [
        ["Pool", ({ name }) => h("b", {}, name)],
        ["Slots in use", ({ busy, capacity }) => gauge(busy, capacity)],
        ["Queue", ({ waiting, queue, held }) =>
            [gauge(waiting, queue), held > 0 && h("small", {}, `${count(held)} held`)]],
        ["When full", ({ on_full }) => on_full],
        ["Oldest wait", ({ oldest_wait_ms }) => duration(oldest_wait_ms), "number"],
        ["Workers", ({ workers }) => count(workers), "number"],
        ["Rejected", ({ rejected }) => count(rejected), "number"],
        ["Dropped", ({ dropped }) => count(dropped), "number"],
    ], { key: ({ name }) => name, none: empty("Pools appear once there is a config: muster config apply FILE") });
}

/** @param {Worker[]} workers */
function workersTable(workers) {
    return table(workers, [
        ["Worker", ({ id, stopping }) => [h("code", {}, id), " ", stopping && badge("stopping", "warn")]],
        ["Slots in use", ({ busy, capacity }) => gauge(busy, capacity)],
        ["Pools", ({ pools }) => pools.map(({ name }) => name).join(", "), "prose"],
        ["Host", ({ host }) => host],
        ["Process", ({ pid }) => pid, "number"],
        ["Version", ({ version }) => version, "number"],
    ], { key: ({ id }) => id, none: empty("No worker is running, so nothing is called. Start muster-worker.") });
}
