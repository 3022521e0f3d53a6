"""Child processes that keep a log and never outlive the tests."""
import contextlib
import os
import re
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .wait import PATIENCE_S, wait_for

ROOT = Path(__file__).resolve().parents[3]
_SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|: runtime error: ")

# The parent-death signal comes when the spawning *thread* ends, so one lasting thread does all the spawning.
_spawner = ThreadPoolExecutor(1)
# Tests that run in the background inherit an ignored SIGINT, which a shell script could then not trap.
_LAUNCHER = ["env", "--default-signal", "setpriv", "--pdeathsig", "KILL"]


def program(name):
    """The path of one of Muster's programs."""
    return str(Path(os.environ.get("MUSTER_BIN_DIR", ROOT / "build" / "bin")).resolve() / name)


def isolate_environment():
    """Keeps the developer's proxy, Redis and secrets away from all that is started from now on."""
    for name in list(os.environ):
        is_setting = name.startswith("MUSTER_") and not name.startswith(("MUSTER_TEST_", "MUSTER_BIN_DIR"))
        if is_setting or name.lower().endswith("_proxy") or name in ("NOTIFY_SOCKET", "JOURNAL_STREAM"):
            del os.environ[name]
    os.environ["MUSTER_REDIS"] = "unix:///nonexistent/the-test-named-no-redis"
    os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
    os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def has_sanitizer_report(text):
    return bool(_SANITIZER_REPORT.search(text))


def environment_with(changes):
    """The current environment with changes; a value of None removes a variable."""
    return {name: str(value) for name, value in {**os.environ, **(changes or {})}.items() if value is not None}


def memory_bytes(pid, field="VmRSS"):
    """Resident memory now or, with "VmHWM", at its peak."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def cpu_seconds(pid):
    return time.clock_gettime((~pid << 3) | 2)  # The clock of clock_getcpuclockid(), which Python does not wrap.


class Process:
    """A command running in a process group of its own, with stdout and stderr in a file."""

    def __init__(self, command, log_path, env=None, cwd=None):
        self.name = log_path.stem
        self.log_path = log_path
        self.expected_exit = 0
        with open(log_path, "ab") as log:
            self._child = _spawner.submit(
                subprocess.Popen, [*_LAUNCHER, *map(str, command)], stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, env=environment_with(env), cwd=cwd, start_new_session=True).result()
        self.pid = self._child.pid

    @property
    def running(self):
        return self._child.poll() is None

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def tail(self, lines=80):
        return "\n".join(line[:500] for line in self.log.splitlines()[-lines:])

    def lines(self, pattern):
        """The lines of the log in which a regular expression is found."""
        return [line for line in self.log.splitlines() if re.search(pattern, line)]

    def wait_for_log(self, pattern, count=1, timeout=PATIENCE_S):
        """Returns the matching lines once there are `count`. Fails at once if the process ends without them."""
        wait_for(lambda: not self.running or len(self.lines(pattern)) >= count, f"{self.name} logs {pattern}", timeout)
        found = self.lines(pattern)
        assert len(found) >= count, f"{self.name} ended without logging {pattern}:\n{self.tail()}"
        return found

    def wait_until_ready(self):
        self.wait_for_log(r"\bready\b")
        return self

    def signal(self, number):
        self._child.send_signal(number)

    def pause(self):
        self.signal(signal.SIGSTOP)

    def resume(self):
        self.signal(signal.SIGCONT)

    def terminate(self):
        self.resume()  # First: a later SIGCONT can cancel the stop that the leak check waits for at exit, for ever.
        self.signal(signal.SIGTERM)

    def wait(self, timeout=PATIENCE_S):
        """Returns the exit status, which is then the caller's to judge."""
        self.expected_exit = self._child.wait(timeout)
        return self.expected_exit

    def stop(self):
        """SIGTERM; fails unless the process then exits with 0."""
        self.terminate()
        status = self.wait()
        assert status == 0, f"{self.name} exited with {status}:\n{self.tail()}"

    def kill(self):
        """SIGKILL, to its children too."""
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()

    def verdict(self):
        """Waits for the end of a process that was told to stop. Returns what was wrong with it, or None."""
        try:
            status = self._child.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            self.kill()
            return f"{self.name} did not stop on SIGTERM:\n{self.tail()}"
        if has_sanitizer_report(self.log):
            return f"{self.name} has a sanitizer report:\n{self.tail(150)}"
        if status != self.expected_exit:
            return f"{self.name} exited with {status}:\n{self.tail()}"
        return None

    def memory_bytes(self, field="VmRSS"):
        return memory_bytes(self.pid, field)

    def cpu_seconds(self):
        return cpu_seconds(self.pid)

    def open_files(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))
