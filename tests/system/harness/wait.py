"""Waiting on conditions instead of sleeping."""
import inspect
import time

PATIENCE_S = 30  # Only a failing test waits this long, so it can be generous.


def _describe(condition, what):
    return what or inspect.getsource(condition).strip()


def wait_for(condition, what=None, timeout=PATIENCE_S):
    """Returns the first true value of condition(), or fails saying what it waited for."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s in vain for: {_describe(condition, what)}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


def stays(condition, what=None, seconds=0.5):
    """Fails unless condition() is true throughout: the way to show that something does not happen."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(0.02)
    raise AssertionError(f"did not stay true: {_describe(condition, what)}")
