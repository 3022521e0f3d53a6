"""Mixes faults under load, then checks every promise from outside."""
import argparse
import secrets
import shutil
import tempfile

from chaos import run_chaos
from harness import Lab, process

parser = argparse.ArgumentParser("tests/chaos.sh", description=__doc__)
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
parser.add_argument("--subtasks", type=int, default=1_000_000)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--interval", type=float, default=1.2, metavar="SECONDS", help="between faults")
options = parser.parse_args()

process.isolate_environment()
directory = tempfile.mkdtemp(prefix="muster-chaos-")
print(f"Seed {options.seed}. If the run fails, its logs and Redis's data stay in {directory}")
with Lab(directory) as lab:
    server = lab.redis(aof=True)
    run_chaos(lab, lab.fleet(server), [server], options.seed, options.subtasks, options.faults, options.interval)
shutil.rmtree(directory)
