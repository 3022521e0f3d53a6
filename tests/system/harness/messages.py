"""The requests that a scripted endpoint records and the replies that it gives."""
import json
import time
from dataclasses import dataclass, field
from typing import Any, Iterable, Optional
from urllib.parse import parse_qsl


class Headers(dict):
    """Looked up in any case."""

    def __getitem__(self, name):
        return super().__getitem__(name.lower())

    def __contains__(self, name):
        return super().__contains__(name.lower())

    def get(self, name, default=None):
        return super().get(name.lower(), default)


class Request:
    """Times are those of time.monotonic()."""

    def __init__(self, head, connection, certificate):
        request_line, *lines = head.decode(errors="surrogateescape").split("\r\n")
        self.method, self.target, _ = request_line.split(" ")  # The target is as sent: escaped, with its query.
        self.path, _, self.query_string = self.target.partition("?")
        self.header_lines = lines
        self.headers = Headers((name.lower(), value.strip()) for name, _, value in (x.partition(":") for x in lines))
        self.body = b""
        self.connection = connection  # Numbered from 0 for each endpoint.
        self.certificate = certificate  # The client's, if it showed one.
        self.started = time.monotonic()
        self.ended = None
        self.abandoned = False  # The client hung up before the reply was complete.

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def query(self):
        return dict(parse_qsl(self.query_string, keep_blank_values=True))

    @property
    def key(self):
        return self.headers.get("Idempotency-Key")

    def __repr__(self):
        return f"<{self.method} {self.target} {self.body[:60]!r}>"


@dataclass
class Reply:
    body: Any = b"{}"  # Bytes and text are sent as they are; anything else as JSON.
    status: int = 200
    headers: dict = field(default_factory=dict)  # These replace the usual ones; None leaves one out.
    delay: float = 0  # Seconds before the reply, and between chunks.
    hang: bool = False  # Never reply.
    chunks: Optional[Iterable[bytes]] = None  # A chunked body in place of `body`; it may be endless.
    raw: Optional[bytes] = None  # Send just these bytes, then close. b"" closes without a reply.
    close: bool = False  # Close the connection after the reply.

    def encode(self):
        """All but the chunks."""
        if self.raw is not None:
            return self.raw
        body = self.body if isinstance(self.body, (bytes, str)) else json.dumps(self.body, ensure_ascii=False)
        body = body.encode() if isinstance(body, str) else body
        headers = {"content-type": "application/json", "connection": "close" if self.close else None}
        if self.chunks is None:
            headers["content-length"] = len(body)
        else:
            headers["transfer-encoding"], body = "chunked", b""
        headers.update((name.lower(), value) for name, value in self.headers.items())
        lines = "".join(f"{name.title()}: {value}\r\n" for name, value in headers.items() if value is not None)
        return f"HTTP/1.1 {self.status} Scripted\r\n{lines}\r\n".encode() + body


def echo(request):
    """Answers with the request's body, byte for byte."""
    return Reply(request.body)
