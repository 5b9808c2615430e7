import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from napari_concord.agreement.scoring import score
from napari_concord.simulate.cells import scatter_cells
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.simulate.raters import Habits, annotate

SIZE = 8000, 4000
TRUE = scatter_cells(20_000, SIZE, 3, np.random.default_rng(0))


def read(**habits):
    rng = np.random.default_rng(1)
    return annotate(TRUE, Habits(**habits), rng, size_px=SIZE, mpp=0.5, classes=3)


def test_each_habit_errs_at_its_rate():
    assert len(read(misses=0.2).xy) == pytest.approx(16_000, rel=0.02)
    assert len(read(extras=0.3).xy) == pytest.approx(26_000, rel=0.02)
    assert (read(confusion=0.25).labels != TRUE.labels).mean() == pytest.approx(0.25, abs=0.01)
    assert (read(jitter_um=1.5).xy - TRUE.xy).std() == pytest.approx(3, rel=0.02)


def test_doubt_goes_to_the_favourite_class():
    labels = read(confusion=0.5, favourite=2).labels
    assert set(labels[labels != TRUE.labels]) == {2}


def test_points_stay_on_the_patch():
    xy = read(jitter_um=200, extras=1).xy
    assert (xy >= 0).all()
    assert (xy < SIZE).all()


def test_true_cells_keep_apart():
    assert pdist(scatter_cells(218, (1024, 1024), 3, np.random.default_rng(0)).xy).min() > 20


def test_conformity_is_near_the_planted_skill():
    crowd = simulate_crowd([0.38, 0.5, 0.7, 0.83, 1], patches=10)
    raters = score(crowd.reading_set(with_truth=True), anchor="truth").raters
    assert raters.set_index("rater")["mf1"].to_dict() == pytest.approx(crowd.skill, abs=0.05)


def test_the_seed_decides():
    first, again, other = (simulate_crowd(3, 2, 20, seed=seed).table() for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


def test_an_empty_reading_keeps_its_row():
    crowd = simulate_crowd(2, 3, cells=0)
    assert len(crowd.table()) == len(crowd.reading_set().readings) == 6
    assert crowd.table()[["x", "y", "class"]].isna().all(axis=None)
