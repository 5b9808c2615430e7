"""A release stays as it was signed, and `check` tells honest work from rewriting."""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from napari_concord import ConcordError, Study, reporting
from napari_concord.api.study import around
from napari_concord.dataset import cells
from napari_concord.model.points import new_points
from napari_concord.model.progress import no_progress
from napari_concord.store import releases
from napari_concord.store.changes import pack_points
from tests.campaign.lab import add_model, make_study, mark, on_postgres

V1 = Path(__file__).parents[1] / "fixtures" / "v1"


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """A study's folder, in which `then-*` was written just before the release was signed."""
    root = tmp_path_factory.mktemp("signed")
    with make_study(root / "s.concord", root, control=2, train=1) as store:
        store.actor, lead = "The Lead", around(store)
        for name, x in (("a", 3), ("b", 4), ("c", 6), ("weak", 29)):
            for patch in store.patches():
                mark(store, store.reading(patch.id, store.ensure_rater(name).id), (x, x))
        releases.note_model(store, add_model(store, store.patches()).id, "f" * 64)
        lead.configure(anchor="a")
        lead.reject("weak", "=At chance level.")
        lead.export(root / "then-points.csv")
        lead.export(root / "then-consensus.csv", labels="consensus")
        lead.score().raters.to_csv(root / "then-raters.csv")
        return root, lead.sign_release("First", "For delivery.")


@pytest.fixture
def path(signed, tmp_path):
    return shutil.copytree(signed[0], tmp_path / "copy") / "s.concord"


def checked(study):
    notices = []
    with reporting(notify=notices.append):
        return study.check(), " ".join(notices)


@on_postgres
def test_a_release_gives_the_same_after_work_merges_renames_and_an_upgrade(
    signed, path, location, concord, monkeypatch
):
    root, release = signed
    with Study(path) as study:
        assert checked(study)[1].endswith("Nothing has changed.")
        study.copy(location)  # so it also survives a move to the other kind of database
    with Study(location) as study:
        store = study._store
        mark(store, store.reading(1, store.rater("b").id), (20, 20))
        study.reverse(study.decisions()["id"].item(), "Second thoughts.")
        study.merge_raters("c", "b")
        study.change_rater("a", name="renamed")
        study.merge_classes("tumor", "other")
        study.configure(radius_um=1)
        problems, notice = checked(study)
        assert problems == []
        for change in ("15 readings changed", "1 decision reversed", "settings", "1 rater removed"):
            assert change in notice
        with study.open_release("first") as frozen:
            assert (
                frozen.score().raters.to_csv() == (root / "then-raters.csv").read_bytes().decode()
            )
            assert (frozen.read_patch("train-0") == study.read_patch("train-0")).all()
            with pytest.raises(ConcordError, match="release First is frozen"):
                frozen.accept("a")
            scores = frozen.score()
        assert "3 readings are rejected." in set(scores.findings["text"])  # after it is closed
        with pytest.raises(ConcordError, match="already a release"):
            study.sign_release("FIRST")

    monkeypatch.setattr(releases, "__version__", "99")
    monkeypatch.setattr(cells, "CellReader", None)  # a later version groups cells in its own way
    at = (location, "--release", "First", "-o")
    concord("export", *at, "points.csv")
    assert (
        "worked out by 99" in concord("export", *at, "consensus.csv", "--labels", "consensus").err
    )
    for name in ("points.csv", "consensus.csv"):
        assert Path(name).read_bytes() == (root / f"then-{name}").read_bytes()
    concord("report", *at, "report.html", "--csv", "tables")
    concord("release", "save", location, "First", "-o", "saved")
    digests = {"saved/manifest.json": release.digest, **release.manifest["parts"]}
    for name in ("saved/manifest.json", "report.html", "tables/raters.csv"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() == digests[name]


def test_the_manifest_and_the_audit_list_say_what_happened(signed, path, concord, tmp_path):
    manifest = signed[1].manifest
    assert (manifest["version"], manifest["signed_by"]) == (1, "The Lead")
    assert manifest["models"] == {"model": "f" * 64}
    assert manifest["readings"] == {"person": 9, "model": 3, "reference": 0, "rejected": 3}
    assert concord("release", "list", path, "--json").json[0]["digest"] == signed[1].digest

    concord("audit", path, "-o", tmp_path / "audit.csv")
    audit = pd.read_csv(tmp_path / "audit.csv")
    assert audit["at_utc"].is_monotonic_increasing
    assert audit["action"].tolist()[-3:] == ["configure", "reject", "sign release"]
    assert audit[["by", "rater", "reason"]].iloc[-2].tolist() == [
        *("The Lead", "weak", "'=At chance level.")
    ]
    edits = audit[audit["kind"] == "edit"].groupby("action")["points_added"].agg(["size", "sum"])
    assert edits.T.to_dict("list") == {"add": [12, 12], "finish": [12, 0], "replace": [3, 6]}


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE event SET actor = 'Else' WHERE action = 'decide'", "(decide) was altered"),
        ("UPDATE edit SET actor = 'Else' WHERE rowid = 1", "'a' on 'control-0' was rewritten"),
        (
            "UPDATE snapshot SET points = :points WHERE rowid = 1",
            "'a' on 'control-0' was rewritten",
        ),
        ("UPDATE decided SET in_force = 0", "what was decided"),
        ("UPDATE patch SET excluded = 1 WHERE id = 1", "1 patch changed, with no entry in the log"),
        ("UPDATE release SET manifest = replace(manifest, 'The Lead', 'Else')", "its manifest"),
        ("DELETE FROM release_part WHERE name = 'report.html'", "report.html differs"),
        ("DELETE FROM release", "no longer in the study"),
    ],
)
def test_check_finds_what_was_rewritten(path, statement, problem):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, {"points": pack_points(new_points([(40, 40)], 1))})
    with Study(path) as study:
        assert problem in " ".join(study.check())


def test_a_release_of_an_older_study_format_opens_and_a_newer_release_is_refused(path, tmp_path):
    (old := tmp_path / "old").mkdir()
    [study_v1] = V1.glob("*.concord")
    shutil.copy(study_v1, old / releases.STUDY)
    with Study(path) as study, Study(shutil.copy(study_v1, tmp_path)) as upgraded:
        about = {"study_name": "old", "software": "0"}
        releases.add_release(study._store, "Old", about, old, no_progress)
        releases.add_release(study._store, "New", {"version": 2}, old, no_progress)
        with study.open_release("Old") as frozen:
            pd.testing.assert_frame_equal(frozen.points(), upgraded.points())
        with pytest.raises(ConcordError, match="newer version"):
            study.open_release("New")
