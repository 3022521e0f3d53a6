"""What a workload is given: fresh labs, shared endpoints, and the options of this run."""
import contextlib
import functools
import tempfile

from harness import Certificates, Lab

from . import sites


class Rig:
    def __init__(self, lab, peers, quick):
        self._lab = lab
        self.peers = peers  # Those that were asked for, by name.
        self.quick = quick

    def size(self, full):
        """A count or a duration, which --quick cuts to a twentieth."""
        return max(1, full // 20) if self.quick else full

    @contextlib.contextmanager
    def lab(self):
        """A Lab of the test harness, for one measurement."""
        with tempfile.TemporaryDirectory(dir=self._lab.directory) as directory, Lab(directory) as lab:
            try:
                yield lab
            except Exception:
                for process in lab.processes():
                    print(f"--- {process.name}\n{process.tail(15)}")
                raise

    @functools.cached_property
    def certificates(self):
        return Certificates(self._lab.directory)

    @functools.cached_property
    def instant_site(self):
        return sites.instant(self._lab)

    @functools.cached_property
    def secure_site(self):
        return sites.secure(self._lab, self.certificates)

    @functools.cached_property
    def large_site(self):
        return sites.large(self._lab)

    @functools.cached_property
    def slow_site(self):
        return sites.slow(self._lab)
