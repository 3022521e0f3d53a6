"""The HTTP side. POST /e/<n> gives a JSON array that names n, so that mixed-up answers show."""
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness import free_port, is_listening, nginx, wait_for

ENDPOINTS = 20


def answer(endpoint, row_count=12):
    """Twelve rows make about 1 KiB."""
    rows = [{"id": 1000 + i, "title": f"Result {i} for the benchmark search query", "price": 10.25 + i, "ok": True}
            for i in range(row_count)]
    return json.dumps([{"endpoint": endpoint}, *rows], separators=(",", ":"))


@dataclass
class Site:
    origin: str
    row_count: int = 12
    ca: Optional[str] = None

    def endpoints(self, count=ENDPOINTS, **settings):
        """Entries for Muster's config."""
        trust = {"tls": {"ca": self.ca}} if self.ca else {}
        return [{"name": f"e{n}", "url": f"{self.origin}/e/{n}", **trust, **settings} for n in range(count)]

    def write_answers(self, path, count=ENDPOINTS):
        path.write_text("".join(answer(n, self.row_count) + "\n" for n in range(count)))
        return path


_INSTANT = "location ~ ^/e/([0-9]+)$ { return 200 '%s'; }" % answer("N").replace('"N"', "$1")


def instant(lab):
    return Site(f"http://127.0.0.1:{nginx(lab, _INSTANT).port}")


def secure(lab, certificates):
    return Site(f"https://127.0.0.1:{nginx(lab, _INSTANT, identity=certificates.server).port}", ca=certificates.ca)


def large(lab):
    """Answers of 128 KiB."""
    row_count = 1465
    folder = lab.directory / "large" / "e"
    folder.mkdir(parents=True)
    for n in range(ENDPOINTS):
        (folder / str(n)).write_text(answer(n, row_count))
    server = nginx(lab, f"root {folder.parent}; sendfile on; open_file_cache max=100; error_page 405 =200 $uri;")
    return Site(f"http://127.0.0.1:{server.port}", row_count)


def slow(lab):
    """Each answer takes a second."""
    port = free_port()
    site = Site(f"http://127.0.0.1:{port}")
    lab.spawn("node", Path(__file__).with_name("slow_site.mjs"), port, site.write_answers(lab.directory / "slow"), 1000)
    wait_for(lambda: is_listening(port))
    return site
