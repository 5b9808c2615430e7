"""Each place where raters differ, in its sentence."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import Any

import pandas as pd

from napari_concord.text.corpus import Corpus
from napari_concord.text.offsets import parsed_fragments

MISSED, BOUNDARY, LABEL = KINDS = ("missed", "boundary", "label")
_COLUMNS = "round screen kind among_people before passage after answers file line".split()  # noqa: SIM905
_CONTEXT = 240  # characters on each side, where no sentence ends sooner
_SHORT_SCREEN = 160
_BREAK = re.compile(r"(?P<stop>[.!?][\"'”’)]*)\s+|[。！？]|\r?\n\s*")  # noqa: RUF001
_TITLE = re.compile(r"\b(?:Dr|Mr|Mrs|Ms|Prof|St|vs|[A-Z])$")


def find_disagreements(corpus: Corpus, marks: pd.DataFrame) -> pd.DataFrame:
    """A row for each run of overlapping spans that not all readers of a screen marked alike.

    Columns: round, screen, kind (one of `KINDS`), among_people (false if only a model differs,
    or only those who corrected one), before, passage, after (together the sentence), answers (a
    line for each), file, line.
    """
    readings = corpus.readings
    readers = readings.groupby(["round", "screen"])["rater"].transform("size").to_numpy()
    alike = marks.groupby(["round", "item", "label"], observed=True)["reading"].transform("size")
    contested = marks[alike < readers[marks["reading"]]]
    contested = contested.join(readings[["file"]], on="reading").assign(
        text_code=readings["text"].to_numpy()[contested["reading"]]
    )
    raters: dict[tuple[int, int], list[str]] = defaultdict(list)
    concerned = readings[readings["screen"].isin(contested["screen"])].sort_values("rater")
    for round, screen, rater in concerned[["round", "screen", "rater"]].itertuples(index=False):
        raters[round, screen].append(rater)
    ordered = contested.sort_values(["round", "screen", "start", "end"]).itertuples(index=False)
    rows = [
        _described(run, raters[key], corpus)
        for key, own in groupby(ordered, lambda mark: (mark.round, mark.screen))
        for run in _overlapping(own)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"among_people": bool})


def _overlapping(marks: Iterable[Any]) -> Iterator[list[Any]]:
    run: list[Any] = []
    end = 0
    for mark in marks:
        if run and mark.start >= end:
            yield run
            run = []
        run.append(mark)
        end = max(end, mark.end)
    yield run


def _described(run: list[Any], raters: Collection[str], corpus: Corpus) -> tuple[object, ...]:
    own: dict[str, list[Any]] = {rater: [] for rater in raters}
    for mark in run:
        own[mark.rater].append(mark)
    sides = defaultdict(list)
    for rater, marks in own.items():
        sides[frozenset((mark.item, mark.label) for mark in marks)].append(rater)
    # People who corrected a pre-fill are set only against each other.
    by_way = [
        [side for side, names in sides.items() if set(names) & people]
        for people in (own.keys() - corpus.models - corpus.assisted, corpus.assisted)
    ]
    of_people = max(by_way, key=len)
    among_people = len(of_people) > 1
    given = [side for side in (of_people if among_people else sides) if side]
    places = {frozenset(item for item, _ in side) for side in given}
    kind = MISSED if len(given) == 1 else LABEL if len(places) == 1 else BOUNDARY

    first, text = run[0], corpus.texts[run[0].text_code]
    answers = "\n".join(
        f"{', '.join(names)}: {', '.join(_quoted(m, text) for m in own[names[0]]) or 'not marked'}"
        for names in sorted(sides.values(), key=lambda names: (not own[names[0]], -len(names)))
    )
    sentence = _sentence(text, first.start, max(mark.end for mark in run))
    where = first.file, first.line
    return first.round, first.screen + 1, kind, among_people, *sentence, answers, *where


def _quoted(mark: Any, text: str) -> str:
    phrase = mark.text
    if isinstance(mark.fragments, str):
        phrase = " … ".join(text[start:end] for start, end in parsed_fragments(mark.fragments))
    # Spaces at the ends stay, since they can be the whole difference between two raters.
    phrase = re.sub(r"\s+", " ", phrase)
    code = getattr(mark, "code", None)
    return f"“{phrase}” {mark.label}" + (f" ({code})" if isinstance(code, str) else "")


def _sentence(text: str, start: int, end: int) -> tuple[str, str, str]:
    """What precedes the passage in its sentence, the passage, and what follows it."""
    low, high = 0, len(text)
    if len(text) > _SHORT_SCREEN or "\n" in text.strip():
        low = max((b.end() for b in _breaks(text, start - _CONTEXT, start)), default=0)
        following = _breaks(text, end - 1, end + _CONTEXT)
        high = next((max(end, b.start() + len(b[0].rstrip())) for b in following), high)
    before = text[max(low, start - _CONTEXT) : start].lstrip("\ufeff")
    after = text[end : min(high, end + _CONTEXT)]
    return (
        "…" * (low < start - _CONTEXT) + before.lstrip(),
        text[start:end],
        after.rstrip() + "…" * (high > end + _CONTEXT),
    )


def _breaks(text: str, low: int, high: int) -> Iterator[re.Match[str]]:
    """Lower case goes on with a sentence, after an abbreviation or a wrapped line."""
    for found in _BREAK.finditer(text, max(low, 0), high):
        after_title = found["stop"] and _TITLE.search(
            text, max(found.start() - 5, 0), found.start()
        )
        if not after_title and not text[found.end() : found.end() + 1].islower():
            yield found
