#!/usr/bin/env python3
"""Serves the example page on loopback, with Vue from node_modules/ and Muster's client beside it."""
import argparse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
USUAL_API = "http://127.0.0.1:8080"
FILES = {
    "/": (HERE / "index.html", "text/html"),
    "/style.css": (HERE / "style.css", "text/css"),
    "/app.js": (HERE / "app.js", "text/javascript"),
    "/muster.js": (ROOT / "dispatcher/dashboard/muster.js", "text/javascript"),
    "/vue.js": (ROOT / "node_modules/vue/dist/vue.esm-browser.prod.js", "text/javascript"),
}


class Handler(BaseHTTPRequestHandler):
    api = USUAL_API

    def do_GET(self) -> None:
        found = FILES.get(self.path.partition("?")[0])
        if not found:
            self.send_error(404)
            return
        path, media_type = found
        body = path.read_bytes().replace(USUAL_API.encode(), self.api.encode())
        self.send_response(200)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=5173, help="default: %(default)s")
    parser.add_argument("--api", default=USUAL_API, help="the dispatcher's URL; default: %(default)s")
    options = parser.parse_args()
    if not FILES["/vue.js"][0].exists():
        parser.error(f"Vue is not installed: run npm ci in {ROOT}")
    Handler.api = options.api
    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server:
        print(f"ready on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
