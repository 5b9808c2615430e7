import html
import re

import pandas as pd
import pytest

import napari_concord
from napari_concord.analyses.documents import text as text_report
from napari_concord.formats.spreadsheet import restored
from napari_concord.text.scoring import score_text

FLAGS = ("--pattern", "round{round}/{rater}", "--as-model", "network")
AWKWARD = ["<b>x</b>", "=1+1", "../x", "007", "NA", "Zoë 李"]


def test_the_table_shows_pairs_rounds_and_models(concord, rounds):
    figures = concord("text", rounds, *FLAGS, "--json").json
    table = concord("text", rounds, *FLAGS).out
    assert len(figures["pairs"]) == 18
    for pair in figures["pairs"]:
        for task in ("span", "label"):
            values = [f"{pair[task][name]:.3f}" for name in ("concordance", "kappa", "f1")]
            row = [*pair["raters"], pair["round"], pair["screens"], *values]
            assert re.search(r"\s+".join(map(str, row)), table)
    for key in ("by_round", "by_kind"):
        assert f"{figures[key]['span_kappa']['groups'][1]['mean']:.3f} ±" in table
    assert "only indicative" in table


def test_the_report_lists_every_disagreement(concord, rounds, tmp_path):
    concord("text", rounds, *FLAGS, "-o", "report.html")
    page = (tmp_path / "report.html").read_text()
    found = score_text(rounds, pattern=FLAGS[1], models=["network"]).disagreements
    assert page.count("<mark>") == len(found) > 100
    for row in found.itertuples():
        assert f"{row.before}<mark>{row.passage}</mark>{row.after}" in page
    for title in ("Rounds", "People and models", "Where only a model differs, round 3"):
        assert f"<h2>{title}</h2>" in page


def test_a_long_list_is_cut_with_a_warning(jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr(text_report, "MAX_EXCERPTS", 1)
    jsonl("a.jsonl", ("x y", (0, 1, "A"), (2, 3, "A")))
    jsonl("b.jsonl", ("x y",))
    napari_concord.score_text(".").write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<mark>") == 1
    assert "The first 1 are shown" in page


def test_disagreements_are_told_apart_and_shown_in_their_sentence(brat):
    text = "Seen today.\r\nDr. Roe found gait ataxia, e.g. on\r\nturning. Left arm is weak. Tremor."
    shared = "T3\tSIGN 76 82\tTremor"
    brat("a/one", text, "T1\tSIGN 27 38\tgait ataxia", "T2\tSIGN 58 66;70 74", shared)
    brat("b/one", text, "T1\tSIGN 32 38\tataxia", shared)
    brat("net/one", text, "T1\tSIGN 32 38\tataxia", shared.replace("SIGN", "DRUG"))
    found = score_text(".", models=["net"]).disagreements
    assert found[["kind", "among_people", "before", "passage", "after"]].to_numpy().tolist() == [
        ["boundary", True, "Dr. Roe found ", "gait ataxia", ", e.g. on\r\nturning."],
        ["missed", True, "", "Left arm is weak", "."],
        ["label", False, "", "Tremor", "."],
    ]
    assert found["answers"].tolist() == [
        "b, net: “ataxia” SIGN\na: “gait ataxia” SIGN",
        "a: “Left arm … weak” SIGN\nb, net: not marked",
        "a, b: “Tremor” SIGN\nnet: “Tremor” DRUG",
    ]


def test_an_endless_sentence_is_cut(jsonl):
    text = "a " * 1000
    jsonl("a.jsonl", (text, (1000, 1001, "A")))
    jsonl("b.jsonl", (text,))
    [row] = score_text(".").disagreements.itertuples()
    assert (row.before[0], row.after[-1], len(row.before + row.after) < 500) == ("…", "…", True)


def test_awkward_names_stay_text_everywhere(concord, jsonl, tmp_path):
    text = " ".join(AWKWARD) + " \ud83d"
    spans = [
        {"start": text.index(name), "end": text.index(name) + len(name), "label": name}
        for name in AWKWARD
    ]
    tasks = ({"text": text, "spans": [span], "_session_id": span["label"]} for span in spans)
    jsonl("all.jsonl", *tasks)
    pd.DataFrame(dict.fromkeys(("phrase", "concept", "code"), AWKWARD)).to_csv("lookup.csv")
    args = ("text", "all.jsonl", "--lookup", "lookup.csv")
    result = concord(*args, "-o", "spans.csv", "-o", "report.html", "--json").json
    assert sorted(row["rater"] for row in result["raters"]) == sorted(AWKWARD)
    spans = pd.read_csv("spans.csv", dtype=str, keep_default_na=False)
    for column in ("rater", "text", "label", "concept", "code"):
        assert "'=1+1" in set(spans[column])
        assert spans[column].map(restored).tolist() == AWKWARD
    page, table = (tmp_path / "report.html").read_text(), concord(*args).out
    assert "<b>" not in page
    assert all(html.escape(name) in page and name in table for name in AWKWARD)


def test_unknown_phrases_are_listed(concord, rounds, tmp_path):
    (tmp_path / "lookup.csv").write_text("phrase,concept,code\nataxic,ataxia,C0004134\n")
    table = concord("text", rounds / "round1", "--lookup", "lookup.csv").out
    unknown = table.partition("does not know")[2]
    assert "Code task" in table
    assert "headache" in unknown
    assert "ataxic" not in unknown


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("a.jsonl", "must end in"),
        ("lookup.csv", "one of the files to read"),
        ("no/r.html", "no folder"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(concord, output, cause, tmp_path):
    (tmp_path / "lookup.csv").write_text("phrase,concept,code")
    outcome = concord("text", "a.jsonl", "--lookup", "lookup.csv", "-o", output, ok=False)
    assert cause in outcome.err
    assert not outcome.out
