"""The error rates that a lead is shown, against plain resampling of real experts' patches."""

import numpy as np
import pytest

from napari_concord import Study, score
from napari_concord.agreement import exam_errors
from napari_concord.api.agreement import scored_of


def mf1(counts):
    tp, fp, fn = np.moveaxis(counts, -1, 0)
    return np.ma.masked_invalid(2 * tp / np.where(tp + fp + fn, 2 * tp + fp + fn, np.nan)).mean(-1)


def strays(counts, patches):
    drawn = np.random.default_rng(1).integers(len(counts), size=(10_000, patches))
    return mf1(counts[drawn].sum(1)) - mf1(counts.sum(0))


@pytest.fixture(scope="module")
def experts(data):
    agreement = score(data / "asthma" / "unassisted.csv", mpp=0.25, anchor="ground_truth")
    scores = scored_of(agreement).scores
    return {name: scores.counts[scores.owners == n] for n, name in enumerate(scores.rater_names)}


def test_each_expert_is_misjudged_about_as_often_as_is_said(experts):
    """Even when the team that the rates come from lacks that expert."""
    for name, own in experts.items():
        level, real = float(mf1(own.sum(0))), strays(own, 20)
        others = [counts for other, counts in experts.items() if other != name]
        passed = exam_errors.error_rates(others, level + 0.05, 20).wrongly_passed
        failed = exam_errors.error_rates(others, level - 0.05, 20).wrongly_failed
        assert (passed, failed) == pytest.approx(
            [np.mean(real >= 0.05), np.mean(real < -0.05)], abs=0.05
        )


def test_what_the_lead_is_shown(experts, data, tmp_path):
    with Study.create(tmp_path / "asthma.concord") as study:
        study.import_points(data / "asthma" / "unassisted.csv", mpp=0.25)
        weak = experts["expert_01"], experts["expert_05"]  # at 0.71 and 0.73
        low, high = (
            study.qualification.preview(mark, practice=0, test_patches=20, anchor="ground_truth")
            for mark in (0.67, 0.77)
        )
        team = high.team.set_index("rater")
        for name, own in experts.items():
            assert team.loc[name, "mf1"] == pytest.approx(mf1(own.sum(0)))
        assert sorted(team.index[~team["would_pass"]]) == ["expert_01", "expert_05"]
        real = np.concatenate([strays(own, 20) for own in weak])
        assert high.wrongly_passed == pytest.approx(np.mean(real >= 0.05), abs=0.02)
        assert low.wrongly_failed == pytest.approx(np.mean(real < -0.05), abs=0.02)
        enough = np.concatenate([strays(own, high.patches_needed) for own in weak])
        assert np.mean(enough >= 0.05) == pytest.approx(0.05, abs=0.015)

    width = exam_errors.interval_width(list(experts.values()), 0.72, 20)
    assert width == pytest.approx(np.ptp(np.quantile(real, (0.025, 0.975))), rel=0.1)
