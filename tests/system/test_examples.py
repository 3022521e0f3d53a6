"""The quickstart and the recipes, run as a user runs them, against the programs under test."""
import re
import signal
import urllib.request
from pathlib import Path

import pytest

from harness import ROOT, is_listening, program


@pytest.fixture
def launch(lab):
    def run(script, *arguments):
        (lab.directory / "tmp").mkdir()
        env = {"MUSTER_BIN_DIR": Path(program("muster")).parent, "TMPDIR": lab.directory / "tmp"}
        return lab.spawn(ROOT / "deploy" / script, *arguments, env=env, cwd="/")
    return run


def output_at_end(lab, script):
    assert script.wait(120) == 0, script.log
    ports = re.findall(r"://127\.0\.0\.1:(\d+)", script.log)
    assert len(set(ports)) == 3 and not any(is_listening(int(port)) for port in ports)
    assert not list((lab.directory / "tmp").iterdir())
    return script.log


def assert_shows_the_depots_table(output):
    rows = re.findall(r"^\W*2026-01-05 (\d\d:\d\d)\W.*?(\w+)\W*$", output, re.MULTILINE)
    assert rows == [("14:27", "east"), ("13:05", "south"), ("11:20", "north"), ("10:03", "east"), ("09:41", "北京"),
                    ("08:12", "south"), ("07:58", "north"), ("01:30", "北京")]
    assert 'Rosa "Ro" Marín' in output and "李镕" in output


def test_the_quickstart_ends_on_the_merged_table_and_stays_until_ctrl_c(lab, launch):
    script = launch("quickstart.sh", "--stay")
    dashboard = script.wait_for_log("The dashboard is at")[0].split()[-1]
    script.wait_for_log("Ctrl-C")
    with urllib.request.urlopen(dashboard + "v1/tasks/q1/progress") as reply:
        assert reply.read().strip() == b"end"
    script.signal(signal.SIGINT)

    output = output_at_end(lab, script)
    assert "\nend 6\n" in output and "q1-error 0 -1\nharbour\n" in output and "database is locked" in output
    assert_shows_the_depots_table(output)


def test_the_depots_recipe(lab, launch):
    assert_shows_the_depots_table(output_at_end(lab, launch("recipes/depots/run.sh")))


def test_the_orders_recipe(lab, launch):
    output = output_at_end(lab, launch("recipes/orders/run.sh"))
    assert re.findall(r"A-(\d+).*2026-01-05", output) == [str(number) for number in range(1042, 1049)]


def test_the_prompts_recipe(lab, launch):
    output = output_at_end(lab, launch("recipes/prompts/run.sh"))
    moods = re.findall(r"positive|negative|neutral", output)
    assert moods == ["positive", "negative", "neutral", "negative", "positive", "positive"]
