"""The throughput job over TLS."""
from frame import Load, Row, race

ORDER = 4
ROWS = [Row("Throughput over HTTPS", "subtasks_per_s", "/s", against="bullmq")]


def measure(rig):
    return race(rig, rig.secure_site, Load(rig.size(2000)),
                bullmq=Load(rig.size(1000), tuning=dict(concurrency=200, lane_size=200)),
                floor=Load(rig.size(2000), tuning=dict(concurrency=20)))
