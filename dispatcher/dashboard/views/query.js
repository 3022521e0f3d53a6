// A form that submits a task, and then opens it.
import { Action } from "../lib/action.js";
import { h } from "../lib/dom.js";
import { Resource } from "../lib/resource.js";
import { address } from "../lib/route.js";
import { problem } from "../parts/states.js";
import { field, heading, select, valuesOf } from "../parts/widgets.js";

/** @import { Config, View } from "../lib/types.js" */

/** @type {View} */
export const queryView = ({ app, signal }) => {
    const action = new Action(app);
    /** @type {Resource<Config>} */
    const config = new Resource(app, (signal) => app.client.request("GET", ["config"], { signal }), { signal });

    /** @param {{ currentTarget: HTMLFormElement }} event */
    function oninput({ currentTarget }) {
        app.draft = valuesOf(currentTarget);
        app.redraw();
    }

    /** @param {SubmitEvent & { target: HTMLFormElement }} event */
    function onsubmit(event) {
        event.preventDefault();
        action.run(async () => {
            const { id } = await app.client.submit(taskText(valuesOf(event.target)), { signal });
            location.hash = address("task", { id });
        });
    }

    /** @param {KeyboardEvent & { currentTarget: HTMLFormElement }} event */
    function onkeydown({ key, ctrlKey, metaKey, currentTarget }) {
        if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.requestSubmit();
    }

    return () => [
        heading("Try a query", "This submits a real task: the endpoints will be called."),
        h("form", { class: "card fields", oninput, onsubmit, onkeydown },
            typeField(config, app.draft.type),
            textFields(app.draft),
            problem(action.error),
            h("div", { class: "actions" },
                h("button", { class: "primary", "aria-disabled": action.busy && "true" }, "Submit"),
                h("span", { class: "muted" }, "or Ctrl+Enter"))),
    ];
};

/**
 * An application's token may submit but not list the types, so the name can also be typed.
 * @param {Resource<Config>} config
 * @param {string | undefined} chosen
 */
function typeField({ data, error }, chosen) {
    if (error) return field("Type", h("input", { name: "type", value: chosen, placeholder: "default" }));
    const types = data?.types ?? [];
    const named = (/** @type {string | undefined} */ wanted) => types.find(({ name }) => name === wanted);
    const type = named(chosen) ?? named("default") ?? types.at(0);
    const choices = types.length ? types.map(({ name }) => [name, name]) : [["", data ? "default" : "Loading…"]];
    return field("Type", select("type", choices, type?.name), type?.description);
}

/** @param {Record<string, string>} draft */
function textFields(draft) {
    /** @type {(name: string, rows: number, placeholder: string) => Element} */
    const area = (name, rows, placeholder) =>
        h("textarea", { name, rows, placeholder, spellcheck: "false" }, draft[name]);
    /** @type {(name: string, placeholder: string) => Element} */
    const input = (name, placeholder) => h("input", { name, placeholder, value: draft[name], spellcheck: "false" });
    const hasMore = ["endpoints", "items", "merge", "deadline", "task"].some((name) => draft[name]);
    return [
        field("Query", area("query", 7, '{"from": "2026-01-01"}'), "Any JSON. It is sent as written; empty means {}."),
        h("details", { open: hasMore }, h("summary", {}, "More fields"), h("div", { class: "fields" },
            field("Endpoints", area("endpoints", 2, "all of the type's"), "A name or an @tag on each line."),
            field("Items", area("items", 2, "none"), "A JSON array: one subtask for each item and endpoint."),
            field("Merge", area("merge", 2, "the type's"), 'Such as {"source": "endpoint", "sort": ["-time"]}.'),
            field("Deadline", input("deadline", "the type's, or 10m")),
            field("Id", input("task", "made for you")))),
    ];
}

/**
 * The task's JSON. What the user wrote as JSON is checked and then spliced in, so that its numbers stay as written.
 * @param {Record<string, string>} values
 */
function taskText(values) {
    const endpoints = values.endpoints.split("\n").map((name) => name.trim()).filter(Boolean);
    const quoted = (/** @type {string} */ text) => text && JSON.stringify(text);
    const fields = {
        id: quoted(values.task.trim()),
        type: quoted(values.type),
        query: checkedJson("Query", values.query),
        endpoints: endpoints.length > 0 && JSON.stringify(endpoints),
        items: checkedJson("Items", values.items),
        merge: checkedJson("Merge", values.merge),
        deadline: Number(values.deadline) || quoted(values.deadline.trim()),
    };
    const given = Object.entries(fields).filter(([, json]) => json);
    return `{${given.map(([name, json]) => `"${name}":${json}`).join(",")}}`;
}

/**
 * @param {string} label
 * @param {string} text
 */
function checkedJson(label, text) {
    const json = text.trim();
    try {
        if (json) JSON.parse(json);
    } catch (cause) {
        throw new Error(`${label} is not JSON: ${/** @type {Error} */ (cause).message}`, { cause });
    }
    return json;
}
