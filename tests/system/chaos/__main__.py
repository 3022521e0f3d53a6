"""Mixes faults under load, then checks every promise from outside."""
import argparse
import secrets
import shutil
import tempfile

from chaos import run_chaos
from harness import Cluster, Lab, process

parser = argparse.ArgumentParser("tests/chaos.sh", description=__doc__)
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
parser.add_argument("--subtasks", type=int, default=1_000_000)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--interval", type=float, default=1.2, metavar="SECONDS", help="between faults")
parser.add_argument("--cluster", action="store_true", help="on three primaries with replicas")
options = parser.parse_args()

process.isolate_environment()
directory = tempfile.mkdtemp(prefix="muster-chaos-")
print(f"Seed {options.seed}. If the run fails, its logs and Redis's data stay in {directory}")
with Lab(directory) as lab:
    server = Cluster(lab) if options.cluster else lab.redis(aof=True)
    fleet, servers = (lab.fleet(server, shards=3), server.nodes) if options.cluster else (lab.fleet(server), [server])
    run_chaos(lab, fleet, servers, options.seed, options.subtasks, options.faults, options.interval)
shutil.rmtree(directory)
