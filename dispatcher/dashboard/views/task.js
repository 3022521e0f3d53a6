// One task: its progress, its rows as they arrive, its errors and its timeline, with cancel, retry and downloads.
import { MusterError } from "../muster.js";
import { Action } from "../lib/action.js";
import { h } from "../lib/dom.js";
import { FollowedTask, PAGE_SIZE } from "../lib/followed-task.js";
import { count, duration, moment, plural } from "../lib/format.js";
import { address } from "../lib/route.js";
import { rowsTable } from "../parts/rows.js";
import { loaded, problem } from "../parts/states.js";
import { pager, table } from "../parts/table.js";
import { timeline } from "../parts/timeline.js";
import { badge, button, card, heading, progressBar } from "../parts/widgets.js";

/** @import { Page, Status, SubtaskError } from "../muster.js" */
/** @import { View } from "../lib/types.js" */

const DOWNLOAD_START_MS = 60_000;
const EVER = "2000-01-01";

/** @type {View} */
export const taskView = ({ app, route: { id }, signal }) => {
    const task = new FollowedTask(app, id, signal);
    const change = new Action(app);
    const download = new Action(app);

    /**
     * @param {string} text
     * @param {"cancel" | "retry"} method
     * @param {boolean} enabled
     */
    const changeButton = (text, method, enabled) => button(text, () => change.run(async () => {
        await app.client[method](id);
        await task.status.refresh();
    }), { enabled: enabled && !change.busy });

    /** @param {"csv" | "ndjson"} format */
    const downloadButton = (format) => button(`Download ${format.toUpperCase()}`, () => download.run(async () => {
        save(await app.client.download(id, { format }), `${id}.${format}`);
    }), { enabled: !download.busy && Boolean(task.rows?.data?.row_count) });

    /** @type {(list: "subtasks" | "rows", total: number) => Element | null} */
    const listPager = (list, total) =>
        pager({ offset: task.offsets[list], size: PAGE_SIZE, total }, (offset) => task.turnTo(list, offset));

    /** @param {Page} page */
    const rowsPage = (page) => [...rowsTable(page), listPager("rows", page.row_count)];

    /** @param {Status} status */
    const details = (status) => [
        progress(status),
        card("Timeline", [timeline(status), listPager("subtasks", status.total)]),
        task.errors && status.failed > 0 &&
            card("Errors", loaded(task.errors, (errors) => errorsTable(errors, status))),
        task.rows && card("Rows", [problem(download.error), loaded(task.rows, rowsPage)],
            h("span", { class: "muted" }, rowCount(task.rows.data)), downloadButton("csv"), downloadButton("ndjson")),
    ];

    return () => {
        const status = task.status.data;
        return [
            heading(["Task ", h("code", {}, id)], status && summary(status),
                status && changeButton("Cancel", "cancel", status.state === "ongoing"),
                status && changeButton("Retry failures", "retry", status.state !== "ongoing" && status.failed > 0)),
            problem(change.error),
            loaded(task.status, details),
            task.status.error instanceof MusterError && task.status.error.code === "not_found" &&
                h("a", { href: address("history", { task: id, since: EVER }) }, "Look for it in the history"),
        ];
    };
};

/** @param {Status} status */
function summary({ type, started, round }) {
    const facts = [type && `Type ${type}`, `started ${moment(started)}`, round > 1 && `round ${round}`];
    return facts.filter(Boolean).join(" · ");
}

/** @param {Status} status */
function progress(status) {
    const { state, total, done, ok, failed, reason } = status;
    const skipped = done - ok - failed;
    return h("section", { class: "card progress", "aria-label": "Progress" },
        h("div", { class: "actions" },
            h("span", { role: "status" }, badge(state)),
            h("b", {}, `${count(done)} of ${count(total)} settled`),
            h("span", { class: "muted" }, `in ${duration(status.duration_ms)}`),
            h("ul", { class: "legend" },
                h("li", { class: "good" }, `${count(ok)} succeeded`),
                h("li", { class: "bad" }, `${count(failed)} failed`),
                skipped > 0 && h("li", { class: "plain" }, `${count(skipped)} skipped`))),
        progressBar(status),
        reason && h("p", { class: "notice bad" }, reason));
}

/**
 * @param {SubtaskError[]} errors
 * @param {Status} status
 */
function errorsTable(errors, { failed }) {
    return [
        table(errors, [
            ["#", ({ index }) => index, "number"],
            ["Endpoint", ({ endpoint }) => endpoint],
            ["Code", ({ code }) => h("code", {}, code)],
            ["Cause", ({ message }) => message, "prose"],
            ["It answered", ({ body }) => h("code", {}, body), "prose"],
        ], { key: ({ index }) => index, none: null }),
        failed > PAGE_SIZE &&
            h("p", { class: "footnote" }, `The first ${PAGE_SIZE} of ${count(failed)}. The timeline has them all.`),
    ];
}

/** @param {Page | undefined} page */
function rowCount(page) {
    return page && `${plural(page.row_count, "row")}${page.partial ? " so far" : ""}`;
}

/**
 * A plain link to the result could not carry the token.
 * @param {Blob} blob
 * @param {string} name
 */
function save(blob, name) {
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}
