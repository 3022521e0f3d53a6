"""Scripted HTTP/1.1 endpoints that record what they are asked."""
import asyncio
import time
import traceback

from .loop import on_loop, resolved
from .messages import Reply, Request, echo
from .wait import PATIENCE_S, wait_for


class Endpoint:
    """An HTTP server on a port of its own.

    Its script is a sequence of steps, one for each request; the last repeats. A step is a Reply, a bare body, or a
    function from the Request to either. Functions run on an event loop: they may be `async`, and must not block.
    """

    def __init__(self, name, *script, held=False, tls=None, port=0):
        self.name = name
        self.requests = []
        self.open = 0  # Requests being answered now.
        self.peak = 0  # The most that were open at once.
        self.connections = 0
        self.errors = []
        self.port = port
        self._tls = tls
        self._held = held
        self._waiting = []
        self._transports = set()
        self.script(*script)
        self.start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def config(self, **settings):
        """This endpoint's entry in a config."""
        return {"name": self.name, "url": self.url, **settings}

    def script(self, *steps):
        """Replaces the script. With no steps, the endpoint echoes."""
        self._steps = list(steps) or [echo]

    def hold(self):
        """Requests that arrive from now on are recorded, but not answered until released."""
        self._held = True

    def release(self, count=None):
        """Answers the oldest `count` held requests once they are there, or all of them and all that follow."""
        wait_for(lambda: sum(not gate.done() for gate in self._waiting) >= (count or 0), f"{self.name} holds {count}")
        self._release(count)

    @on_loop
    def _release(self, count):
        self._held = self._held and count is not None
        waiting = [gate for gate in self._waiting if not gate.done()]
        self._waiting = [] if count is None else waiting[count:]
        for gate in waiting[:count]:
            gate.set_result(None)

    def wait_for_requests(self, count=1, timeout=PATIENCE_S):
        """Returns all requests so far, once there are at least `count`."""
        __tracebackhide__ = True
        wait_for(lambda: len(self.requests) >= count, f"{self.name} gets {count} requests", timeout)
        return list(self.requests)

    @property
    def abandoned(self):
        return [request for request in self.requests if request.abandoned]

    @on_loop
    def forget(self):
        """Clears the record, for the next test that shares this endpoint."""
        self.requests, self.peak = [], self.open

    @on_loop
    async def start(self):
        self._server = await asyncio.get_running_loop().create_server(
            lambda: _Connection(self), "127.0.0.1", self.port, backlog=8192, ssl=self._tls)
        self.port = self._server.sockets[0].getsockname()[1]

    @on_loop
    def stop(self):
        """Drops every connection and refuses new ones. To start() again, give the endpoint a free_port()."""
        self._server.close()
        for transport in list(self._transports):
            transport.abort()

    async def _reply_to(self, request):
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        if self._held:
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]
        try:
            reply = await resolved(step(request)) if callable(step) else step
        except Exception:
            self.errors.append(f"the script of endpoint {self.name} failed:\n{traceback.format_exc()}")
            return Reply(status=500)
        return reply if isinstance(reply, Reply) else Reply(reply)


class _Connection(asyncio.Protocol):
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.received = bytearray()
        self.incoming = None  # Its head has arrived, but not all of its body.
        self.answering = None
        self.task = None
        self.writable = asyncio.Event()
        self.writable.set()

    def connection_made(self, transport):
        self.transport = transport
        self.number = self.endpoint.connections
        self.endpoint.connections += 1
        self.endpoint._transports.add(transport)

    def pause_writing(self):
        self.writable.clear()

    def resume_writing(self):
        self.writable.set()

    def connection_lost(self, error):
        self.endpoint._transports.discard(self.transport)
        if self.answering:
            self.answering.abandoned = True
            self.end_request()
            self.task.cancel()

    def data_received(self, data):
        self.received += data
        if not self.incoming:
            head, found, rest = self.received.partition(b"\r\n\r\n")
            if not found:
                return
            self.incoming, self.received = Request(head, self.number, self.transport.get_extra_info("peercert")), rest
        length = int(self.incoming.headers.get("Content-Length", 0))
        if len(self.received) >= length:
            request, self.incoming = self.incoming, None
            request.body, self.received = bytes(self.received[:length]), self.received[length:]
            self.begin_request(request)

    def begin_request(self, request):
        self.answering = request
        self.endpoint.open += 1
        self.endpoint.peak = max(self.endpoint.peak, self.endpoint.open)
        self.endpoint.requests.append(request)
        self.task = asyncio.ensure_future(self.answer(request))

    def end_request(self):
        self.answering.ended = time.monotonic()
        self.answering = None
        self.endpoint.open -= 1

    async def answer(self, request):
        reply = await self.endpoint._reply_to(request)
        if reply.hang:
            return
        if reply.delay:
            await asyncio.sleep(reply.delay)
        last = reply.encode()
        if reply.chunks is not None:
            self.transport.write(last)
            for chunk in filter(None, reply.chunks):
                self.transport.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                await self.writable.wait()
                await asyncio.sleep(reply.delay)
            last = b"0\r\n\r\n"
        self.end_request()  # Before the write, so that whoever has the answer finds the record complete.
        self.transport.write(last)
        if reply.close or reply.raw is not None:
            self.transport.close()


class Endpoints:
    """A test's endpoints, by name."""

    def __init__(self):
        self._all = []

    def add(self, name, *script, **options):
        self._all.append(Endpoint(name, *script, **options))
        return self._all[-1]

    def __getitem__(self, name):
        return {endpoint.name: endpoint for endpoint in self._all}[name]

    def __iter__(self):
        return iter(self._all)
