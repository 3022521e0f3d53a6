// A line chart of the fleet's recent samples. The plot stretches to its box, so its labels are HTML.
import { h, svg } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { card } from "./widgets.js";

/** @import { Sample } from "../lib/fleet.js" */
/** @import { Tone } from "./widgets.js" */
/** @typedef {{ name: string, tone: Tone, read: (sample: Sample) => number | undefined }} Series */
/** @typedef {{ levels: number[], height: (value: number) => number }} Scale Levels from the top; heights 0 to 1. */

const SIZE = 100;
const SHORTEST_SPAN_MS = 30_000;
const GAP_MS = 10_000; // Samples further apart are not joined: nothing is known in between.

/**
 * @param {string} title
 * @param {Sample[]} samples At least one.
 * @param {(value: number | undefined) => string} format
 * @param {Series[]} series The area under the first is filled.
 * @param {(most: number) => Scale} [scaleFor]
 */
export function chart(title, samples, format, series, scaleFor = linear) {
    const latest = samples[samples.length - 1];
    const spanMs = Math.max(SHORTEST_SPAN_MS, latest.time - samples[0].time);
    const scale = scaleFor(Math.max(1, ...series.flatMap(({ read }) => samples.map((sample) => read(sample) ?? 0))));
    const x = (/** @type {Sample} */ sample) => (SIZE * (1 - (latest.time - sample.time) / spanMs)).toFixed(2);
    const y = (/** @type {number} */ value) => (SIZE * (1 - scale.height(value))).toFixed(2);

    const lines = series.flatMap(({ tone, read }, i) => stretches(samples, read).map((stretch) => {
        const line = `M${stretch.map((sample) => `${x(sample)},${y(read(sample) ?? 0)}`).join("L")}`;
        return svg("g", { class: tone },
            i === 0 && svg("path", { class: "area", d: `${line}V${SIZE}H${x(stretch[0])}Z` }),
            svg("path", { class: "line", d: `${line}h0` }));
    }));
    const grid = svg("path", { class: "grid", d: scale.levels.map((level) => `M0,${y(level)}H${SIZE}`).join("") });
    const legend = series.map(({ name, tone, read }) =>
        h("li", { class: tone }, name, " ", h("b", {}, format(read(latest)))));

    return card(title, [
        h("div", { class: "chart", "aria-hidden": "true" },
            h("div", { class: "levels" }, scale.levels.map((level) => h("span", {}, format(level)))),
            svg("svg", { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none" }, grid, lines.reverse()),
            h("div", { class: "times" }, h("span", {}, `${duration(Math.round(spanMs / 1000) * 1000)} ago`), "now")),
        h("ul", { class: "legend" }, legend),
    ]);
}

/**
 * The unbroken runs of samples that have a value.
 * @param {Sample[]} samples
 * @param {Series["read"]} read
 */
function stretches(samples, read) {
    /** @type {Sample[][]} */
    const runs = [];
    samples.forEach((sample, i) => {
        if (read(sample) === undefined) return;
        const before = samples[i - 1];
        if (!before || read(before) === undefined || sample.time - before.time > GAP_MS) runs.push([]);
        runs[runs.length - 1].push(sample);
    });
    return runs;
}

/**
 * Up to the next round number whose half is round too.
 * @param {number} most
 * @returns {Scale}
 */
function linear(most) {
    const unit = 10 ** Math.floor(Math.log10(most));
    const top = unit * ([2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
    return { levels: [top, top / 2, 0], height: (value) => value / top };
}

/**
 * From 1 up, for values so far apart that the small ones would lie flat on the axis.
 * @param {number} most
 * @returns {Scale}
 */
export function logarithmic(most) {
    const decades = Math.max(1, Math.ceil(Math.log10(most)));
    const levels = Array.from({ length: decades + 1 }, (_, i) => 10 ** (decades - i));
    return { levels, height: (value) => Math.log10(Math.max(1, value)) / decades };
}
