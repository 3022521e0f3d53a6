// The fleet's stats, read on every page so that the charts have a past when the overview is opened.
import { Resource } from "./resource.js";

/** @import { App, Counters, Latency, Stats } from "./types.js" */

/**
 * @typedef {{ time: number, backlog: number, running: number, latency: Latency | null,
 *     rates: { succeeded: number, failed: number, tasks: number } | null }} Sample Rates are per second.
 * @typedef {{ stats: Resource<Stats>, samples: Sample[] }} Fleet
 */

const POLL_MS = 1_000;
const RATE_SPAN_MS = 3_000;
const KEPT_MS = 300_000;

/**
 * @param {App} app
 * @returns {Fleet}
 */
export function watchFleet(app) {
    /** @type {Sample[]} */
    const samples = [];
    /** @type {Stats[]} */
    const readings = [];

    /** @param {Stats} stats */
    function record(stats) {
        while (readings.length > 1 && stats.time - readings[1].time >= RATE_SPAN_MS) readings.shift();
        samples.push(sample(stats, readings.at(0)));
        readings.push(stats);
        while (samples[0].time < stats.time - KEPT_MS) samples.shift();
    }

    const load = (/** @type {AbortSignal} */ signal) => app.client.request("GET", ["stats"], { signal });
    return { stats: new Resource(app, load, { everyMs: () => POLL_MS, onData: record }), samples };
}

/**
 * @param {Stats} now
 * @param {Stats | undefined} before
 * @returns {Sample}
 */
function sample(now, before) {
    return {
        time: now.time,
        backlog: now.pools.reduce((sum, pool) => sum + pool.waiting + pool.held, 0),
        running: now.pools.reduce((sum, pool) => sum + pool.busy, 0),
        latency: now.latency_ms,
        rates: before && areComparable(now, before) ? rates(now, before) : null,
    };
}

/**
 * The totals leave out a shard that is down, so its return would pass for a burst of all the work it ever did.
 * @param {Stats} now
 * @param {Stats} before
 */
function areComparable(now, before) {
    return now.time > before.time && now.shards.every(({ up }, i) => up === before.shards[i]?.up);
}

/**
 * @param {Stats} now
 * @param {Stats} before
 */
function rates(now, before) {
    // A total falls when Redis loses its data.
    const rate = (/** @type {keyof Counters} */ name) =>
        (1000 * Math.max(0, now.counters[name] - before.counters[name])) / (now.time - before.time);
    return {
        succeeded: rate("subtasks_succeeded"),
        failed: rate("subtasks_failed"),
        tasks: rate("tasks_end") + rate("tasks_error"),
    };
}
