"""Whatever happens while edits are unsent, the study opens and none is lost or misplaced."""

import json
import shutil
from pathlib import Path

import pytest

from napari_concord.model.entities import State
from napari_concord.store import Study, history
from napari_concord.store.checking import check_study
from napari_concord.store.copying import copy_study
from napari_concord.store.editor import Editor
from napari_concord.store.postgres import local_folder
from napari_concord.store.removing import remove_unread
from napari_concord.store.repairs import merge_classes, merge_raters

pytestmark = pytest.mark.parametrize("location", ["postgresql"], indirect=True)
FIXTURES = Path(__file__).parents[1] / "fixtures"


def click_offline(study, patch, rater, *xs, class_id=1):
    """In a window of its own, which loses the server and is then closed. Returns the new files."""
    before = unsent(study)
    with Study(study.location) as own:
        editor = Editor(own, own.reading(own.patch(patch).id, own.ensure_rater(rater).id))
        own.database.link.down = True
        for x in xs:
            editor.add((x, 1), class_id)
    return sorted(set(unsent(study)) - set(before))


def unsent(study):
    return sorted((local_folder(study.uuid) / "unsent").rglob("*.json"))


def reopened(location):
    """The x and class of the points of each rater, patch and repeat; and the notice."""
    with Study(location) as study:
        assert check_study(study) == []
        names = {each.id: each.name for each in study.raters()}
        return {
            (names[r.rater_id], study.patch(r.patch_id).name, r.repeat): sorted(
                history.points_of(study, r)[["x", "class_id"]].tolist()
            )
            for r in study.readings()
        }, study.database.link.notice


def test_edits_go_to_their_own_database_by_any_address(study, location, postgres, concord, caplog):
    copy_study(study, copy := postgres.new_database())
    [entry] = click_offline(study, "a.png", "r1", 5)
    points, notice = reopened(copy)
    assert (points, "another copy" in notice, str(entry.parent) in notice) == ({}, True, True)
    caplog.clear()
    said = concord("check", copy).err + caplog.text
    assert str(entry.parent) in said
    respelt = location.replace("127.0.0.1", "localhost").replace("postgresql:", "postgres:")
    assert reopened(respelt) == ({("r1", "a.png", 0): [(5, 1)]}, "")
    assert unsent(study) == []
    postgres.drop_database(copy)


def test_edits_go_to_a_database_restored_at_the_same_address(study, location, postgres, tmp_path):
    study.ensure_rater("r1")
    copy_study(study, tmp_path / "backup.concord")
    click_offline(study, "a.png", "r1", 5)
    postgres.empty_database(location)
    with Study(tmp_path / "backup.concord") as backup:
        copy_study(backup, location)
    assert reopened(location) == ({("r1", "a.png", 0): [(5, 1)]}, "")


@pytest.mark.parametrize("begun", [False, True])
def test_edits_follow_a_merged_rater_and_class(study, editor, location, begun):
    if begun:
        editor.add((1, 1), 2)
    other = study.ensure_rater("r2")
    Editor(study, study.reading(editor.patch.id, other.id)).add((9, 1), 1)
    click_offline(study, "a.png", "r1", 5, 6, class_id=2)
    merge_raters(study, editor.reading.rater_id, other.id)
    merge_classes(study, 2, 3)
    moved = [(1, 3)] * begun + [(5, 3), (6, 3)]
    assert reopened(location) == ({("r2", "a.png", 0): [(9, 1)], ("r2", "a.png", 1): moved}, "")


def test_edits_on_a_removed_patch_are_kept(study, location):
    entries = click_offline(study, "b.png", "r1", 5, 6)
    remove_unread(study, [study.patch("b.png").id])
    click_offline(study, "a.png", "r1", 7)
    points, notice = reopened(location)
    assert (points, unsent(study)) == ({("r1", "a.png", 0): [(7, 1)]}, entries)
    assert "their patch is no longer in the study" in notice
    assert str(entries[0].parent) in notice


def test_a_damaged_or_newer_entry_is_kept_with_those_that_follow_it(study, location):
    _, second, third = click_offline(study, "a.png", "r1", 1, 2, 3)
    whole = second.read_text()
    faults = {
        whole[:-20]: "damaged",
        "": "damaged",
        "[]": "damaged",
        "\0" * len(whole): "damaged",
        whole.replace('"cells": 2', '"cells": 3'): "damaged",
        json.dumps({"version": 3}): "newer version",
    }
    for text, reason in faults.items():
        second.write_text(text)
        points, notice = reopened(location)
        assert (points, unsent(study)) == ({("r1", "a.png", 0): [(1, 1)]}, [second, third])
        assert reason in notice
    second.write_text(whole)
    assert reopened(location) == ({("r1", "a.png", 0): [(1, 1), (2, 1), (3, 1)]}, "")


def test_a_journal_of_version_1_is_sent(location, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    with Study(shutil.copytree(FIXTURES / "v1", tmp_path / "v1") / "study.concord") as original:
        copy_study(original, location)
    home = local_folder(original.uuid)
    shutil.copytree(FIXTURES / "v1_journal", home / "unsent")
    with Study(location) as study:
        assert (check_study(study), unsent(study)) == ([], [])
        assert str(home / "sent") in study.database.link.notice
        for patch_id, rater, earlier in [(2, "Zoë 李", [(5, 6)]), (3, "anchor", [])]:
            reading, patch = study.reading(patch_id, study.rater(rater).id), study.patch(patch_id)
            points = history.points_of(study, reading)[["x", "y"]].tolist()
            assert sorted((x - patch.x, y - patch.y) for x, y in points) == [*earlier, (11, 12)]
            assert reading.state == State.FINISHED
    assert len(list((home / "sent").iterdir())) == 4
    assert reopened(location)[1] == ""
