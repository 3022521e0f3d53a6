// A page of a task's rows, with a column for each field.
import { asText } from "../muster.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { empty } from "./states.js";
import { table } from "./table.js";

/** @import { Page } from "../muster.js" */
/** @import { Column } from "./table.js" */

const MOST_COLUMNS = 60;
const MOST_CHARACTERS = 1_000;

/** @param {Page} page Read with `exact`. */
export function rowsTable({ rows, partial }) {
    const records = rows.map((row) => new Map(isRecord(row) ? Object.entries(row) : [["value", row]]));
    const names = [...new Set(records.flatMap((record) => [...record.keys()]))];
    /** @type {Column<Map<string, unknown>>[]} */
    const columns = names.slice(0, MOST_COLUMNS).map((name) => [
        name,
        (record) => shorten(asText(record.get(name))),
        records.every((record) => isNumber(record.get(name) ?? 0)) ? "number" : "prose",
    ]);
    const none = empty(partial ? "No rows yet. They appear here as endpoints answer." : "No rows.");
    return [
        table(records, columns, { key: (record) => shorten(asText([...record.values()])), none }),
        names.length > MOST_COLUMNS &&
            h("p", { class: "footnote" }, `Only ${MOST_COLUMNS} of ${count(names.length)} fields are shown.`),
    ];
}

/**
 * Numbers kept as written are the only objects here without a prototype.
 * @param {unknown} value
 */
function isNumber(value) {
    return typeof value === "number" || (typeof value === "object" && value !== null && !(value instanceof Object));
}

/**
 * @param {unknown} row
 * @returns {row is object}
 */
function isRecord(row) {
    return row instanceof Object && !Array.isArray(row);
}

/** @param {string} text */
function shorten(text) {
    return text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text;
}
