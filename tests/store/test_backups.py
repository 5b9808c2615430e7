"""Backups that are kept without asking, and getting work back from them."""

import os
import shutil
import time
from pathlib import Path

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.store import Study, backups, create_study, history, restoring
from napari_concord.store.backups import back_up, backup_folder, backups_in, keep_backup
from napari_concord.store.checking import check_study
from napari_concord.store.restoring import restore_backup

in_a_file = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def cells(location):
    with Study(location, read_only=True) as study:
        return [reading.cells for reading in study.readings()]


def test_a_restore_keeps_what_it_replaces_and_an_open_window_follows(study, editor, concord):
    editor.add((1, 1), 1)
    back_up(study, "old.concord")
    before = Path("old.concord").read_bytes()
    editor.add((2, 2), 1)
    later, revision = study.ensure_rater("r2"), study.revision()
    said = concord("restore", "old.concord", study.location).out
    [kept] = backups_in(backup_folder(study.path or study.uuid))
    assert str(kept) in said
    assert (cells(kept), cells(study.location), check_study(study)) == ([2], [1], [])
    assert study.revision() != revision
    assert study.ensure_rater("r3").id > later.id
    with pytest.raises(history.ReadingMoved):
        editor.add((3, 3), 1)
    editor.add((3, 3), 1)
    assert sorted(editor.points["x"]) == [1, 3]
    assert Path("old.concord").read_bytes() == before


@in_a_file
def test_a_wrong_restore_changes_nothing(study, editor, location):
    editor.add((1, 1), 1)
    create_study("other.concord").close()
    for backup, target, reason in [
        ("other.concord", location, "another study"),
        (location, location, "the study itself"),
        (location, "a.png", "not a study"),
        ("a.png", location, "not a Concord study"),
    ]:
        with pytest.raises(ConcordError, match=reason):
            restore_backup(backup, target)
    assert cells(location) == [1]


@in_a_file
def test_a_damaged_study_is_moved_aside_once_no_other_window_has_it(
    study, editor, location, monkeypatch
):
    monkeypatch.setattr(restoring, "_LET_GO_WAIT_S", 0.2)
    editor.add((1, 1), 1)
    back_up(study, "old.concord")
    study.close()
    path = Path(location)
    path.write_bytes(damaged := path.read_bytes().replace(b"r1person", b"r3person", 1))
    with Study(location) as window:
        with pytest.raises(ConcordError, match="another window"):
            restore_backup("old.concord", location)
        assert restore_backup("old.concord", window).read_bytes() == damaged
        window.ensure_rater("r2")
        assert check_study(window) == []
    path.write_bytes(b"past opening")
    assert restore_backup("old.concord", location).read_bytes() == b"past opening"
    assert cells(location) == [1]


def test_a_backup_inside_a_transaction_holds_the_state_before_it(study, editor):
    editor.add((1, 1), 1)
    with study.transaction():
        editor.add((2, 2), 1)
        assert cells(keep_backup(study, "before-merging-raters")) == [1]


@in_a_file
def test_a_pause_after_work_makes_a_backup_and_few_are_kept(study, location, monkeypatch):
    study.close()
    monkeypatch.setattr(backups, "_IDLE_S", 0)
    monkeypatch.setattr(backups, "_LOOK_EVERY_S", 0.05)
    (folder := backup_folder(Path(location))).mkdir()
    old = [f"2020-01-0{day}-{hour}0000-automatic.concord" for day in "12345" for hour in (10, 11)]
    for number, name in enumerate(["2019-01-01-100000-before-upgrading.concord", *old]):
        (folder / name).touch()
        os.utime(folder / name, (number, number))
    with Study(location) as window:
        window.ensure_rater("new")
        give_up = time.monotonic() + 30
        while (folder / old[0]).exists() and time.monotonic() < give_up:
            time.sleep(0.05)
    newest, *rest = backups_in(folder)
    assert [path.name[:13] for path in rest] == [
        *("2020-01-05-11", "2020-01-05-10", "2020-01-04-11", "2020-01-03-11", "2019-01-01-10")
    ]
    with Study(newest) as backup:
        assert backup.rater("new")


def test_an_old_study_is_backed_up_as_it_was_and_gains_checksums(tmp_path):
    original = Path(__file__).parents[1] / "fixtures/v1/study.concord"
    path = Path(shutil.copy(original, tmp_path))
    with Study(path, read_only=True) as unchanged:
        readings = unchanged.readings()
        with pytest.raises(ConcordError, match="read-only"):
            unchanged.ensure_rater("new")
    assert path.read_bytes() == original.read_bytes()
    with Study(path) as study:
        assert study.readings() == readings
        edits = [e for each in readings for e in history.edits_of(study, each.uuid).values()]
        assert {edit.payload[0] for edit in edits} == {2}
    [backup] = backups_in(backup_folder(path), "before-upgrading")
    assert b"copy_reading" in path.read_bytes()
    assert b"copy_reading" not in backup.read_bytes()


@pytest.mark.parametrize("location", ["postgresql"], indirect=True)
def test_an_old_study_on_a_server_is_backed_up_and_migrates(study, editor, location):
    editor.add((1, 1), 1)
    with study.transaction() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '1'")
        db.exec_driver_sql(
            r"UPDATE edit SET payload = '\x01'::bytea || substr(payload, 2, length(payload) - 5)"
        )
    with Study(location) as migrated:
        [edit] = history.edits_of(migrated, editor.reading.uuid).values()
    assert edit.payload == editor.done[0].payload
    assert cells(*backups_in(backup_folder(study.uuid), "before-upgrading")) == [1]
