// Asks every depot through Muster, and fills the table as they answer. There is no backend but the dispatcher.
import { asText, Muster } from "muster";
import { createApp, ref, shallowRef } from "vue";

/** @import { Status, SubtaskError } from "muster" */

const muster = new Muster({ url: "http://127.0.0.1:8080" }); // Add `token` if the dispatcher has --tokens.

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
        const onReconnect = () => (trouble.value = "The connection is lost. Trying again…");
        try {
            const { id } = await begin(signal);
            for await (const latest of muster.watch(id, { signal, onReconnect })) {
                const [page, errors] = await Promise.all([
                    muster.result(id, { exact: true, signal }),
                    muster.errors(id, { signal }),
                ]);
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
