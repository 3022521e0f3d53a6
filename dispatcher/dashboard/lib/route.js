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
 * @param {Record<string, string>} [parameters] Those with their usual value are left out.
 * @param {Record<string, string>} [usual] For those whose usual value is not empty.
 */
export function address(page, parameters = {}, usual = {}) {
    const unusual = Object.entries(parameters).filter(([name, value]) => value !== (usual[name] ?? ""));
    const query = String(new URLSearchParams(unusual));
    return `#/${page}${query && "?"}${query}`;
}
