"""How well a model finds the spans of documents that it has not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_concord.agreement.coefficients import FN, FP, TP, f1, ratio
from napari_concord.agreement.intervals import f1_interval
from napari_concord.text.notes import MarkedText, Span


@dataclass(frozen=True)
class Accuracy:
    """By exact spans. Undefined figures are NaN, as is the interval of too few documents."""

    f1: float
    """With the labels as one."""
    low: float
    high: float
    precision: float
    recall: float
    label_f1: float
    """Where span and label must both agree."""
    right_code: float
    """The share with the right code, among the rightly found spans that have one."""


def accuracy(
    documents: Sequence[Sequence[MarkedText]], marked: Iterable[MarkedText], seed: int = 0
) -> Accuracy:
    """`marked` follows the documents' notes. A disputed span counts neither for nor against."""
    counts = np.zeros((len(documents), 2, 3), np.int64)
    codes: list[bool] = []
    notes = [(number, note) for number, own in enumerate(documents) for note in own]
    for (number, note), found in zip(notes, marked, strict=True):
        disputed = set(map(_place, note.disputed))
        given = {_place(span): span for span in found.spans if _place(span) not in disputed}
        true = {(_place(span), span.label) for span in note.spans}
        counts[number, 0] += _counts({place for place, _ in true}, set(given))
        counts[number, 1] += _counts(true, {(place, span.label) for place, span in given.items()})
        codes += (
            given[_place(span)].code == span.code
            for span in note.spans
            if span.code and _place(span) in given
        )
    spans, labelled = counts.sum(axis=0)
    return Accuracy(
        float(f1(spans)),
        *f1_interval(counts[:, 0], seed),
        precision=float(ratio(spans[TP], spans[TP] + spans[FP])),
        recall=float(ratio(spans[TP], spans[TP] + spans[FN])),
        label_f1=float(f1(labelled)),
        right_code=float(ratio(sum(codes), len(codes))),
    )


def _place(span: Span) -> object:
    return span.start, span.end, tuple(span.pieces)


def _counts(true: set, given: set) -> tuple[int, int, int]:
    return len(true & given), len(given - true), len(true - given)
