"""Many tasks at once, on instant endpoints with answers of 1 KiB."""
from frame import Load, Row, at_least, at_most, race

ORDER = 1
ROWS = [
    Row("Throughput, 20 endpoints, 1 KiB answers", "subtasks_per_s", "/s", against="bullmq",
        must=at_least(5), aim=at_least(8)),
    Row("CPU a subtask, Redis and the submitter included", "cpu_us", "µs", against="bullmq",
        must=at_most("1/7"), aim=at_most("1/10")),
    Row("Redis bytes a stored answer", "redis_bytes", "B", against="bullmq", must=at_most(1.1), aim=at_most(1)),
]


def measure(rig):
    return race(rig, rig.instant_site, Load(rig.size(4000)),
                bullmq=Load(rig.size(2000), tuning=dict(concurrency=200, lane_size=200)),
                celery=Load(rig.size(250), warmup=25, tuning=dict(processes=2, concurrency=1, pool="solo")),
                floor=Load(rig.size(5000), tuning=dict(concurrency=20)))
