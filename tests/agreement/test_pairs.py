"""Pairs, rounds, repeats and assistance."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from napari_concord.agreement.assistance import compare_assistance
from napari_concord.agreement.pairs import all_pairs, intra_rater
from napari_concord.agreement.rounds import compare_rounds
from napari_concord.agreement.scoring import score
from napari_concord.model.errors import ConcordError

FIRST = [(0, "t"), (50, "t"), (100, "l"), (150, "l"), (200, "t")]
SECOND = [(0, "t"), (50, "l"), (100, "l"), (150, "l"), (300, "l"), (350, "l")]
KAPPA = cohen_kappa_score(list("ttll"), list("tlll"))
EXPECTED = {
    "detection_concordance": (4 + 1) / (4 + 3 + 1),
    "detection_f1": 8 / 11,
    "label_concordance": 3 / 4,
    "label_kappa": KAPPA,
}


def test_a_pair_is_scored_on_detection_and_labels_apart(build):
    readings = build(
        *[("a", "p", FIRST), ("a", "empty", []), ("a", "own", FIRST)],
        *[("b", "p", SECOND), ("b", "empty", [])],
        ("c", "elsewhere", FIRST),
    )
    pairs = all_pairs(readings, score(readings))
    assert pairs.table[["first", "second", "patches"]].to_numpy().tolist() == [["a", "b", 2]]
    assert pairs.table.loc[0, list(EXPECTED)].to_dict() == pytest.approx(EXPECTED)
    table = [[2, 0, 0], [1, 1, 1], [2, 0, 1]]
    assert pairs.confusion("a", "b").to_numpy().tolist() == table
    assert pairs.confusion("b", "a").T.to_numpy().tolist() == table
    matrix = pairs.matrix("label_kappa")
    assert matrix.loc["b", "a"] == matrix.loc["a", "b"] == pytest.approx(KAPPA)
    assert matrix.notna().sum().sum() == 2


def test_people_are_compared_with_each_other_and_with_a_model(crowd):
    readings = crowd.with_models(["rater_002"])
    pairs = all_pairs(readings, score(readings))
    with_model = (pairs.table[["first", "second"]] == "rater_002").any(axis=1)
    kappas, found = pairs.table["label_kappa"], pairs.by_kind()["label_kappa"]
    assert found.groups["n"].tolist() == [10, 5]
    assert found.p == pytest.approx(stats.f_oneway(kappas[with_model], kappas[~with_model]).pvalue)


def test_too_many_pairs_are_refused(build):
    readings = build(*[(f"r{n}", "p", [(0, f"c{n % 99}")]) for n in range(100)])
    with pytest.raises(ConcordError, match="too many to compare"):
        all_pairs(readings, score(readings))


def test_repeats_and_later_rounds_give_intra_rater_agreement(build):
    readings = build(
        *[("a", "p", FIRST), ("a", "p", SECOND, {"repeat": 1})],
        *[("a", "q", []), ("a", "q", [], {"round": 2})],
        *[("b", "p", FIRST), ("b", "p", SECOND, {"round": 2, "assisted": True})],
    )
    table = intra_rater(readings, 10)
    assert table[["rater", "repeats"]].to_numpy().tolist() == [["a", 2]]
    assert table.loc[0, list(EXPECTED)].to_dict() == pytest.approx(EXPECTED)
    assert table["mf1"][0] == pytest.approx((2 / 4 + 4 / 7) / 2)


def test_assistance_raised_agreement_on_the_real_study(asthma):
    scores = score(asthma)
    rounds, found = compare_rounds(asthma, scores), compare_assistance(asthma, scores)
    assert rounds.table["name"].tolist() == ["round 1", "round 2, assisted"]
    assert rounds.table["mean_kappa"].round(2).tolist() == [0.83, 0.93]
    assert rounds.pairs["label_kappa"].p < 0.001
    assert np.round([found.unassisted_kappa, found.assisted_kappa], 2).tolist() == [0.83, 0.93]
    assert found.raters["unassisted_mf1"].nsmallest(2).round(2).tolist() == [0.71, 0.73]
    assert set(found.raters["prefill_mf1"].round(2)) == {0.94}


def test_errors_of_the_prefill_that_a_rater_left_standing(build):
    truth = [(0, "t"), (50, "t"), (100, "t"), (150, "t")]
    prefill = [(0, "t"), (50, "l"), (100, "l"), (300, "t")]
    own_errors = [(50, "l"), (100, "other"), (150, "t"), (400, "t")]
    helped = {"assisted": True}
    readings = build(
        *[("anchor", "p", truth), ("net", "p", prefill, {"kind": "model"})],
        *[("careful", "p", truth, helped), ("idle", "p", prefill, helped)],
        ("own", "p", own_errors, helped),
    )
    table = compare_assistance(readings, score(readings)).raters
    columns = ["prefill_errors", "left_missed", "left_extra", "left_conflicts", "left_share"]
    expected = [[4, 0, 0, 0, 0], [4, 1, 1, 2, 1], [4, 0, 0, 1, 0.25]]
    assert table[columns].to_numpy().tolist() == expected
