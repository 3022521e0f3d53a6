// Something read from the API and kept fresh, with at most one request under way.
import { MusterError } from "../muster.js";

/** @import { App } from "./types.js" */

const PATIENCE_MS = 60_000;
const AFTER_FAILURE_MS = 2_000;
const LEAST_GAP_MS = 250;

/** @template T */
export class Resource {
    /** @type {T | undefined} The last that was read. It outlasts a transient error. */
    data;
    /** @type {Error | undefined} */
    error;

    #app;
    #load;
    #options;
    #timer = 0;
    #busy = false;
    #wantedAgain = false;

    /**
     * @param {App} app
     * @param {(signal: AbortSignal) => Promise<T>} load
     * @param {{ signal?: AbortSignal, everyMs?: (data: T) => number, onData?: (data: T) => void }} options
     */
    constructor(app, load, options) {
        this.#app = app;
        this.#load = load;
        this.#options = options;
        this.refresh();
    }

    /** Reads again now, or after the read under way. */
    async refresh() {
        clearTimeout(this.#timer);
        this.#wantedAgain = this.#busy;
        if (this.#busy || this.#options.signal?.aborted) return;
        this.#busy = true;
        await this.#read();
        this.#busy = false;
        if (this.#options.signal?.aborted) return;
        this.#schedule();
        this.#app.redraw();
    }

    /** Forgets what was read, and reads again. */
    reset() {
        this.data = this.error = undefined;
        this.refresh();
    }

    async #read() {
        const { signal, onData } = this.#options;
        const patience = AbortSignal.timeout(PATIENCE_MS);
        try {
            this.data = await this.#load(signal ? AbortSignal.any([patience, signal]) : patience);
            this.error = undefined;
            onData?.(this.data);
        } catch (error) {
            this.error = /** @type {Error} */ (error);
            if (isLasting(error)) this.data = undefined;
        }
    }

    #schedule() {
        if (this.#wantedAgain) this.#timer = setTimeout(() => this.refresh(), LEAST_GAP_MS);
        else if (this.error && this.#isWorthRepeating(this.error)) this.#pollAfter(AFTER_FAILURE_MS);
        else if (this.data && this.#options.everyMs) this.#pollAfter(this.#options.everyMs(this.data));
    }

    /**
     * What is polled also outlasts an internal error, which the operator may be mending.
     * @param {Error} error
     */
    #isWorthRepeating(error) {
        return !isLasting(error) || (error instanceof MusterError && error.status >= 500 && this.#options.everyMs);
    }

    /** @param {number} ms */
    #pollAfter(ms) {
        const isResting = () => (this.#app.frozen || document.hidden) && !this.#options.signal?.aborted;
        this.#timer = setTimeout(() => (isResting() ? this.#pollAfter(ms) : this.refresh()), ms);
    }
}

/** @param {unknown} error */
function isLasting(error) {
    return error instanceof MusterError && !error.transient;
}
