"""Points outside the counted area are kept, and enter no score, vote or reference."""

import numpy as np
import pytest
import shapely

from napari_concord import score
from napari_concord.adjudication.session import Adjudication
from napari_concord.api.study import around
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.store.editor import Editor
from napari_concord.store.indexing import reading_set_of
from napari_concord.store.scoreboard import Scoreboard, View
from tests.adjudication.panel import AGREED, MAJORITY, MISSED, PEOPLE, TUMOR, VOTES, read, reference

LEFT = shapely.box(0, 0, 100, 80)  # holds AGREED, and MAJORITY on its border


def tallies(scores):
    return sorted(scores.classes.drop(columns="f1").itertuples(index=False))


def test_scores_equal_those_of_a_table_without_the_points_outside(study):
    actions, view = around(study), View(anchor="r_a")
    before = Scoreboard.load(study, view)
    actions.add_regions("a.png", [LEFT])
    table = actions.points()
    inside = table[(table["image"] != "a.png") | (table["x"] <= 100)]
    assert (len(table), len(inside)) == (34, 27)
    expected = score(inside, anchor="r_a")
    found = score(actions, anchor="r_a")
    assert tallies(found) == tallies(expected)
    assert found.mean_kappa == expected.mean_kappa
    assert len(found.consensus(with_contested=True)) == 7
    board = Scoreboard.load(study, view, before)
    assert tallies(board.scores) == tallies(expected)
    for notices in (found.notices, board.notices):
        assert "7 points lie outside the counted area, and in no score." in notices
    patches = reading_set_of(study).patches
    assert patches["area_mm2"].tolist() == pytest.approx([0.002, 0.016, 0.016])

    editor = Editor(study, study.reading(study.patch("a.png").id, study.rater("r_b").id))
    editor.add(MISSED, TUMOR)
    clicked = board.with_edit(editor.reading, editor.points)
    assert np.array_equal(clicked.scores.totals, board.scores.totals)
    assert clicked.index.readings["outside"].sum() == 8
    editor.undo()
    actions.undo_regions("a.png")
    assert Scoreboard.load(study, view, clicked).scores.classes.equals(before.scores.classes)


def test_an_adjudication_keeps_to_the_area_and_reopens_when_that_grows(study):
    actions = around(study)
    actions.add_regions("a.png", [LEFT])
    work = Adjudication(study, "a.png")
    assert [case.xy for case in work.cases.values()] == [AGREED, MAJORITY]
    with pytest.raises(ConcordError, match="outside the area"):
        work.add(MISSED, TUMOR)
    work.finish(rest_by_consensus=True)
    with reporting(notify=(notices := []).append):
        actions.add_regions("a.png", [shapely.box(0, 100, 300, 190)])
        assert Adjudication(study, "a.png").finished
        actions.remove_regions("a.png")
    assert "no finished reading has a point there" in notices[0]
    assert "is open again" in notices[1]
    again = Adjudication(study, "a.png")
    assert (again.finished, len(again.cases)) == (False, len(VOTES))
    actions.add_regions("a.png", [LEFT], leave_out=True)
    assert AGREED not in [case.xy for case in Adjudication(study, "a.png").cases.values()]
    assert set(reference(study)) == {AGREED, MAJORITY}


def test_a_cell_whose_mean_is_left_out_lies_at_one_of_its_points(study):
    for rater, x in zip(PEOPLE[:2], (46, 54), strict=True):
        read(study, rater, "c.png", {(x, 50): TUMOR})
    around(study).add_regions("c.png", [shapely.box(48, 0, 52, 99)], leave_out=True)
    Adjudication(study, "c.png").finish(rest_by_consensus=True)
    assert set(reference(study, "c.png")) in ({(46, 50)}, {(54, 50)})
