// Asks every depot through Muster, and fills the table as they answer. There is no backend but the dispatcher.
import { asText, Muster, MusterError } from "muster";
import { createApp, ref, shallowRef } from "vue";

/** @import { Status, SubtaskError } from "muster" */

const muster = new Muster({ url: "http://127.0.0.1:8080" }); // Add `token` if the dispatcher has --tokens.
const READ_AGAIN_MS = 1_000;

function setup() {
    const from = ref("2026-01-01");
    const status = shallowRef(/** @type {Status | null} */ (null));
    const rows = shallowRef(/** @type {unknown[]} */ ([]));
    const rowCount = ref(0);
    const failures = shallowRef(/** @type {SubtaskError[]} */ ([]));
    const trouble = ref("");
    let following = new AbortController();

    /**
     * Follows the task that `begin` gives, in place of any before it.
     * @param {(signal: AbortSignal) => Promise<Status>} begin
     */
    async function follow(begin) {
        following.abort();
        const { signal } = (following = new AbortController());
        try {
            const { id } = await begin(signal);
            for await (const latest of muster.watch(id, { signal, onReconnect })) {
                const [page, errors] = await readOutcome(id, signal);
                status.value = latest;
                rows.value = page.rows;
                rowCount.value = page.row_count;
                failures.value = errors;
                trouble.value = "";
            }
        } catch (error) {
            if (!signal.aborted) report(error);
        }
    }

    /**
     * The rows and the failures. Only `watch` reconnects by itself, so this outlasts a lost connection too.
     * @param {string} id
     * @param {AbortSignal} signal
     */
    async function readOutcome(id, signal) {
        for (;;) {
            try {
                return await Promise.all([muster.result(id, { exact: true, signal }), muster.errors(id, { signal })]);
            } catch (error) {
                if (!(error instanceof MusterError && error.transient)) throw error;
                onReconnect();
                await new Promise((resolve) => setTimeout(resolve, READ_AGAIN_MS));
            }
        }
    }

    function onReconnect() {
        trouble.value = "The connection is lost. Trying again…";
    }

    /** @param {unknown} error */
    function report(error) {
        trouble.value = /** @type {Error} */ (error).message;
    }

    const id = () => status.value?.id ?? "";
    const search = () =>
        follow((signal) => muster.submit({ type: "checkins", query: { from: from.value } }, { signal }));
    const retry = () => follow((signal) => muster.retry(id(), { signal }));
    const cancel = () => muster.cancel(id()).catch(report);

    return { from, status, rows, rowCount, failures, trouble, search, retry, cancel, asText };
}

createApp({ setup }).mount("#app");
