"""Owns all that a test starts, and takes it down in the right order."""
import itertools
from pathlib import Path

from .endpoints import Endpoints
from .fleet import Fleet
from .process import Process
from .proxy import Proxy
from .redis_server import RedisServer


class Lab:
    """A context manager. Leaving it fails if one of Muster's programs crashed, leaked or would not stop."""

    open = []

    def __init__(self, directory):
        self.directory = Path(directory)
        self.endpoints = Endpoints()
        self._servers, self._fleets, self._proxies, self._others = [], [], [], []
        self._numbers = itertools.count()

    def redis(self, *options, **settings):
        self._servers.append(RedisServer(self._path("redis"), *options, **settings))
        return self._servers[-1]

    def fleet(self, server=None, **settings):
        """A fleet with no daemon started yet, on a Redis of its own unless given one."""
        self._fleets.append(Fleet(self._path("fleet"), server or self.redis(), **settings))
        return self._fleets[-1]

    def proxy(self, server):
        self._proxies.append(Proxy(server.port))
        return self._proxies[-1]

    def spawn(self, *command, env=None, cwd=None):
        """Any other program, such as nginx. It is killed at the end."""
        self._others.append(Process(command, self._path(Path(command[0]).stem, ".log"), env, cwd))
        return self._others[-1]

    def processes(self):
        ours = [process for fleet in self._fleets for process in fleet.processes]
        return ours + self._others + [server.process for server in self._servers if server.process]

    def _path(self, name, suffix=""):
        return self.directory / f"{name}-{next(self._numbers)}{suffix}"

    def __enter__(self):
        Lab.open.append(self)
        return self

    def __exit__(self, *_):
        Lab.open.remove(self)
        for endpoint in self.endpoints:  # First, so that no worker spends its grace period on a held call.
            endpoint.stop()
        problems = [error for endpoint in self.endpoints for error in endpoint.errors[:1]]
        problems += [problem for fleet in self._fleets for problem in fleet.close()]
        for proxy in self._proxies:
            proxy.close()
        for each in self._others + self._servers:
            each.kill()
        if problems:
            raise AssertionError("\n\n".join(problems))
