"""Faults that Windows is known for. `make test-windows` runs these there too."""

import builtins
import io
import os
import sqlite3
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import napari_concord as library
from napari_concord.cli import main
from napari_concord.model.places import _is_on_network, long_path
from napari_concord.store import Study

HEADER = "rater,image,x,y,class,mpp\n"


def points_file(path, raters=("李", "AUX", "Dr. B."), images=("a.png",)):
    rows = [f"{rater},{image},10,10,tumor,0.5\n" for rater in raters for image in images]
    long_path(path).write_text(HEADER + "".join(rows), encoding="utf-8")
    return path


def test_redirected_output_holds_any_name(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["score", str(points_file(tmp_path / "points.csv"))])
    sys.stdout.flush()
    assert "李" in written.getvalue().decode("utf-8")


def test_awkward_names_become_distinct_files_and_come_back(tmp_path):
    table = pd.read_csv(points_file(tmp_path / "points.csv", images=("a.png", "A.png", "nul")))
    library.write_points(table, tmp_path / "out", format="qupath-geojson")
    assert len({str(path).upper() for path in tmp_path.rglob("*.geojson")}) == 9
    back = library.read_points(tmp_path / "out", mpp=0.5)
    assert sorted(zip(back["rater"], back["image"], strict=True)) == sorted(
        zip(table["rater"], table["image"], strict=True)
    )


def test_a_study_in_a_synchronised_folder_works_with_a_warning(tmp_path, concord):
    (tmp_path / "OneDrive").mkdir()
    concord("init", study := tmp_path / "OneDrive" / "a.concord", "--preset", "three")
    assert concord("rater", "add", study, "r1").err.count("OneDrive synchronises") == 1


def test_each_commit_reaches_the_disk_itself(tmp_path):
    library.Study.create(tmp_path / "a.concord").close()
    with Study(tmp_path / "a.concord") as study, study.connection() as db:
        assert db.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


@pytest.fixture
def path_limit(monkeypatch):
    """Windows' limit of 259 characters, which Wine lacks and an administrator may have lifted."""

    def limit(module, name, paths=1, refusal=None):
        call = getattr(module, name)

        def limited(*arguments, **options):
            for path in arguments[:paths]:
                text = os.fsdecode(path) if isinstance(path, str | os.PathLike) else ""
                if "?" not in text and "%3F" not in text and len(os.path.abspath(text)) > 259:  # noqa: PTH100
                    if refusal is False:
                        return False
                    raise FileNotFoundError(2, "The path is too long", text)
            return call(*arguments, **options)

        monkeypatch.setattr(module, name, limited)

    for name in ("open", "stat", "lstat", "mkdir", "rmdir", "unlink", "scandir", "listdir"):
        limit(os, name)
    for name in ("exists", "lexists", "isfile", "isdir"):
        limit(os.path, name, refusal=False)
    for name in ("replace", "rename"):
        limit(os, name, paths=2)
    for module, name in ((io, "open"), (builtins, "open"), (sqlite3, "connect")):
        limit(module, name)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has the limit")
@pytest.mark.parametrize("length", [225, 300])  # the first is short enough, but its drafts are not
def test_a_study_can_lie_deep(tmp_path, path_limit, concord, length):
    room = length - len(str(tmp_path)) - 2
    folder = tmp_path / ("a" * (room // 2)) / ("b" * (room - room // 2))
    long_path(folder).mkdir(parents=True)
    Image.new("RGB", (64, 64), "pink").save(long_path(folder / "a.png"))
    study = folder / "study.concord"
    concord("init", study, "--preset", "three")
    concord("add", study, folder / "a.png", "--mpp", 0.5)
    concord("import", study, points_file(folder / "points.csv"))
    concord("backup", study, "-o", folder / "backup.concord")
    concord("restore", folder / "backup.concord", study)
    concord("export", study, "-o", folder / "out", "--format", "qupath-geojson")
    concord("report", study, "-o", folder / "report.html")
    assert len(concord("score", folder / "out", "--mpp", 0.5, "--json").json["raters"]) == 2
    with library.Study(study) as opened:
        assert opened.read_patch("a.png").shape == (64, 64, 3)
        opened.add_raters("new")
        opened.campaign.plan("new", readers="all", prefill=False)
        opened.campaign.packets(folder / "packets")
    library.Study.open_packet(folder / "packets" / "new-1.concord-packet").close()
    with Study(study) as opened:
        assert [image.path for image in opened.images()] == ["a.png"]


@pytest.mark.skipif("CONCORD_TEST_SHARE" not in os.environ, reason="it needs a Windows share")
def test_a_study_on_a_share_or_a_mapped_drive_works_with_a_warning(concord):
    """The variable holds folders to write in, such as \\\\host\\share;N:\\."""
    for number, folder in enumerate(os.environ["CONCORD_TEST_SHARE"].split(";")):
        concord("init", study := Path(folder, f"{number}.concord"), "--preset", "three")
        concord("import", study, points_file(Path(folder, "points.csv")))
        told = concord("rater", "add", study, "new").err
        assert _is_on_network(study)
        # Wine resolves a UNC path to the local folder behind it, on its drive Z.
        assert ("network drive" in told) == (study.resolve().drive != "Z:")
        assert len(concord("score", study, "--json").json["raters"]) == 2


@pytest.mark.skipif("CONCORD_TEST_LOCKED" not in os.environ, reason="it needs a folder set up")
def test_a_folder_without_rights_is_seen_to_be_so(concord):
    """The variable names a study in a folder where this user may not add files."""
    study = os.environ["CONCORD_TEST_LOCKED"]
    assert os.access(Path(study).parent, os.W_OK)  # which is the trap
    assert concord("score", study, "--json").json["raters"]
    assert "It is read-only" in concord("rater", "add", study, "new", ok=False).err
