"""A worker that has done one task, and has no more to do."""
import time

from frame import Row, at_most

ORDER = 6
ROWS = [Row("Idle worker, memory", "mib", "MiB", must=at_most(20)),
        Row("Idle worker, CPU", "cpu_percent", "%", must=at_most(0.5))]


def measure(rig):
    seconds = rig.size(4)
    with rig.lab() as lab:
        fleet = lab.fleet().start(rig.instant_site.endpoints())
        fleet.run(require="all")
        before = fleet.worker.cpu_seconds()
        time.sleep(seconds)
        return {"muster": {"mib": fleet.worker.memory_bytes() / 2**20,
                           "cpu_percent": (fleet.worker.cpu_seconds() - before) / seconds * 100}}
