from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scoring import dense_counts
from napari_concord.agreement.scoring import score
from napari_concord.agreement.selection import select
from napari_concord.model.errors import ConcordError

ONE, TWO, OTHER = [(0, "t")], [(0, "t"), (50, "t")], [(200, "t")]
MODEL = {"kind": "model"}


def mf1(scores):
    return dict(zip(scores.raters["rater"], scores.raters["mf1"], strict=True))


def says(scores, text):
    return any(text in notice for notice in scores.notices)


def with_column(readings, frame, **columns):
    return replace(readings, **{frame: getattr(readings, frame).assign(**columns)})


def test_counts_equal_the_dense_baseline(crowd):
    assert np.array_equal(score(crowd).totals, dense_counts(crowd))


def test_counts_are_pooled_before_dividing_and_an_empty_reading_counts(build):
    many = [(x, "t") for x in range(0, 450, 50)]
    readings = build(
        *[("a", "p", many), ("a", "q", ONE), ("a", "r", ONE)], *[("b", "p", many), ("b", "q", [])]
    )
    scores = score(readings)
    assert mf1(scores) == {"b": 18 / 19}
    assert scores.patches["patch"].tolist() == ["q", "p", "r"]


def test_a_class_that_neither_used_is_left_out_of_the_mean(build):
    scores = score(build(("a", "p", ONE), ("b", "p", ONE), ("c", "p", [*ONE, (90, "l")])))
    assert mf1(scores) == {"b": 1, "c": 0.5}
    assert scores.to_dict()["raters"][0]["classes"]["l"] == {"tp": 0, "fp": 0, "fn": 0, "f1": None}


def test_a_stray_click_in_a_rare_class_is_shown_with_and_without(build):
    cells = [(x, y, name) for x in range(0, 500, 50) for y, name in ((0, "t"), (99, "l"))]
    scores = score(build(("a", "p", cells), ("b", "p", [*cells, (0, 200, "stray")])))
    row = scores.raters.iloc[0]
    assert (row["mf1"], row["mf1_without_rare"]) == pytest.approx((2 / 3, 1))
    assert row["rare_classes"] == ("stray",)
    assert scores.anchor_cells == {"l": 10, "stray": 0, "t": 10}
    assert [notice for notice in scores.notices if "class" in notice and "'t'" in notice] == []
    assert says(scores, "0 cells of class 'stray'")


def test_unscored_classes_are_ignored_and_merging_comes_first(build):
    readings = build(
        ("a", "p", [(0, "t"), (50, "fibro"), (99, "l")]), ("b", "p", [(0, "t"), (50, "macro")])
    )
    merge = {"fibro": "other", "macro": "other"}
    assert mf1(score(readings.with_classes(merge=merge))) == {"b": pytest.approx(2 / 3)}
    scores = score(readings.with_classes(["t", "other"], merge))
    assert mf1(scores) == {"b": 1}
    assert scores.patches["anchor_cells"].item() == 2


def test_only_controls_count_and_those_that_the_anchor_lacks_are_listed(build):
    readings = build(*[("a", p, ONE) for p in "pr"], *[("b", p, ONE) for p in "pq"], ("b", "r", []))
    scores = score(
        with_column(readings, "patches", set=["control", "control", "train"]), anchor="a"
    )
    assert mf1(scores) == {"b": 1}
    assert scores.selection.lacking == ("q",)
    assert says(scores, "'q'")


def test_the_anchor_is_the_person_with_most_controls(build):
    readings = build(
        ("a", "p", ONE), *[("b", p, ONE) for p in "pq"], *[("net", p, ONE, MODEL) for p in "pqr"]
    )
    chosen = select(readings)
    assert (chosen.anchor, chosen.automatic) == ("b", True)
    assert not select(readings, anchor="net").automatic
    with pytest.raises(ConcordError, match=r"no rater named 'c'.*'a', 'b', 'net'"):
        select(readings, anchor="c")


def test_a_tie_for_the_anchor_goes_to_the_first_name_with_a_notice(build):
    scores = score(build(("b", "p", ONE), ("a", "p", ONE)))
    assert scores.anchor == "a"
    assert says(scores, "equally many")


def test_a_rater_may_be_called_consensus(build):
    scores = score(build(("consensus", "p", ONE), ("a", "p", TWO)), anchor="consensus")
    assert mf1(scores) == {"a": 2 / 3}


def test_models_are_scored_but_stay_out_of_kappa(build):
    people = [("a", "p", TWO), ("b", "p", TWO), ("c", "p", ONE)]
    alone, both = score(build(*people)), score(build(*people, ("net", "p", OTHER, MODEL)))
    assert mf1(both)["net"] == 0
    assert both.patches["kappa"].item() == alone.patches["kappa"].item() == pytest.approx(-1 / 3)
    assert both.patches["observed_agreement"].item() == 0.5


def test_one_round_counts_and_the_anchor_falls_back_on_its_latest_earlier_one(build):
    readings = build(
        *[("a", "p", own, {"round": n}) for n, own in ((1, OTHER), (2, TWO), (4, []))],
        *[("b", "p", own, {"round": n}) for n, own in ((1, OTHER), (3, ONE))],
        ("b", "p", [], {"round": 1, "repeat": 1}),
    )
    assert mf1(score(readings, anchor="a")) == {"b": 1}
    assert mf1(score(readings, anchor="a", round=3)) == {"b": 2 / 3}
    with pytest.raises(ConcordError, match="Choose from 1, 2, 3, 4"):
        score(readings, round=5)


def test_a_round_of_the_anchor_alone_is_not_the_default(build):
    scores = score(build(("a", "p", ONE, {"round": 1}), ("b", "p", ONE, {"round": 2})))
    assert (scores.selection.round, mf1(scores)) == (2, {"b": 1})


def test_assisted_readings_are_never_pooled_with_unassisted_ones(build):
    readings = build(
        *[("a", p, TWO) for p in "pq"],
        ("b", "p", ONE),
        ("b", "q", TWO, {"assisted": True}),
        ("net", "p", [], MODEL),
        ("net", "q", ONE, MODEL),
    )
    alone, helped = score(readings), score(readings, assisted=True)
    assert (mf1(alone)["b"], mf1(helped)["b"]) == (2 / 3, 1)
    assert says(alone, "1 assisted reading is scored apart")
    assert np.isnan(alone.raters["prefill_mf1"][0])
    assert helped.raters["prefill_mf1"][0] == 2 / 3


@pytest.mark.parametrize("anchor", ["a", "consensus"])
def test_the_prefill_may_be_from_an_earlier_round(build, anchor):
    helped = {"round": 2, "assisted": True}
    readings = build(*[(r, "p", TWO, helped) for r in "abc"], ("net", "p", ONE, MODEL))
    named = with_column(readings, "readings", assisted_by=[3, 3, 3, -1])
    assert set(score(named, anchor=anchor, round=2).raters["prefill_mf1"]) == {2 / 3}
    assert says(score(readings, anchor=anchor, round=2), "is unknown")


def test_a_score_against_an_adjudication_says_who_voted_in_it(build):
    readings = build(("a", "p", ONE), ("b", "p", ONE), ("final", "p", ONE, {"kind": "reference"}))
    scores = score(with_column(readings, "readings", voters=[(), (), (0,)]), anchor="final")
    assert scores.raters["voted"].tolist() == [True, False]
    assert says(scores, "'a' voted in the adjudication")


def test_an_open_reading_is_provisional_and_chooses_no_anchor(build):
    readings = build(("a", "p", ONE), ("b", "p", ONE), ("c", "p", ONE))
    scores = score(with_column(readings, "readings", provisional=[True, False, False]))
    assert scores.anchor == "b"
    assert scores.raters["provisional"].tolist() == [True, False]


def test_a_refused_heap_names_its_patch(build):
    heap = [(0, "t")] * 3000
    with pytest.raises(ConcordError, match="the patch 'p'"):
        score(build(("a", "p", heap), ("b", "p", heap)))


def test_a_class_for_every_point_is_refused(build):
    with pytest.raises(ConcordError, match="101 classes"):
        score(build(("a", "p", [(x, f"cell {x}") for x in range(101)])))


def test_a_model_is_the_anchor_unasked_only_among_models_alone(build):
    readings = build(("a", "p", [(0, "t")]), ("b", "p", [(0, "t")]), ("c", "p", [(0, "t")]))
    assert score(readings.with_models(["a", "b"])).anchor == "c"
    assert score(readings.with_models(["a", "b", "c"])).anchor == "a"
    assert score(build(("a", "p", [(0, "t")])).with_models(["a"])).anchor is None
