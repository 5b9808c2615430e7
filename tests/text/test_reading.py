import json
import random
from contextlib import suppress

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.text import brat as brat_format
from napari_concord.text import collecting, prodigy
from napari_concord.text.scoring import score_text

ATAXIA = ("has ataxia", (4, 10, "SIGN"))


def task(text="has ataxia", **more):
    return {"text": text, "spans": [{"start": 4, "end": 10, "label": "SIGN"}]} | more


def raters(scores):
    return scores.raters[["round", "rater", "screens"]].to_numpy().tolist()


def refusal(*args, **options):
    with pytest.raises(ConcordError) as error:
        score_text(*args, **options)
    return str(error.value)


def test_raters_come_from_the_annotator_then_the_session_then_the_file(jsonl):
    both = task(_annotator_id="ner-a", _session_id="other")
    jsonl("c.jsonl", both, task(_annotator_id=None, _session_id="ner-b"), task(_session_id=None))
    assert score_text("c.jsonl").raters["rater"].tolist() == ["c", "ner-a", "ner-b"]


def test_only_accepted_screens_count_empty_ones_included(jsonl):
    jsonl("a.jsonl", *({"text": text, "answer": "accept"} for text in "123"))
    answers = ("accept", "reject", "ignore")
    jsonl("b.jsonl", *({"text": t, "answer": a} for t, a in zip("123", answers, strict=True)))
    scores = score_text(".")
    assert scores.pairs[["screens", "items"]].to_numpy().tolist() == [[1, 1]]
    assert scores.notices[:2] == [f"{w} screens were left out: 1." for w in ("Rejected", "Ignored")]


def test_screens_are_known_by_text_and_split_by_hash_only_where_a_rater_met_both(jsonl):
    colliding = task("had ataxia", _input_hash=1), task("his ataxia", _input_hash=1)
    twins = task(_input_hash=2), task(_input_hash=3, spans=[])
    jsonl("a.jsonl", *colliding, *twins)
    jsonl("b.jsonl", *reversed(twins), task("his ataxia"), task("had ataxia"))
    [pair] = score_text(".").pairs.to_dict("records")
    assert (pair["screens"], pair["span_concordance"]) == (4, 1)


def test_a_later_answer_replaces_an_earlier_one(jsonl):
    scores = score_text([jsonl("a.jsonl", ("has ataxia",), ATAXIA), jsonl("b.jsonl", ATAXIA)])
    assert scores.pairs["span_f1"].tolist() == [1]
    assert "a.jsonl, line 1" in scores.notices[0]


def test_a_file_saved_on_windows_gives_the_same(jsonl, tmp_path):
    text = "Zoë 😀\r\nhas\u2028ataxia"
    own = {"text": text, "spans": [{"start": 11.0, "end": "17", "label": "sign", "text": "ataxia"}]}
    line = json.dumps(own, ensure_ascii=False)
    (tmp_path / "a.jsonl").write_bytes(f"\r\n{line}\r\n\r\n".encode("utf-8-sig"))
    scores = score_text(["a.jsonl", jsonl("b.jsonl", (text, (11, 17, "SIGN")))])
    assert scores.pairs["label_f1"].tolist() == [1]
    assert scores.spans["line"].tolist() == [2, 1]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_brat_keeps_its_offsets(brat, end):
    text = "\ufeffDéjà vu 😀.\r\nLeft arm and leg weakness, e\u0301tat\r\nconfus."
    lines = (
        "T1\tSYMPTOM 1 8\tDéjà vu",
        "T2\tSIGN 13 21;30 38\tLeft arm weakness",
        "T3\tSIGN 26 38\tleg weakness",
        "T4\tSIGN 40 45;47 53\te\u0301tat confus",
    )
    others = ("R1\tWith Arg1:T1 Arg2:T2", "#1\tAnnotatorNotes T1\tx", "A1\tNeg T1", "*\tEq T1 T2")
    brat("notes/a/one", text, *lines, *others, end=end)
    brat("notes/b/one", text, "T9\tSIGN 30 38;13 21\tweakness Left arm", "T1\tSIGN 13 38", "")
    scores = score_text("notes")
    spans = scores.spans[["start", "end", "fragments", "text"]].astype(object).fillna("")
    assert spans.to_numpy().tolist() == [
        [1, 8, "", "Déjà vu"],
        [13, 38, "13 21;30 38", "Left arm weakness"],
        [26, 38, "", "leg weakness"],
        [40, 53, "40 45;47 53", "e\u0301tat confus"],
        [13, 38, "13 21;30 38", "Left arm weakness"],
        [13, 38, "", "Left arm and leg weakness"],
    ]
    assert scores.pairs[["items", "span_concordance"]].to_numpy().tolist() == [[5, 0.2]]


def test_a_brat_document_is_one_screen_and_meets_a_models_jsonl(brat, jsonl):
    for rater in "ab":
        brat(f"notes/{rater}/ward/one", "has ataxia", "T1\tSIGN 4 10\tataxia")
        brat(f"notes/{rater}/two", "well\nwell")
        brat(f"notes/{rater}/three", "well\nwell")
    for paths in (["notes"], ["notes/a", "notes/b"]):
        scores = score_text([*paths, jsonl("net.jsonl", ATAXIA)], models="net")
        assert raters(scores) == [[1, "a", 3], [1, "b", 3], [1, "net", 1]]
        assert scores.pairs["screens"].tolist() == [3, 1, 1]


def test_a_text_with_no_annotations_file_is_not_completed(brat, tmp_path):
    for stem in ("a/one", "b/one", "a/two", "b/two"):
        brat(stem, stem[2:])
    (tmp_path / "b/two.ann").unlink()
    scores = score_text(".")
    assert scores.pairs["screens"].tolist() == [1]
    assert "two.txt" in scores.notices[0]


@pytest.mark.parametrize(
    "pattern", ["round{round}", "round{round}/{rater}", "round{round}/{rater}/*.ann"]
)
def test_rounds_of_brat_folders(brat, pattern):
    for stem in ("round1/a", "round1/b", "round02/a", "round02/b"):
        brat(f"{stem}/one", stem[:-2])
    expected = [[round, rater, 1] for round in (1, 2) for rater in "ab"]
    assert raters(score_text(".", pattern=pattern)) == expected


@pytest.mark.parametrize("pattern", ["r{round}", "r{round}/{rater}", "r{round}/{rater}.jsonl"])
def test_rounds_of_prodigy_files_and_one_file_of_predictions(jsonl, pattern):
    for name in ("r1/a", "r1/b", "r2/a", "r2/b"):
        jsonl(f"notes/{name}.jsonl", ATAXIA)
    paths = ["notes", jsonl("net.jsonl", ATAXIA)]
    expected = [[round, rater, 1] for round in (1, 2) for rater in ("a", "b", "net")]
    assert raters(score_text(paths, pattern=pattern, models=["net"])) == expected
    assert "net.jsonl does not fit the pattern" in refusal(paths, pattern=pattern)
    assert "r1/a.jsonl, line 1 and notes/r2/a.jsonl, line 1" in refusal("notes")


def test_a_pattern_joins_unnamed_sessions_but_not_named_raters(jsonl):
    sessions = [f"2025-01-0{day}_09-00-00" for day in (1, 2)]
    jsonl("a.jsonl", task(_session_id=sessions[0]), task("had ataxia", _session_id=sessions[1]))
    jsonl("team.jsonl", task(_session_id="b"), task(_session_id="c"))
    assert "unnamed session" in score_text(".").notices[0]
    assert raters(score_text(".", pattern="{rater}")) == [[1, "a", 2], [1, "b", 1], [1, "c", 1]]


def test_raters_with_no_screens_in_common(jsonl):
    paths = [jsonl("a.jsonl", ATAXIA), jsonl("b.jsonl", task(answer="reject"), ("well",))]
    assert "'a' (from a.jsonl, line 1), 'b' (from b.jsonl, line 2)" in refusal(paths)
    assert "only one rater, 'a' (from a.jsonl, line 1)" in refusal("a.jsonl")
    jsonl("c.jsonl", ATAXIA)
    assert "'b' (from b.jsonl, line 2) has no screen in common" in score_text(".").notices[1]
    jsonl("c.jsonl", ATAXIA, ("well",))
    assert (
        "'a' (from a.jsonl, line 1) with 'b' (from b.jsonl, line 2)" in score_text(".").notices[1]
    )


def test_a_text_that_changed_is_pointed_out(jsonl):
    jsonl("a.jsonl", ATAXIA, ("is well",))
    jsonl("b.jsonl", ATAXIA, ("is\xa0well",))
    [notice] = score_text(".").notices
    assert notice.endswith("not compared: 2. The first is a.jsonl, line 2.")


def span(**changes):
    return json.dumps(task(spans=[{"start": 4, "end": 10, "label": "SIGN"} | changes]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (span(end=11), "outside the text, which has 10"),
        (span(start=-1), "outside the text"),
        (span(start=10), "must end after it starts"),
        (span(start="four"), "whole number"),
        (span(end=True), "whole number"),
        (span(text="tremor"), "stored as 'tremor', but the text at 4–10 is 'ataxia'"),
        (span(start=3, text="ataxia"), "the text at 3–10 is ' ataxia'"),
        (span(label=["A"]), "'label' must be text"),
        (span(label="a\nb"), "must be one line"),
        (json.dumps(task(answer="maybe")), "the answer is 'maybe'"),
        (json.dumps(task(spans={"sc": []})), "must be a list"),
        (json.dumps({"text": "x", "ents": [{}]}), "must be a list under 'spans'"),
        (json.dumps({"text": "x" * 6000, "spans": [{"start": 0, "end": 5001}]}), "5,000"),
        ('{"image": "a.png"}', "no 'text'"),
        ('{"text": "cut', "not JSON"),
        ("[]", "not a task"),
        ("[" * 100_000, "nested too deeply"),
        ('{"text": "\udce9"}', "not UTF-8"),
    ],
    ids=lambda value: value[:20].encode("ascii", "replace").decode(),
)
def test_a_bad_task_is_refused_with_its_file_and_line(tmp_path, line, cause):
    (tmp_path / "a.jsonl").write_text(f"{span()}\n\n{line}\n", "utf-8", "surrogateescape")
    message = refusal("a.jsonl")
    assert message.startswith("a.jsonl, line 3: ")
    assert cause in message


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("ataxia", "T1\tSIGN 0 7\tataxia", "outside the text"),
        ("ataxia", "T1\tSIGN 0 6\ttremor", "stored as 'tremor'"),
        ("ataxia", "T1 SIGN 0 6 ataxia", "not a brat annotation"),
        ("a\r\nataxia", "T1\tSIGN 2 8\tataxia", "each Windows line end as one"),
        ("a\nataxia", "T1\tSIGN 3 9\tataxia", "line ends that the text has lost"),
        ("\ufeffataxia", "T1\tSIGN 0 6\tataxia", "leave out the text's byte-order mark"),
        ("😀😀 ataxia", "T1\tSIGN 5 11\tataxia", "UTF-16"),
        ("éé ataxia", "T1\tSIGN 5 11\tataxia", "count bytes"),
        ("ataxia", "T1\tSIGN " + "0 1;" * 100 + "0 1", "more than 100 fragments"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_brat_line_is_refused_with_its_cause(brat, text, line, cause):
    brat("a/one", text, "#1\tAnnotatorNotes T1\tx", line)
    message = refusal("a")
    assert message.startswith("a/one.ann, line 2: ")
    assert cause in message


def test_copies_of_a_document_must_be_equal(brat):
    brat("a/one", "first\nsecond\nthird")
    brat("b/one", "first\nsecond\r\nthird")
    assert "b/one.txt, line 2 differs from a/one.txt, if only in line ends" in refusal(".")


def test_all_bad_files_are_listed_at_once(brat, jsonl, tmp_path):
    brat("a/one", "x")
    (tmp_path / "a/one.txt").unlink()
    (tmp_path / "empty.jsonl").touch()
    jsonl("many.jsonl", *[("x", (0, 2, "A"))] * 50)
    lines = refusal([".", "absent.jsonl"]).splitlines()
    assert len(lines) == 9
    assert "one.ann has no text" in lines[1]
    assert "empty.jsonl is empty" in lines[2]
    assert lines[7].endswith("Later lines were not checked.")
    assert "Cannot read absent.jsonl" in lines[8]


def test_an_unknown_model_is_refused(jsonl):
    assert "no rater 'net'" in refusal(jsonl("a.jsonl", ATAXIA), models=["net"])


def test_limits(brat, jsonl, monkeypatch):
    jsonl("a.jsonl", *(task(_session_id=n) for n in range(collecting.MAX_RATERS + 1)))
    assert "more than 500 raters" in refusal("a.jsonl")
    monkeypatch.setattr(prodigy, "MAX_LINE_BYTES", 20)
    assert "line 1 is longer than the limit" in refusal("a.jsonl")
    brat("b/one", "x" * 21)
    monkeypatch.setattr(brat_format, "MAX_FILE_BYTES", 20)
    assert "one.txt is larger than the limit" in refusal("b")


def test_damaged_files_are_read_soundly_or_refused(brat, jsonl, tmp_path):
    text = "Zoë has gait ataxia"
    brat("a/one", text, "T1\tSIGN 8 12;13 19\tgait ataxia", "A1\tNeg T1")
    own = {"start": 13, "end": 19, "label": "SIGN", "text": "ataxia"}
    jsonl("b.jsonl", {"text": text, "spans": [own], "answer": "accept", "_session_id": "b"})
    rng, pieces = random.Random(0), [b"", b"9", b"-", b"\0", b"\xff", b'"', b"\\ud83d", b"\t", b";"]
    for name in ("a/one.ann", "a/one.txt", "b.jsonl"):
        whole = (tmp_path / name).read_bytes()
        for _ in range(20):
            at = rng.randrange(len(whole))
            damaged = whole[:at] + rng.choice(pieces) + whole[at + rng.randrange(3) :]
            (tmp_path / name).write_bytes(damaged)
            with suppress(ConcordError):
                spans = score_text(".").spans
                assert spans["start"].between(0, spans["end"] - 1).all()
                assert (spans["end"] <= len(text)).all()
        (tmp_path / name).write_bytes(whole)


@pytest.mark.parametrize("end", ["\r", "\r\n", "  \n"])
def test_pubtator_as_an_editor_saves_it(tmp_path, end):
    lines = ["7|t|Gait.", "7|a|It is ataxic.", "7\t12\t18\tataxic\tSIGN\tC1", ""]
    (tmp_path / "a.txt").write_bytes("\n".join(lines).encode())
    (tmp_path / "b.txt").write_bytes(end.join(lines).encode())
    assert score_text(".").pairs[["items", "code_f1"]].to_numpy().tolist() == [[1, 1]]


def test_doccanos_export_as_one_list(jsonl, tmp_path):
    jsonl("a.jsonl", ("ataxic", (0, 6, "SIGN")))
    (tmp_path / "b.json").write_text(
        '[\n {"id": 1, "text": "ataxic", "label": [[0, 6, "SIGN"]]}\n]'
    )
    assert score_text(["a.jsonl", "b.json"]).pairs["label_f1"].tolist() == [1]
