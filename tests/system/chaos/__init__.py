"""A seeded run of faults under load, after which every promise is checked from outside."""
from .run import run_chaos

__all__ = ["run_chaos"]
