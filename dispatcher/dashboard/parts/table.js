// Tables, and the buttons that page through them.
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { button } from "./widgets.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * A title, what to show for a row, and the class of its cells.
 * @template T
 * @typedef {[string, (row: T) => Child | Child[], ("number" | "prose" | "wide")?]} Column
 */

/**
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {{ key: (row: T) => string | number, none: Child, linger?: boolean }} options `none` stands in for no rows.
 *     With `linger`, a row that drops out of the list stays while it has the focus or the selection.
 */
export function table(rows, columns, { key, none, linger = false }) {
    if (rows.length === 0) return none;
    const titles = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
    const lines = rows.map((row) => h("tr", { "data-key": key(row), "data-linger": linger },
        columns.map(([, show, kind]) => h("td", { class: kind }, show(row)))));
    return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines)));
}

/**
 * Nothing when one page holds all.
 * @param {{ offset: number, size: number, total: number }} position
 * @param {(offset: number) => void} go
 */
export function pager({ offset, size, total }, go) {
    if (offset === 0 && total <= size) return null;
    const last = Math.max(0, Math.ceil(total / size) - 1) * size;
    const range = `${count(Math.min(offset + 1, total))}–${count(Math.min(offset + size, total))} of ${count(total)}`;
    return h("div", { class: "pager actions" },
        h("span", { class: "muted" }, range),
        button("First", () => go(0), { enabled: offset > 0 }),
        button("Previous", () => go(Math.max(0, Math.min(offset - size, last))), { enabled: offset > 0 }),
        button("Next", () => go(offset + size), { enabled: offset < last }),
        button("Last", () => go(last), { enabled: offset < last }));
}
