"""One set of spans for each screen, from its raters' majority or from one of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from napari_concord.model.errors import ConcordError
from napari_concord.text.corpus import Corpus
from napari_concord.text.notes import MarkedText, Span
from napari_concord.text.offsets import parsed_fragments
from napari_concord.text.raters import ASSISTED_SUFFIX, known_raters


@dataclass(frozen=True)
class VotedDocument:
    notes: list[MarkedText]
    raters: int
    """The fewest who voted on one of its screens."""
    assisted: bool
    name: str


def voted_documents(corpus: Corpus, rater: str | None = None) -> list[VotedDocument]:
    """A span needs more than half of the people who completed its screen.

    A person's latest round counts. Corrections of a pre-fill vote only on screens that nobody
    read unassisted.
    """
    readings = corpus.readings
    if rater:
        [name] = known_raters([rater], readings["rater"].cat.categories, "the one to learn from")
        readings = readings[readings["rater"].isin([name, name + ASSISTED_SUFFIX])]
    else:
        readings = readings[~readings["rater"].isin(list(corpus.models))]
    if readings.empty:
        raise ConcordError("Every rater in these files is a model. Add a person's spans.")
    readings = readings.assign(assisted=readings["rater"].isin(list(corpus.assisted)))
    readings = readings.sort_values("round", kind="stable")
    readings = readings.drop_duplicates(["rater", "screen"], keep="last").sort_index()
    readings = readings[
        readings["assisted"] == readings.groupby("screen")["assisted"].transform("min")
    ]

    spans = corpus.spans[corpus.spans["reading"].isin(readings.index)]
    places: dict[int, dict[tuple[int, int, str], list[Any]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for screen, span in zip(readings["screen"][spans["reading"]], spans.itertuples(), strict=True):
        places[screen][span.start, span.end, _text(span.pieces)].append(span)
    usage = spans["label"].value_counts().to_dict()

    screens = readings.groupby("screen", sort=False).agg(
        text=("text", "first"),
        document=("document", "first"),
        name=("name", "first"),
        voters=("rater", "size"),
        assisted=("assisted", "first"),
    )
    by_document: dict[int, list[Any]] = defaultdict(list)
    for row in screens.itertuples():
        by_document[row.document].append(row)
    return [
        VotedDocument(
            [_voted(corpus.texts[row.text], places[row.Index], row.voters, usage) for row in rows],
            min(row.voters for row in rows),
            any(row.assisted for row in rows),
            _text(rows[0].name),
        )
        for rows in by_document.values()
    ]


def _voted(
    text: str, places: dict[tuple[int, int, str], list[Any]], voters: int, usage: dict[str, int]
) -> MarkedText:
    agreed: list[Span] = []
    disputed: list[Span] = []
    for (start, end, pieces), marks in sorted(places.items()):
        lead = 2 * len({mark.reading for mark in marks}) - voters
        if lead < 0:
            continue
        votes = Counter(mark.label for mark in marks)
        best = max(votes, key=lambda label: (votes[label], usage[label], label))
        labels = [best, *(own for own in votes if own != best and 2 * votes[own] > voters)]
        code = _commonest(filter(None, (_text(mark.code) for mark in marks)))
        parts = parsed_fragments(pieces) if pieces else ()
        (agreed if lead else disputed).extend(
            Span(start, end, label, code, pieces=parts) for label in labels
        )
    return MarkedText(text, spans=tuple(agreed), disputed=tuple(disputed))


def _text(value: object) -> str:
    return "" if pd.isna(value) else str(value)


def _commonest(codes: Iterable[str]) -> str | None:
    return next((code for code, _ in Counter(sorted(codes)).most_common(1)), None)
