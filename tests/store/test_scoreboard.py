import numpy as np
import pytest

from napari_concord.agreement import scoring
from napari_concord.model.entities import Kind
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.store import create_study, schema
from napari_concord.store.classes import update_class
from napari_concord.store.editor import Editor
from napari_concord.store.importing import import_annotations, read_for
from napari_concord.store.indexing import reading_set_of
from napari_concord.store.patches import update_patches
from napari_concord.store.repairs import set_rater_kind
from napari_concord.store.scoreboard import Scoreboard, View


@pytest.fixture
def crowd(tmp_path):
    table = simulate_crowd(raters=4, patches=3, cells=12, size_px=200, mpp=0.5).table()
    table = table[(table["rater"] != "rater_004") | (table["image"] == "patch_001.png")]
    with create_study(tmp_path / "s.concord") as study:
        import_annotations(study, read_for(study, table))
        yield study


def fresh(study, anchor):
    readings = reading_set_of(study)
    scores = scoring.score(readings, anchor=anchor, radius_um=study.settings.radius_um)
    return scoring.with_kappa_all(scores, scoring.patch_cells(readings, scores)).to_dict()


@pytest.mark.parametrize(("seed", "anchor"), [(0, "rater_001"), (1, None), (2, "consensus")])
def test_live_scores_equal_a_fresh_computation_after_any_edits(crowd, seed, anchor):
    rng, view = np.random.default_rng(seed), View(anchor)
    board = Scoreboard.load(crowd, view)
    for _ in range(25):
        patch, rater = rng.choice(crowd.patches()), rng.choice(crowd.raters())
        editor = Editor(crowd, crowd.reading(patch.id, rater.id))
        for step in rng.integers(7, size=4):
            ids, xy = editor.points["id"], rng.integers(0, 20, 2) * 10
            if step < 2 or not len(ids):
                editor.add(xy, rng.integers(1, 4))
            elif step == 2:
                editor.remove(rng.choice(ids))
            elif step == 3:
                editor.move(rng.choice(ids), xy)
            elif step == 4:
                editor.reclassify(rng.choice(ids), rng.integers(1, 4))
            else:
                editor.undo() if step == 5 else editor.redo()
            board = board.with_edit(editor.reading, editor.points)
        editor.finish() if rng.random() < 0.85 else editor.mark_unusable("blurred")
        board = board.with_edit(editor.reading, editor.points).with_cells()
        assert board.scores.to_dict() == fresh(crowd, anchor)


def test_an_open_reading_shows_as_provisional_and_in_no_report(crowd):
    before = fresh(crowd, "rater_001")
    editor = Editor(crowd, crowd.reading(crowd.patches()[1].id, crowd.rater("rater_004").id))
    editor.add((5, 5), 1)
    board = Scoreboard.load(crowd, View("rater_001")).with_edit(editor.reading, editor.points)
    assert board.scores.raters["provisional"].tolist() == [False, False, True]
    assert board.scores.raters["patches"].tolist() == [3, 3, 2]
    assert fresh(crowd, "rater_001") == before


def test_reloading_follows_every_setting(crowd):
    board = Scoreboard.load(crowd).with_cells()
    for change in (
        lambda: crowd.configure(radius_um=2),
        lambda: update_class(crowd, 3, scored=False),
        lambda: update_class(crowd, 2, merged_into=1),
        lambda: crowd.configure(anchor_id=crowd.rater("rater_003").id),
        lambda: set_rater_kind(crowd, crowd.rater("rater_003").id, Kind.REFERENCE),  # the anchor
        lambda: set_rater_kind(crowd, crowd.rater("rater_004").id, Kind.MODEL),
        lambda: update_patches(crowd, [1], excluded=True),
        lambda: update_patches(crowd, [2], set="control"),
        lambda: Editor(crowd, crowd.readings(patch_id=2)[0]).add((3, 3), 1),
    ):
        pulse, before = crowd.pulse(), board.scores.to_dict()
        change()
        board = Scoreboard.load(crowd, previous=board).with_cells()
        assert crowd.pulse() != pulse
        assert before != board.scores.to_dict() == fresh(crowd, crowd.anchor_name())


def test_a_click_rescores_only_its_patch(crowd):
    board = Scoreboard.load(crowd)
    editor = Editor(crowd, crowd.readings()[1])
    editor.add((5, 5), 1)
    for after in (
        board.with_edit(editor.reading, editor.points),
        Scoreboard.load(crowd, None, board),
    ):
        reused = [after.scores.results[row] is board.scores.results[row] for row in range(3)]
        assert reused == [False, True, True]


def test_a_damaged_reading_is_left_out_and_named_for_as_long_as_it_is_damaged(crowd):
    [reading] = crowd.readings(rater_id=crowd.rater("rater_004").id)
    own = schema.snapshot.c.edit == reading.head
    with crowd.transaction() as db:
        packed = bytearray(db.execute(schema.snapshot.select().where(own)).one().points)
        packed[30] ^= 1
        db.execute(schema.snapshot.update().where(own).values(points=bytes(packed)))
    first = Scoreboard.load(crowd, View("rater_001"))
    for board in (first, Scoreboard.load(crowd, View("rater_001"), first)):
        assert board.scores.rater_names == ["rater_002", "rater_003"]
        assert "'rater_004' on 'patch_001.png'" in board.notices[0]
