import zlib

import numpy as np
import pytest

from napari_concord.model.entities import Kind, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Origin, new_points
from napari_concord.store import Study, history
from napari_concord.store.changes import Change
from napari_concord.store.editor import Editor
from napari_concord.store.repairs import merge_classes


def marks(points):
    return sorted(points[["id", "x", "y", "class_id", "origin"]].tolist())


def test_an_edit_is_stored_and_logged_before_it_is_shown(editor, location):
    seen = []
    with Study(location) as other:
        editor.changed.connect(lambda: seen.append(history.points_of(other, other.readings()[0])))
        editor.actor = "r1"
        editor.add((10.25, 20), 2)
        (edit,) = history.edits_of(other, editor.reading.uuid).values()
    assert seen[0][["x", "y", "class_id"]].tolist() == [(10.25, 20, 2)]
    assert (edit.actor, edit.operation, edit.at_utc.utcoffset().seconds) == ("r1", "add", 0)


def test_any_edits_undo_and_redo_exactly_even_after_reopening(study, editor):
    rng, states = np.random.default_rng(0), [[]]
    for _ in range(60):
        ids, step = editor.points["id"], rng.integers(5)
        if step < 2 or not len(ids):
            editor.add(rng.uniform(0, 99, (rng.integers(1, 4), 2)), rng.integers(1, 4))
        elif step == 2:
            editor.remove(rng.choice(ids, 2))
        elif step == 3:
            editor.move(rng.choice(ids), rng.uniform(0, 99, 2))
        else:
            editor.reclassify(ids[:1], editor.points["class_id"][0] % 3 + 1)
            editor.finish()
        states.append(marks(editor.points))
    for state in states[-2::-1]:
        editor = Editor(study, editor.reading)
        editor.undo()
        assert marks(editor.points) == state == marks(history.points_of(study, editor.reading))
    assert not editor.can_undo
    for state in states[1:]:
        editor.redo()
        assert marks(editor.points) == state
    assert study.readings()[0].cells == len(states[-1])


def test_points_remember_how_they_came_to_be(study, editor):
    model = study.ensure_rater("detector", Kind.MODEL)
    first, _ = editor.accept(new_points([(1, 1), (50, 50)], 1, score=0.75), model.id)
    editor.move(first["id"], (2, 2))
    editor.add((9, 9), 1)
    assert sorted(editor.points[["x", "origin", "model_id"]].tolist()) == [
        (2, Origin.CORRECTED, model.id),
        (9, Origin.PLACED, 0),
        (50, Origin.ACCEPTED, model.id),
    ]
    for _ in range(3):
        editor.undo()
    assert len(editor.points) == 0
    assert study.readings()[0].assisted_by == model.id


def test_a_finished_reading_stays_finished_and_an_unusable_one_says_why(study, editor):
    assert study.readings() == []
    editor.active_s += 3
    editor.mark_unusable("out of focus")
    assert (study.readings()[0].state, study.readings()[0].note) == ("unusable", "out of focus")
    editor.finish()
    editor.add((1, 1), 1)
    assert study.readings() == [editor.reading]
    assert (editor.reading.state, editor.reading.active_s) == (State.FINISHED, 3)


@pytest.mark.parametrize(("xy", "class_id"), [((200, 5), 1), ((5, np.nan), 1), ((5, 5), 9)])
def test_a_point_off_the_patch_or_of_no_class_is_refused(study, editor, xy, class_id):
    with pytest.raises(ConcordError):
        editor.add(xy, class_id)
    assert study.readings() == []


@pytest.mark.parametrize("begun", [False, True])
def test_two_windows_never_overwrite_each_other(study, editor, begun):
    if begun:
        editor.add((1, 1), 1)
    second = Editor(study, study.reading(editor.patch.id, editor.reading.rater_id))
    editor.add((2, 2), 1)
    with pytest.raises(history.ReadingMoved, match="another window"):
        second.add((3, 3), 1)
    assert marks(second.points) == marks(editor.points)
    second.add((3, 3), 1)
    assert len(history.points_of(study, study.readings()[0])) == 2 + begun


def test_points_are_packed_little_endian_under_a_version():
    points = new_points([(1, 2)], 3, Origin.IMPORTED, 4, 0.5)
    points["id"] = 5
    packed = Change(added=points).pack()
    first_version = bytes.fromhex(
        "01" "00000000" "0500000000000000" "000000000000f03f" "0000000000000040"
        "03000000" "03" "04000000" "0000003f"
    )  # fmt: skip

    def sealed(version):
        content = bytes([version]) + first_version[1:]
        return content + zlib.crc32(content).to_bytes(4, "little")

    assert packed == sealed(2)
    assert Change.unpack(first_version).added.tolist() == points.tolist()
    with pytest.raises(ConcordError, match="newer version"):
        Change.unpack(sealed(3))
    with pytest.raises(ConcordError, match="damaged"):
        Change.unpack(packed[:-1])
    for bit in range(8 * len(packed)):
        with pytest.raises(ConcordError, match="damaged"):
            Change.unpack((int.from_bytes(packed) ^ 1 << bit).to_bytes(len(packed)))


def test_undo_and_redo_after_a_merge_of_classes_bring_back_no_class_that_is_gone(study, editor):
    editor.add((1, 1), 2)
    editor.remove(editor.points["id"])
    merge_classes(study, 2, 3)
    editor.undo()
    assert editor.points["class_id"].tolist() == [3]
    editor.undo()
    editor.redo()
    editor.add((2, 2), 2)  # from a window that has not yet heard of the merge
    assert history.points_of(study, editor.reading)["class_id"].tolist() == [3, 3]
