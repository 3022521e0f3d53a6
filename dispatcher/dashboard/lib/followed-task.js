// One task, kept fresh: its status with a page of subtasks, its errors, and a page of its rows.
import { Resource } from "./resource.js";

/** @import { Page, Status, SubtaskError } from "../muster.js" */
/** @import { App } from "./types.js" */

export const PAGE_SIZE = 50;
const ONGOING_POLL_MS = 1_000; // Events tell of settled subtasks, but not of those that start.
const FINAL_POLL_MS = 5_000; // Someone else may retry it, and it will expire.

export class FollowedTask {
    offsets = { subtasks: 0, rows: 0 };
    /** @type {Resource<Status>} */
    status;
    /** @type {Resource<Page> | undefined} Absent, like `errors`, until the task is known to exist. */
    rows;
    /** @type {Resource<SubtaskError[]> | undefined} */
    errors;

    #app;
    #id;
    #signal;
    #listening = false;
    /** @type {Status | undefined} */
    #seen;

    /**
     * @param {App} app
     * @param {string} id
     * @param {AbortSignal} signal
     */
    constructor(app, id, signal) {
        this.#app = app;
        this.#id = id;
        this.#signal = signal;
        this.status = new Resource(app,
            (signal) => app.client.status(id, { offset: this.offsets.subtasks, limit: PAGE_SIZE, signal }), {
                signal,
                everyMs: ({ state }) => (state === "ongoing" ? ONGOING_POLL_MS : FINAL_POLL_MS),
                onData: (status) => this.#keepUpWith(status),
            });
    }

    /**
     * @param {"subtasks" | "rows"} list
     * @param {number} offset
     */
    turnTo(list, offset) {
        this.offsets[list] = offset;
        (list === "rows" ? this.rows : this.status)?.refresh();
    }

    /**
     * Rows can be costly to read, so they are read only when they may have changed.
     * @param {Status} status
     */
    #keepUpWith(status) {
        const isNewPhase = status.round !== this.#seen?.round || status.state !== this.#seen.state;
        if (isNewPhase || status.ok !== this.#seen?.ok) this.rows?.refresh();
        if (isNewPhase || status.failed !== this.#seen?.failed) this.errors?.refresh();
        if (!this.#seen) this.#openLists();
        this.#seen = status;
        if (status.state === "ongoing" && !this.#listening) this.#listen();
    }

    #openLists() {
        const { client } = this.#app;
        const options = { signal: this.#signal };
        const limit = PAGE_SIZE;
        this.rows = new Resource(this.#app,
            (signal) => client.result(this.#id, { offset: this.offsets.rows, limit, exact: true, signal }), options);
        this.errors = new Resource(this.#app, (signal) => client.errors(this.#id, { limit, signal }), options);
    }

    /** A hidden tab lets go of its stream, since a browser has only six connections to a server. */
    async #listen() {
        const visible = new AbortController();
        const signal = AbortSignal.any([this.#signal, visible.signal]);
        document.addEventListener("visibilitychange", () => visible.abort(), { signal });
        this.#listening = true;
        try {
            for await (const { state, done } of this.#app.client.watch(this.#id, { signal })) {
                if (this.#app.frozen || document.hidden) break;
                if (state !== this.#seen?.state || done !== this.#seen.done) this.status.refresh();
            }
        } catch {
            // The next poll of the status meets the same trouble, and shows it.
        }
        visible.abort();
        this.#listening = false;
    }
}
