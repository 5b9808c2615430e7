"""Intervals, the answer against the panel, the ranking, and assisted work."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import napari_concord
from napari_concord import ConcordError
from napari_concord.simulate.notes import mark_spans, simulate_notes, write_tasks

LABELS = ("SIGN", "SYMPTOM")


def write(name, error, screens=120, **fields):
    tasks = mark_spans(simulate_notes(screens), LABELS, error, sum(name.encode()))
    return write_tasks((task | fields for task in tasks), Path(f"{name}.jsonl"))


def places(path):
    tasks = map(json.loads, path.read_text().splitlines())
    return [{(span["start"], span["end"]) for span in task["spans"]} for task in tasks]


def f1(one, other):
    return 2 * sum(len(a & b) for a, b in zip(one, other, strict=True)) / sum(map(len, one + other))


def test_the_interval_is_scipys_bootstrap_over_documents():
    a, b = write("a", 0.1, 300), write("b", 0.1, 300)
    [row] = napari_concord.score_text([a, b]).intervals.itertuples()
    both = [(2 * len(x & y), len(x) + len(y)) for x, y in zip(places(a), places(b), strict=True)]
    outside = stats.bootstrap(
        tuple(np.transpose(both)),
        lambda hits, sizes, axis: hits.sum(axis) / sizes.sum(axis),
        paired=True,
        method="percentile",
        rng=1,
    ).confidence_interval
    assert (row.span_f1_low, row.span_f1_high) == pytest.approx(outside, abs=0.006)
    assert row.documents == 300


def test_the_screens_of_a_note_are_resampled_together():
    for name in "ab":
        tasks = enumerate(mark_spans(simulate_notes(40), LABELS, 0.2, ord(name)))
        named = (task | {"meta": {"note_id": n // 20, "visit": n // 10}} for n, task in tasks)
        write_tasks(named, Path(f"{name}.jsonl"))
    [row] = napari_concord.score_text(".").intervals.itertuples()
    assert row.documents == 2
    assert np.isnan(row.span_f1_low)
    assert napari_concord.score_text(".", document_key="visit").intervals["documents"][0] == 4
    with pytest.raises(ConcordError, match="No task has 'ward'"):
        napari_concord.score_text(".", document_key="ward")


def test_models_are_tested_against_the_people(concord):
    a, b, good, bad = write("a", 0.08), write("b", 0.08), write("good", 0), write("bad", 0.4)
    found = concord("text", ".", "--as-model", "good", "--as-model", "bad", "--json").json
    rows = {row["candidate"]: row for row in found["non_inferiority"] if row["task"] == "span"}
    assert (rows["good"]["answer"], rows["bad"]["answer"]) == ("non-inferior", "inferior")
    for name, path in (("good", good), ("bad", bad)):
        with_people = (f1(places(path), places(a)) + f1(places(path), places(b))) / 2
        assert rows[name]["difference"] == pytest.approx(with_people - f1(places(a), places(b)))
    assert found["findings"][0]["text"].startswith("bad is inferior")
    assert found["intervals"][0]["span_f1_low"] < found["pairs"][0]["span"]["f1"]
    lenient = napari_concord.score_text(".", models=["good", "bad"], candidates="bad", margin=0.9)
    assert set(lenient.non_inferiority["answer"]) == {"non-inferior"}
    alone = napari_concord.score_text([a, good], models="good").findings
    assert "two other people" in " ".join(alone["evidence"].map(str))


def test_what_a_model_learnt_from_cannot_speak_for_it():
    write("a", 0.1), write("b", 0.1)
    marks = ({"prefilled_by": "m", "trained_on": n < 100} for n in range(120))
    tasks = (task | {"meta": meta} for task, meta in zip(simulate_notes(120), marks, strict=True))
    write_tasks(tasks, Path("m.jsonl"))
    scores = napari_concord.score_text(".", models="m")
    assert set(scores.non_inferiority["patches"]) == {20}
    assert "m learnt from 100 screens on which it is compared." in set(scores.findings["text"])


def test_a_careless_rater_is_found_as_with_points():
    for name in ("a", "b", "c", "d"):
        write(name, 0.04, 60)
    write("cell", 0.35, 60)
    scores = napari_concord.score_text(".")
    first = scores.findings.iloc[0]
    assert (first["rater"], first["severity"]) == ("cell", "alert")
    assert first["text"].startswith("cell (mF1 0.")
    assert "on the same 60 documents" in str(first["evidence"])
    assert "patch" not in str(first["evidence"])
    assert scores.ranking.iloc[-1][["rater", "verdict"]].tolist() == [
        "cell",
        "clearly below the rest",
    ]


def test_assisted_work_is_never_pooled_with_the_rest():
    write("a", 0.1), write("b", 0.1), write("m", 0.1, meta={"prefilled_by": "m"})
    plain = napari_concord.score_text(".", models="m")
    write("c", 0, meta={"prefilled_by": "m"}), write("d", 0)
    scores = napari_concord.score_text(".", models="m", assisted="d.jsonl")
    kinds = scores.pairs.set_index(["first", "second"])["kind"]
    assert kinds[[("a", "b"), ("a", "c"), ("c", "d"), ("d", "m")]].tolist() == [
        *("human–human", "human–assisted", "assisted–assisted", "assisted–model")
    ]
    assert scores.by_kind.equals(plain.by_kind)
    assert scores.non_inferiority["difference"].equals(plain.non_inferiority["difference"])
    assert "kept apart from unassisted work: 'c', 'd'" in " ".join(scores.notices)


def test_someone_who_worked_both_ways_is_two_raters():
    write("first", 0.1, _annotator_id="a"), write("b", 0.1)
    write("second", 0, _annotator_id="a", prefilled_by="m")
    pairs = napari_concord.score_text(".").pairs
    assert pairs["first"][pairs["kind"] == "human–human"].tolist() == ["a"]
    assert "a (assisted)" in set(pairs["first"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("0 4;13 21\tleft weakness", "0 5;12 21\tleft   weakness"),
        ("0 4;13 21\tleft weakness", "0 5;13 22\tleft weakness"),
        ("0 4;13 21\tleft weakness", "13 22;0 4;4 5\tweakness left"),
        ("0 8;13 21\tleft arm weakness", "0 4;5 8;13 21\tleft arm weakness"),
        ("0 8\tleft arm", "0 5;5 8\tleft  arm"),
        ("13 27\tweakness today", "13 21;22 27\tweakness today"),
    ],
)
def test_a_discontinuous_span_matches_however_its_spaces_were_cut(brat, one, other):
    for rater, span in (("a", one), ("b", other)):
        brat(f"notes/{rater}/x", "left arm and weakness\ntoday", f"T1\tSIGN {span}")
    [pair] = napari_concord.score_text("notes").pairs.itertuples()
    assert (pair.items, pair.span_concordance, pair.label_f1) == (1, 1, 1)
