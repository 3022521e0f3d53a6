// The bearer token: the dialog that asks for it, and its keeping for as long as the tab lives.

const STORAGE_KEY = "muster-token";
const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("access"));
const input = /** @type {HTMLInputElement} */ (dialog.querySelector("input"));

export function savedToken() {
    return sessionStorage.getItem(STORAGE_KEY) ?? "";
}

export function askForToken() {
    dialog.returnValue = "";
    dialog.showModal();
}

/** @param {(token: string) => void} onChange Gets "" when the token is forgotten. */
export function connectTokenDialog(onChange) {
    dialog.addEventListener("close", () => {
        const token = dialog.returnValue === "use" ? input.value.trim() : "";
        input.value = "";
        if (!dialog.returnValue) return;
        sessionStorage.setItem(STORAGE_KEY, token);
        onChange(token);
    });
}
