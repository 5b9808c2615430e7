"""The text model's parts that need no network."""

import random
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from napari_concord.model.progress import no_progress
from napari_concord.text.corpus import read_corpus
from napari_concord.text.majority import voted_documents
from napari_concord.text.notes import MarkedText, Span
from napari_concord.text_model.abbreviations import definitions, spelt_out, unmarked_uses
from napari_concord.text_model.codes import Codebook, learn_codes
from napari_concord.text_model.splitting import held_apart
from napari_concord.text_model.tags import IGNORED, likeliest_spans, tags_of
from napari_concord.text_model.words import (
    MAX_WORD_PIECES,
    PASSAGE_PIECES,
    passages,
    split_words,
)


def span(text, phrase, label="A", **more):
    return Span(text.index(phrase), text.index(phrase) + len(phrase), label, **more)


def documents(**options):
    return voted_documents(read_corpus([Path()], None, ["m"], no_progress), **options)


@pytest.mark.parametrize("seed", range(20))
def test_passages_tag_each_word_once_and_fit_the_network(seed):
    rng = random.Random(seed)
    pieces = [
        "ataxia ",
        "😀",
        "\r\n",
        ". No",
        "e\u0301",
        "頭痛",
        "x" * 200,
        "\ud83d",
        "_",
        "\ufeff",
    ]
    text = "".join(rng.choices(pieces, [rng.random() ** 4 for _ in pieces], k=rng.randrange(900)))
    words = split_words(text)
    kept = "".join(text[start:end] for start, end in zip(words.starts, words.ends, strict=True))
    assert kept == "".join(text.replace("\ufeff", "").split())
    sizes = [rng.choice([1, 1, MAX_WORD_PIECES]) for _ in words.forms]
    parts = list(passages(words, sizes))
    assert [at for part in parts for at in range(part.first, part.last)] == list(range(len(sizes)))
    assert all(sum(sizes[part.low : part.high]) <= PASSAGE_PIECES for part in parts)


def test_spans_come_back_from_their_tags_and_the_rest_are_counted():
    text = "left arm weakness, ataxic; numb hands and feet; hemiplegia or tremor"
    good = [span(text, "left arm weakness"), span(text, "ataxic", "B")]
    bad = [span(text, "arm"), span(text, "plegia"), Span(27, 46, "A", pieces=((27, 31), (42, 46)))]
    words, unlearnt = split_words(text), Counter()
    note = MarkedText(text, spans=(*bad, *good), disputed=(span(text, "tremor"),))
    tags = tags_of(words, note, ["A", "B"], unlearnt)
    assert unlearnt == {"overlapping": 1, "not whole words": 1, "discontinuous": 1}
    untaught = [words.forms[at].strip() for at in np.flatnonzero(tags == IGNORED)]
    assert untaught == ["numb", "feet", "hemiplegia", "tremor"]
    found, certainty = likeliest_spans(words, np.eye(9)[tags.clip(0)], ["A", "B"])
    assert [(own.start, own.end, own.label) for own in found] == [(0, 17, "A"), (19, 25, "B")]
    assert certainty == pytest.approx(1)


def test_the_spans_are_the_likeliest_of_all_that_are_possible():
    words, rng = split_words("a b c d"), np.random.default_rng(0)
    ends = [(o, c) for o, c in zip([0, 0, 1, 1, 0], [0, 1, 1, 0, 0], strict=True)]  # of O B I L U
    possible = [
        tags
        for tags in product(range(5), repeat=4)
        if [*(ends[t][0] for t in tags), 0] == [0, *(ends[t][1] for t in tags)]
    ]
    for table in rng.dirichlet(np.ones(5), (30, 4)):
        best = max(possible, key=lambda tags, table=table: table[range(4), tags].prod())
        spans, _ = likeliest_spans(words, table, ["A"])
        assert tuple(tags_of(words, MarkedText("", spans=tuple(spans)), ["A"], Counter())) == best


def test_the_majority_is_taught_and_a_tie_is_not(jsonl):
    text = "ataxic with tremor and pain"
    ataxic, tremor, pain = (0, 6, "SIGN"), (12, 18, "SIGN"), (23, 27, "SYMPTOM")
    jsonl("a.jsonl", (text, ataxic, tremor), ("tremor", (0, 6, "SIGN")))
    jsonl("b.jsonl", (text, ataxic, pain), ("tremor",))
    jsonl("c.jsonl", (text, (0, 6, "SYMPTOM"), tremor))
    jsonl("m.jsonl", (text, pain))
    helped = {"text": text, "spans": [{"start": 23, "end": 27}], "prefilled_by": "m"}
    jsonl("d.jsonl", helped, {"text": "new", "prefilled_by": "m"})
    first, second, third = documents()
    assert first.notes[0].spans == (Span(*ataxic), Span(*tremor))
    assert (second.notes[0].spans, second.notes[0].disputed) == ((), (Span(0, 6, "SIGN"),))
    assert (first.raters, first.assisted, third.assisted) == (3, False, True)
    assert documents(rater="B")[0].notes[0].spans == (Span(*ataxic), Span(*pain))


def test_the_screens_of_a_note_stay_in_one_set(jsonl):
    span = [{"start": 0, "end": 4}]
    tasks = [{"text": f"line {n} {n % 10}", "spans": span, "doc_id": n % 10} for n in range(50)]
    jsonl("a.jsonl", *tasks), jsonl("m.jsonl", ("x",))
    training, validation = held_apart(documents(), seed=0)
    notes = [{note.text[-1] for d in own for note in d.notes} for own in (training, validation)]
    assert (len(notes[0]), len(notes[1]), notes[0] & notes[1]) == (8, 2, set())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She has multiple sclerosis (MS).", {"MS": "multiple sclerosis"}),
        ("MS (mitral stenosis) was found.", {"MS": "mitral stenosis"}),
        ("In ataxia-telangiectasia (A-T; rare)", {"A-T": "ataxia-telangiectasia"}),
        ("Mild symptoms. Seen today (MS)", {}),
        ("The reflexes (left) and the year (1999)", {}),
    ],
)
def test_definitions(text, expected):
    assert {short: own.long_form for short, own in definitions(text).items()} == expected


def test_an_abbreviation_follows_its_marked_long_form():
    text = "Myotonic dystrophy (DM) is rare. DM-like, but no DMD."
    spans = [span(text, "Myotonic dystrophy")]
    defined = definitions(text, spans)
    assert spelt_out("late DM", defined) == "late Myotonic dystrophy"
    assert [own.start for own in unmarked_uses(text, spans, defined)] == [20, 33]


def test_codes_come_from_the_note_the_table_the_training_or_a_guess():
    seen = "MS, gait ataxia, tremor"
    codes = {"MS": "sclerosis", "gait ataxia": "ataxia", "tremor": "old"}
    note = MarkedText(seen, spans=tuple(span(seen, p, code=code) for p, code in codes.items()))
    table = pd.DataFrame(
        {"concept": ["Tremor", "Stenosis"], "code": ["C1", "C2"]}, ["tremor", "mitral stenosis"]
    )
    book = Codebook(learn_codes([note]), table)
    text = "Mitral stenosis (MS), TREMOR, Gait  ataxia, ataxic gait, fever"
    spans = [span(text, p) for p in ("MS", "TREMOR", "Gait  ataxia", "ataxic gait", "fever")]
    found = book.coded(text, spans, definitions(text), guess=True)
    assert [own.code for own in found] == ["C2", "C1", "ataxia", "ataxia", None]
    assert [own.guessed_from for own in found] == [None, None, None, "gait ataxia", None]
    assert (found[0].long_form, found[0].concept) == ("Mitral stenosis", "Stenosis")
    assert book.coded(text, spans, {}, guess=False)[3].code is None
    assert book.coded(text, spans, {}, guess=False)[0].code == "sclerosis"
