"""A few of the runs of which benchmarks/stateful.py makes a thousand."""

import json
import subprocess
import sys
from pathlib import Path


def test_nothing_that_touches_a_study_loses_an_edit_or_corrupts_it(location):
    url = [location] * location.startswith("postgresql:")
    seeds = ["1", "1"] if url else ["15", "4"]  # the first, and how many
    command = [sys.executable, "-m", "tests.stateful.runs", *seeds, *url]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    wanted = {"outage"} if url else {"stray_open", "copy", "crash_and_put_back"}
    assert json.loads(run.stdout)["steps"].keys() >= wanted | {"command", "kill_window", "restore"}
