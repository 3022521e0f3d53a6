"""What `cmake --install` and the .deb put in place. tests/package.sh builds both, then runs this."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import Lab, process

process.isolate_environment()
WORK = Path(os.environ["MUSTER_TEST_INSTALLS"])
DEB = next(WORK.glob("muster_*.deb"))


def run(*command):
    done = subprocess.run(list(map(str, command)), text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout
    return done.stdout


def dpkg(root, *arguments):
    """In a root of its own, whose database knows no other package: this machine's libraries stand in for those."""
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    run("dpkg", f"--root={root}", f"--log={root}/log", "--force-not-root", "--force-script-chrootless",
        "--force-depends", *arguments)


@pytest.fixture(scope="module", params=["cmake", "deb"])
def prefix(request, tmp_path_factory):
    if request.param == "cmake":
        return WORK / "prefix"
    root = tmp_path_factory.mktemp("root")
    dpkg(root, "--install", DEB)
    return root / "usr"


def test_the_main_job_runs(prefix, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_BIN_DIR", str(prefix / "bin"))
    monkeypatch.chdir(tmp_path)
    with Lab(tmp_path) as lab:
        endpoints = [lab.endpoints.add("north", [{"n": 3}, {"n": 1}]), lab.endpoints.add("south", [{"n": 2}])]
        fleet = lab.fleet().start(endpoints)
        fleet.cli("submit", "-", "--wait", stdin={"id": "job", "merge": {"sort": ["n"], "source": "from"}})
        rows = json.loads(fleet.cli("result", "job").stdout)
    assert [(row["n"], row["from"]) for row in rows] == [(1, "north"), (2, "south"), (3, "north")]


def test_the_manual_the_schema_and_the_completions_are_there(prefix):
    assert json.loads((prefix / "share/muster/config.schema.json").read_text())["properties"]["endpoints"]
    for path in ["man/man1/muster.1", "man/man1/muster-config-apply.1", "man/man1/muster-worker.1",
                 "doc/muster/operations.md", "bash-completion/completions/muster", "zsh/vendor-completions/_muster",
                 "muster/acl/daemon.acl"]:
        assert (prefix / "share" / path).stat().st_size > 0


def test_the_units_name_the_installed_programs():
    units = sorted((WORK / "prefix/lib/systemd/system").iterdir())
    assert len(units) == 2 and all(f"ExecStart={WORK}/prefix/bin/muster-" in unit.read_text() for unit in units)
    assert run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units) == ""


def test_the_package_depends_on_each_library_that_its_programs_load():
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", DEB, "Depends")))
    programs = (WORK / "prefix/bin").iterdir()
    libraries = set(re.findall(r"NEEDED +(\S+)", run("objdump", "--private-headers", *programs)))
    assert len(libraries) > 5
    for library in libraries:
        owners = set(re.findall(r"^([^: ]+):", run("dpkg", "--search", f"*/{library}"), re.M))
        assert owners & depends, f"{library} is in {owners}"
    assert run("dpkg", "--search", "*/bin/kill").partition(":")[0] in depends, "the units reload with /bin/kill"


def test_an_upgrade_keeps_the_config_and_a_purge_keeps_the_secrets(tmp_path):
    root, newer = tmp_path / "root", tmp_path / "newer"
    dpkg(root, "--install", DEB)
    assert "ExecStart=/usr/bin/muster-worker" in (root / "usr/lib/systemd/system/muster-worker@.service").read_text()
    assert (root / "etc/muster/secrets").stat().st_mode & 0o777 == 0o700
    (root / "etc/muster/muster.json").write_text("mine")
    (root / "etc/muster/secrets/KEY").write_text("sesame")

    run("dpkg-deb", "--raw-extract", DEB, newer)
    control = newer / "DEBIAN/control"
    control.write_text(re.sub(r"^Version: .*", "Version: 999", control.read_text(), flags=re.M))
    run("dpkg-deb", "--build", "-Znone", "--root-owner-group", newer)
    dpkg(root, "--install", f"{newer}.deb")
    assert (root / "etc/muster/muster.json").read_text() == "mine"

    dpkg(root, "--purge", "muster")
    assert [path.name for path in (root / "etc/muster").rglob("*")] == ["secrets", "KEY"]
    assert not (root / "usr/bin/muster").exists()
