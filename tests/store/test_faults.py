import os
import resource
import subprocess
import sys

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.store import Study, history
from napari_concord.store.checking import check_study
from napari_concord.store.sqlite_client import holder

pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def test_a_full_disk_refuses_the_edit_and_keeps_the_earlier_ones(study, editor):
    editor.add((1, 1), 1)
    shown = []
    editor.changed.connect(shown.append)
    pid, limits = holder.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(ConcordError, match="full"):
            editor.add((2, 2), 1)
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert shown == []
    editor.add((3, 3), 1)
    assert sorted(history.points_of(study, study.readings()[0])["x"]) == [1, 3]
    assert check_study(study) == []


def test_a_study_in_a_read_only_folder_can_be_read_and_says_why_not_edited(study, editor, tmp_path):
    editor.add((1, 1), 1)
    study.close()
    tmp_path.chmod(0o555)
    # Permissions do not bind root, unless it gives up overriding them.
    bound = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    script = """
import sys
from napari_concord.store import Study
study = Study(sys.argv[1])
print(study.readings()[0].cells)
study.ensure_rater("r2")
"""
    try:
        command = [*bound, sys.executable, "-c", script, study.location]
        outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    finally:
        tmp_path.chmod(0o755)
    assert outcome.stdout == "1\n"
    assert "It is read-only" in outcome.stderr


def test_a_truncated_study_is_refused(study, editor, location):
    editor.add((1, 1), 1)
    study.close()
    os.truncate(location, 20_000)
    with pytest.raises(ConcordError, match="damaged"):
        Study(location)
