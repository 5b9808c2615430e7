from itertools import product

import pytest

from napari_concord.agreement.confused_cells import UNMARKED, confused_cells
from napari_concord.agreement.mistakes import split_mistakes
from napari_concord.api.study import Study
from napari_concord.api.study_base import store_of
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.store.scoreboard import Scoreboard, View


@pytest.mark.parametrize("anchor", ["rater_001", "consensus"])
def test_the_cells_of_each_count_add_up_to_it(anchor, tmp_path):
    with Study.create(tmp_path / "study.concord", preset="three") as study:
        study.import_points(simulate_crowd(5, 2).table(), mpp=0.25)
        board = Scoreboard.load(store_of(study), View(anchor))
    readings, scores = board.reading_set(), board.scores
    tables, labels = split_mistakes(readings, scores).tables, [0, 1, 2, UNMARKED]
    shared = 0
    for raters, true, given in product(([1], range(len(tables))), labels, labels):
        cells = confused_cells(readings, scores, true, given, raters)
        assert cells["raters"].sum() == tables[list(raters), true, given].sum()
        assert cells["raters"].is_monotonic_decreasing
        assert (cells["raters"] <= cells["of"]).all()
        shared += (true != given) * (cells["raters"] > 1).sum()
    assert shared > 0
