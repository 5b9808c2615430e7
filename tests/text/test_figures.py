import json
from math import isnan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import f_oneway
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.simulate.notes import mark_spans, write_tasks
from napari_concord.text.scoring import score_text

PATTERN = "round{round}/{rater}"


def literally(first, second):
    """The method word for word, with scikit-learn's figures."""
    one, other = (
        {
            task["text"]: {(s["start"], s["end"]): s["label"] for s in task.get("spans", ())}
            for task in tasks
            if task.get("answer", "accept") == "accept"
        }
        for tasks in (first, second)
    )
    spans, labels = [], []
    for text in one.keys() & other.keys():
        sides = one[text], other[text]
        for place in sides[0].keys() | sides[1].keys() or [None]:
            labels.append([f"={own[place]}" if place in own else "none" for own in sides])
            spans.append(
                [f"={text[slice(*place)].casefold()}" if place in own else "none" for own in sides]
            )
    figures = {}
    for task, ratings in (("span", spans), ("label", labels)):
        a, b = zip(*ratings, strict=True)
        marked = sorted({*a, *b} - {"none"})
        figures[f"{task}_concordance"] = accuracy_score(a, b)
        figures[f"{task}_kappa"] = cohen_kappa_score(a, b) if len({*a, *b}) > 1 else float("nan")
        figures[f"{task}_f1"] = (
            f1_score(a, b, labels=marked, average="micro") if marked else float("nan")
        )
    return figures


def test_the_real_export_against_simulated_raters(data, tmp_path):
    real = data / "formats/prodigy.jsonl"
    tasks = {"prodigy": [json.loads(line) for line in real.read_text().splitlines()]}
    for seed, name in enumerate(("second", "third")):
        tasks[name] = list(mark_spans(tasks["prodigy"][seed * 50 :], ("ORG", "PERSON"), 0.1, seed))
        write_tasks(reversed(tasks[name]), tmp_path / f"{name}.jsonl")
    scores = score_text([real, "second.jsonl", "third.jsonl"])
    assert scores.raters.iloc[0].tolist() == [1, "prodigy", "person", 372, 151, 303]
    assert len(scores.pairs) == 3
    for pair in scores.pairs.to_dict("records"):
        expected = literally(tasks[pair["first"]], tasks[pair["second"]])
        assert {name: pair[name] for name in expected} == pytest.approx(expected, abs=1e-12)
        assert 0.3 < pair["span_kappa"] < 0.95


_SPANS = st.dictionaries(
    st.sampled_from([(0, 4), (5, 9), (0, 9), (10, 16), (17, 24)]), st.sampled_from(["A", "none"])
)


@settings(max_examples=12)
@given(st.lists(st.tuples(_SPANS, _SPANS), min_size=1, max_size=5))
def test_any_spans_give_scikit_learns_figures(tmp_path_factory, screens):
    folder, raters = tmp_path_factory.mktemp("spans"), [[], []]
    for number, sides in enumerate(screens):
        for tasks, own in zip(raters, sides, strict=True):
            spans = [{"start": s, "end": e, "label": label} for (s, e), label in own.items()]
            tasks.append({"text": f"none None Straße STRASSE {number}", "spans": spans})
    paths = [write_tasks(tasks, folder / f"{n}.jsonl") for n, tasks in enumerate(raters)]
    [pair], expected = score_text(paths).pairs.to_dict("records"), literally(*raters)
    assert {name: pair[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_a_case_worked_by_hand(jsonl):
    jsonl("a.jsonl", ("ataxia, tremor", (0, 6, "S"), (8, 14, "S")), ("well",), ("only a",))
    jsonl("b.jsonl", ("ataxia, tremor", (0, 6, "T")), ("well",))
    [pair] = score_text(".").to_dict()["pairs"]
    assert (pair["raters"], pair["screens"], pair["items"]) == (["a", "b"], 2, 3)
    assert pair["span"] == pytest.approx({"concordance": 2 / 3, "kappa": 0.5, "f1": 2 / 3})
    assert pair["label"] == pytest.approx({"concordance": 1 / 3, "kappa": 1 / 7, "f1": 0})


def test_with_nothing_marked_kappa_and_f1_are_undefined(jsonl):
    scores = score_text([jsonl("a.jsonl", ("well",)), jsonl("b.jsonl", ("well",))])
    assert scores.to_dict()["pairs"][0]["span"] == {"concordance": 1, "kappa": None, "f1": None}
    [notice] = scores.notices
    assert notice.startswith("Nobody marked any span, so the scores say nothing about agreement.")
    assert scores.disagreements.empty


def test_two_labels_on_one_span_are_one_rating(jsonl):
    jsonl("a.jsonl", ("ataxia", (0, 6, "A"), (0, 6, "B"), (0, 6, "B")))
    jsonl("b.jsonl", ("ataxia", (0, 6, "B"), (0, 6, "A")))
    jsonl("c.jsonl", ("ataxia", (0, 6, "A")))
    scores = score_text(".")
    assert scores.pairs["span_f1"].tolist() == [1, 1, 1]
    assert scores.pairs["label_f1"].tolist() == [1, 0, 0]
    assert scores.disagreements["answers"].tolist() == ["a, b: “ataxia” A + B\nc: “ataxia” A"]


def test_rounds_and_models_against_scipys_anova(rounds):
    scores = score_text(rounds, pattern=PATTERN, models=["Network"])
    pairs = scores.pairs
    people, mixed = (pairs[pairs["kind"] == kind] for kind in ("human–human", "human–model"))
    assert (len(people), len(mixed)) == (9, 9)
    for measure in scores.measures:
        by_round = [own[measure] for _, own in people.groupby("round")]
        for test, groups in (
            (scores.by_round[measure], by_round),
            (scores.by_kind[measure], [people[measure], mixed[measure]]),
        ):
            assert (test.f, test.p) == pytest.approx(tuple(f_oneway(*groups)))
            assert test.groups["mean"].tolist() == pytest.approx([own.mean() for own in groups])
    assert scores.by_round["span_kappa"].groups["mean"].is_monotonic_increasing


def test_codes_agree_where_the_words_differ(jsonl, tmp_path):
    jsonl("a.jsonl", ("ATAXIC gait, odd", (0, 6, "S"), (13, 16, "S")), ("tremor", (0, 6, "S")))
    jsonl("b.jsonl", ("ATAXIC gait, odd", (0, 11, "S"), (13, 16, "S")), ("tremor",))
    (tmp_path / "lookup.csv").write_text(
        "Our terms\n\nCode;Phrase;Concept\nC0004134;ataxic;ataxia\nC0004134;Ataxic  gait;ataxia\n"
        "007;tremor;NA\n;odd;\n",
        encoding="utf-8-sig",
    )
    scores = score_text(["a.jsonl", "b.jsonl"], lookup="lookup.csv")
    [pair] = scores.to_dict()["pairs"]
    kappa = cohen_kappa_score(["C0004134", "007"], ["C0004134", "none"])
    assert pair["code"] == pytest.approx({"concordance": 0.5, "kappa": kappa, "f1": 2 / 3})
    assert scores.spans[["text", "concept", "code"]].dropna().to_numpy().tolist() == [
        ["ATAXIC", "ataxia", "C0004134"],
        ["tremor", "NA", "007"],
        ["ATAXIC gait", "ataxia", "C0004134"],
    ]
    assert scores.to_dict()["unknown_phrases"] == [{"phrase": "odd", "spans": 2}]
    assert "line 7" in scores.notices[0]


def test_codes_are_undefined_where_no_phrase_is_known(jsonl, tmp_path):
    paths = [jsonl(f"{rater}.jsonl", ("odd", (0, 3, "S")), ("well",)) for rater in "ab"]
    (tmp_path / "lookup.csv").write_text("phrase,concept,code\nataxic,,C1\n")
    assert isnan(score_text(paths, lookup="lookup.csv").pairs["code_concordance"][0])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("phrase,code\nataxic,C1\n", "no column 'concept'"),
        ("phrase,concept,code\n", "gives no phrase a code"),
        ("phrase,concept,code\n,ataxia,C1\n", "line 2: the phrase is blank"),
        (
            "phrase,concept,code\na,b,C1\na,b,C1\nA,b,C2\n",
            "line 4: the phrase 'A' has another code",
        ),
    ],
)
def test_a_bad_look_up_table_is_refused(tmp_path, table, cause):
    (tmp_path / "lookup.csv").write_text(table)
    with pytest.raises(ConcordError, match=f"lookup.csv.*{cause}"):
        score_text("unread.jsonl", lookup="lookup.csv")


def test_progress_rises_and_can_cancel(rounds):
    shares = []
    score_text(rounds, pattern=PATTERN, progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert shares[-1] == 1

    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        score_text(rounds, progress=cancel)
