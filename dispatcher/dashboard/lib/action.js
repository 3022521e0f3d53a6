// What a user sets off with a button: one at a time, with its failure kept for showing.

/** @import { App } from "./types.js" */

export class Action {
    busy = false;
    /** @type {Error | undefined} */
    error;
    #app;

    /** @param {App} app */
    constructor(app) {
        this.#app = app;
    }

    /** @param {() => Promise<unknown>} work */
    async run(work) {
        if (this.busy) return;
        this.busy = true;
        this.error = undefined;
        this.#app.redraw();
        try {
            await work();
        } catch (error) {
            this.error = /** @type {Error} */ (error);
        }
        this.busy = false;
        this.#app.redraw();
    }
}
