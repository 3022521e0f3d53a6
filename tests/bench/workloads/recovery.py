"""How soon work goes on after a worker is killed or a link goes silent, and how soon a cancel closes a call."""
import time

from frame import Row, at_most
from harness import wait_for

ORDER = 8
ROWS = [Row("From kill -9 of a worker to its subtask's next run", "rerun_s", "s", must=at_most(5)),
        Row("From a cancel to the close of an open call", "cancel_s", "s", must=at_most(1)),
        Row("From a silent link to work going on", "silence_s", "s", must=at_most(10))]


def measure(rig):
    with rig.lab() as lab:
        server, north = lab.redis(), lab.endpoints.add("north", held=True)
        proxy = lab.proxy(server)
        fleet = lab.fleet(server, url=proxy.url).start([north])
        task = fleet.submit()
        north.wait_for_requests()
        fleet.start_worker()

        killed = time.monotonic()
        fleet.workers[0].kill()
        rerun = north.wait_for_requests(2)[1]

        cancelled = time.monotonic()
        fleet.cancel(task)
        wait_for(lambda: rerun.abandoned)

        north.release()
        silenced = time.monotonic()
        proxy.go_silent()
        fleet.run()
        return {"muster": {"rerun_s": rerun.started - killed, "cancel_s": rerun.ended - cancelled,
                           "silence_s": time.monotonic() - silenced}}
