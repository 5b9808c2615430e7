import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.long
def test_200_kills_at_random_moments_lose_nothing_that_was_shown(tmp_path):
    command = [sys.executable, "-m", "tests.kills", tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    assert outcomes["edits shown"] >= 100
    assert outcomes["importing"]["untouched"] > 0
    assert outcomes["merging"]["untouched"] > 0
