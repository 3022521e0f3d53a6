"""The throughput job with answers of 128 KiB."""
from frame import Load, Row, race

ORDER = 5
ROWS = [Row("Throughput, 128 KiB answers", "subtasks_per_s", "/s", against="bullmq")]


def measure(rig):
    def load(**settings):
        return Load(rig.size(100), warmup=rig.size(20), **settings)

    return race(rig, rig.large_site, load(), bullmq=load(tuning=dict(processes=2, concurrency=100, lane_size=100)),
                floor=load(tuning=dict(concurrency=20)))
