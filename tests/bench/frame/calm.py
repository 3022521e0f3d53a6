"""On a virtual machine the host can take the CPUs away for milliseconds at a time, and a run then measures the host.

Runs are chosen by that alone, never by their figures, and each holds all the contenders.
"""
import sys
from pathlib import Path

MOST_STOLEN = 0.03


def _ticks():
    """The CPU time that the host has stolen, and all of it."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[7], sum(ticks)


def runs(name, measure, count, repeats):
    """Returns the figures of the `count` calmest runs, after up to `repeats` more than that."""
    made = []
    while len(made) < count + repeats and sum(share <= MOST_STOLEN for share, _ in made) < count:
        stolen_before, all_before = _ticks()
        figures = measure()
        stolen_after, all_after = _ticks()
        made.append(((stolen_after - stolen_before) / max(1, all_after - all_before), figures))
        print(f"{name}: run {len(made)}, with {made[-1][0]:.1%} of the CPU stolen", file=sys.stderr)
    kept = sorted(made, key=lambda run: run[0])[:count]
    if kept[-1][0] > MOST_STOLEN:
        print(f"{name} was disturbed: the host stole up to {kept[-1][0]:.0%} of the CPU in the runs that count\n")
    return [figures for _, figures in kept]
