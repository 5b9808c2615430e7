from itertools import permutations

import numpy as np
import pytest

from benchmarks.non_inferiority import handicap_at_margin, pass_rate
from napari_concord.agreement.non_inferiority import Answer, compare_with_panel, difference
from napari_concord.agreement.scoring import score
from napari_concord.model.errors import ConcordError
from napari_concord.model.reading_set import ReadingSet
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.simulate.panel import panel_counts

CANDIDATE, PANEL = "rater_001", ["rater_002", "rater_003", "rater_004"]


def compared(readings, **options):
    own = (readings.readings["rater"] == readings.rater_position(CANDIDATE)).to_numpy()
    return compare_with_panel(readings, np.flatnonzero(own), np.flatnonzero(~own), 10, **options)


def test_the_difference_is_the_mean_over_pairs_on_the_patches_that_all_three_finished():
    table = simulate_crowd([0.7, 0.9, 0.8, 0.85], 6, 40).table()
    table = table[~((table["rater"] == "rater_003") & (table["image"].astype(str) < "patch_003"))]
    gaps = []
    for member, judge in permutations(PANEL, 2):
        three = table[table["rater"].isin([CANDIDATE, member, judge])]
        three = three[three.groupby("image", observed=True)["rater"].transform("nunique") == 3]
        mf1 = score(ReadingSet.from_table(three), anchor=judge).raters.set_index("rater")["mf1"]
        gaps.append(mf1[CANDIDATE] - mf1[member])
    found = compared(ReadingSet.from_table(table))
    assert found.difference.estimate == pytest.approx(np.mean(gaps))
    assert (found.panel, found.patches, found.difference.units) == (PANEL, 6, 6)


@pytest.mark.parametrize(("skill", "answer"), [(0.9, Answer.NON_INFERIOR), (0.5, Answer.INFERIOR)])
def test_a_clear_case_is_answered(skill, answer):
    readings = simulate_crowd([skill, 0.85, 0.85, 0.85], 12, 80).reading_set()
    assert compared(readings).difference.answer is answer


def test_two_slides_cannot_tell_however_many_patches_they_hold():
    readings = simulate_crowd([0.95, 0.8, 0.8, 0.8], 12, 80).reading_set()
    found = compared(readings, slides=["a", "b"] * 6).difference
    assert (found.units, found.answer) == (2, Answer.UNDECIDED)


def test_a_reading_that_the_candidate_prefilled_cannot_judge_it():
    readings = simulate_crowd(4, 4, 20).reading_set().with_models([CANDIDATE])
    helped = readings.readings["rater"] == readings.rater_position("rater_004")
    readings.readings.loc[helped, "assisted"] = True
    found = compared(readings)
    assert (found.panel, found.prefilled) == (PANEL[:2], 4)


def test_a_panel_of_one_gives_no_figure():
    found = compared(simulate_crowd(2, 4, 20).reading_set()).difference
    assert np.isnan([found.estimate, found.growth_to_settle]).all()
    assert found.answer is Answer.UNDECIDED


def test_a_margin_is_a_share():
    with pytest.raises(ConcordError, match="between 0 and 1"):
        difference(panel_counts(5, 0, np.random.default_rng(0)), margin=5)


def test_a_candidate_at_the_margin_seldom_passes_and_an_equal_one_mostly():
    handicap = handicap_at_margin()
    assert pass_rate(30, handicap, 200) <= 0.05
    assert pass_rate(30, 0, 50) >= 0.8


def test_few_slides_get_an_interval_as_wide_as_a_t_interval():
    counts = panel_counts(8, 0, np.random.default_rng(0), cells=5000)
    jackknife = [difference(np.delete(counts, n, axis=0)).estimate for n in range(8)]
    found, error = difference(counts), np.std(jackknife) * np.sqrt(7)
    assert found.high - found.low == pytest.approx(2 * 2.365 * error, rel=0.15)


def test_the_data_asked_for_mostly_settle_an_open_answer():
    rng, settled = np.random.default_rng(0), []
    while len(settled) < 30:
        first = difference(panel_counts(6, 0, rng))
        if first.answer is Answer.UNDECIDED and first.growth_to_settle < 20:
            assert first.growth_to_settle > 1
            more = difference(panel_counts(round(6 * first.growth_to_settle), 0, rng))
            settled.append(more.answer is Answer.NON_INFERIOR)
    assert np.mean(settled) >= 0.7
