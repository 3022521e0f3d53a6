// Addresses within the dashboard: #/PAGE?name=value. A task's is #/task?id=ID.

/** @typedef {{ page: string, id: string, parameters: URLSearchParams }} Route */

/**
 * @param {string} hash
 * @returns {Route}
 */
export function parseRoute(hash) {
    const [, page = "", query = ""] = /^#\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
    const parameters = new URLSearchParams(query);
    return { page, id: parameters.get("id") ?? "", parameters };
}

/**
 * @param {string} page
 * @param {Record<string, string>} [parameters] Empty ones are left out.
 */
export function address(page, parameters = {}) {
    const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
    return `#/${page}${query && "?"}${query}`;
}
