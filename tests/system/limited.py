"""A fleet whose endpoints come and go, and endpoints of limited capacity, for the tests and benchmark of limits."""
import asyncio
import bisect
import itertools
import json

from harness import Reply


class Stage:
    """Each test adds an endpoint of its own, so that tests share the daemons and nothing else."""

    def __init__(self, lab, workers=4):
        self._lab, self._settings, self._types = lab, {}, {}
        self.fleet = lab.fleet().start([lab.endpoints.add("first")], workers)

    def add(self, *script, held=False, types=None, **settings):
        endpoint = self._lab.endpoints.add(f"site{len(self._settings):02}", *script, held=held)
        self._types.update(types or {})
        self.change(endpoint, **settings)
        return endpoint

    def change(self, endpoint, **settings):
        self._settings[endpoint.name] = endpoint.config(**settings)
        self.fleet.reload({"defaults": {"backoff": {"first": "10ms", "max": "50ms"}},
                           "endpoints": list(self._settings.values()), "types": {"default": {}, **self._types}})
        # Until it has the new config, a worker asks for permits under the old limits.
        version = self.fleet.events("config.applied")[-1]["version"]
        for worker in self.fleet.workers:
            if worker.running:
                worker.wait_for_log(rf"using config version {version}\b")

    def submit(self, endpoint, items, **fields):
        return self.fleet.submit(endpoints=[endpoint.name], items=list(range(items)), **fields)

    def gate_key(self, endpoint):
        return self.fleet.key(f"v1:gate:{endpoint.name}")

    def gate(self, endpoint):
        return json.loads(self.fleet.redis.get(self.gate_key(endpoint)) or "{}")

    def shown(self, endpoint, *fields):
        """Some of what `muster endpoint list` says."""
        entry, = json.loads(self.fleet.cli("endpoint", "list", endpoint.name, "--json").stdout)
        return tuple(entry[field] for field in fields)

    def breaker_events(self, endpoint):
        return [each["event"] for each in self.fleet.events()
                if each["event"].startswith("breaker.") and each["endpoint"] == endpoint.name]


def slowly(seconds):
    return Reply(delay=seconds)


class Queueing:
    """Works on `capacity` requests at once. The rest wait their turn."""

    def __init__(self, capacity, seconds):
        self._turns, self._seconds = asyncio.Semaphore(capacity), seconds

    async def __call__(self, _):
        async with self._turns:
            await asyncio.sleep(self._seconds)
        return Reply()


class Refusing:
    """Works on `capacity` requests at once, and refuses the rest."""

    def __init__(self, capacity, seconds, status=429):
        self._capacity, self._seconds, self._status = capacity, seconds, status
        self.working = self.peak = self.refused = 0

    async def __call__(self, _):
        if self.working >= self._capacity:
            self.refused += 1
            return Reply(status=self._status)
        self.working += 1
        self.peak = max(self.peak, self.working)
        try:
            await asyncio.sleep(self._seconds)
        finally:
            self.working -= 1
        return Reply()


def most_open(requests):
    changes = sorted([(each.started, 1) for each in requests] + [(each.ended, -1) for each in requests])
    return max(itertools.accumulate(change for _, change in changes))


def most_started_within(requests, seconds):
    starts = [request.started for request in requests]
    return max(bisect.bisect_left(starts, start + seconds) - i for i, start in enumerate(starts))
