"""Twenty minutes of steady work, failures and cancels among it. Memory and descriptors must not grow."""
import statistics
import time

from frame import Load, Row, at_most, drive_muster
from harness import free_port

ON_REQUEST = True
ROWS = [Row(f"After 20 minutes: {label}", figure, unit, side="last quarter", against="second quarter",
            must=at_most(1.1))
        for label, figure, unit in [
            ("worker's memory", "worker_mib", "MiB"), ("worker's descriptors", "worker_files", "open"),
            ("dispatcher's memory", "dispatcher_mib", "MiB"), ("dispatcher's descriptors", "dispatcher_files", "open"),
            ("Redis's memory", "redis_mib", "MiB")]]


def sample(fleet):
    return {"worker_mib": fleet.worker.memory_bytes() / 2**20, "worker_files": fleet.worker.open_files(),
            "dispatcher_mib": fleet.dispatcher.memory_bytes() / 2**20,
            "dispatcher_files": fleet.dispatcher.open_files(),
            "redis_mib": fleet.redis.info("memory")["used_memory"] / 2**20}


def one_second_of_work(fleet, site, tasks):
    began = time.monotonic()
    fleet.submit(type="refused", ttl=5)
    fleet.cancel(fleet.submit(type="refused", items=list(range(50)), ttl=5))
    fleet.submit(type="unknown", ttl=5)
    drive_muster(fleet, site, Load(tasks, warmup=0, fields={"ttl": 10}))
    time.sleep(max(0, began + 1 - time.monotonic()))


def medians(samples):
    return {name: statistics.median(each[name] for each in samples) for name in samples[0]}


def measure(rig):
    site, samples = rig.instant_site, []
    with rig.lab() as lab:
        fleet = lab.fleet().start({
            "endpoints": [*site.endpoints(tags=["good"]), {"name": "dead", "url": f"http://127.0.0.1:{free_port()}"}],
            "types": {"default": {"endpoints": ["@good"]}, "refused": {"endpoints": ["dead"]}}})
        end = time.monotonic() + rig.size(20 * 60)
        while time.monotonic() < end:
            one_second_of_work(fleet, site, rig.size(250))
            samples.append(sample(fleet))
            if len(samples) % 60 == 0:
                print(", ".join(f"{name} {value:.1f}" for name, value in samples[-1].items()), flush=True)
    quarter = len(samples) // 4
    return {"second quarter": medians(samples[quarter:2 * quarter]), "last quarter": medians(samples[-quarter:])}
