"""Spans as a tag for each word, and the likeliest spans from a network's probabilities."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence

import numpy as np

from napari_concord.text.notes import MarkedText, Span
from napari_concord.text_model.words import Words

ROLES = "BILU"  # a span's beginning, inside and last word, and a span of one word
_B, _I, _L, _U = range(4)
_O = 4
IGNORED = -100
"""The tag of a word that teaches nothing. Tag 0 is outside any span."""

OVERLAPPING, DISCONTINUOUS, INSIDE_A_WORD = "overlapping", "discontinuous", "not whole words"


def tag_names(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{role}-{label}" for label in labels for role in ROLES)]


def tags_of(
    words: Words, note: MarkedText, labels: Sequence[str], unlearnt: Counter[str]
) -> np.ndarray:
    """A word has one tag, so the longer of two spans wins. `unlearnt` counts the rest by cause.

    The words of those, and of disputed spans, are not taught as being outside a span either.
    """

    def touched(start: int, end: int) -> slice:
        return slice(bisect_right(words.ends, start), bisect_left(words.starts, end))

    tags = np.zeros(len(words.forms), np.int64)
    left = list(note.disputed)
    for span in sorted(note.spans, key=lambda span: span.start - span.end):
        own = touched(span.start, span.end)
        first, last, cause = own.start, own.stop, ""
        if span.pieces:
            cause = DISCONTINUOUS
        elif first >= last or words.starts[first] < span.start or words.ends[last - 1] > span.end:
            cause = INSIDE_A_WORD
        elif tags[own].any():
            cause = OVERLAPPING
        if cause:
            unlearnt[cause] += 1
            left.append(span)
        else:
            roles = [_U] if last - first == 1 else [_B, *[_I] * (last - first - 2), _L]
            tags[first:last] = 1 + len(ROLES) * labels.index(span.label) + np.array(roles)
    for span in left:
        for piece in span.pieces or [(span.start, span.end)]:
            part = tags[touched(*piece)]
            part[part == 0] = IGNORED
    return tags


def likeliest_spans(
    words: Words, probabilities: np.ndarray, labels: Sequence[str]
) -> tuple[list[Span], float]:
    """The spans, and the probability of the least sure word. A row of `probabilities` is a word.

    Boundaries are settled with the labels as one, or doubt between two labels would lose a span.
    """
    by_label = probabilities[:, 1:].reshape(len(probabilities), len(labels), len(ROLES))
    by_role = np.column_stack([by_label.sum(axis=1), probabilities[:, 0]]).clip(1e-12, 1)
    roles = _best_roles(np.log(by_role).tolist())
    sure = by_role[np.arange(len(roles)), roles]
    firsts = np.flatnonzero((roles == _B) | (roles == _U)).tolist()
    lasts = np.flatnonzero((roles == _L) | (roles == _U)).tolist()
    spans = []
    for first, last in zip(firsts, lasts, strict=True):
        votes = by_label[first : last + 1].sum(axis=(0, 2)) + 1e-12
        score = float(sure[first : last + 1].min() * votes.max() / votes.sum())
        spans.append(
            Span(words.starts[first], words.ends[last], labels[votes.argmax()], score=score)
        )
    return spans, min([float(sure.min(initial=1.0)), *(span.score for span in spans)])


def _best_roles(rows: list[list[float]]) -> np.ndarray:
    """Viterbi's algorithm. After each word a span is either open, or none is."""
    closed, opened = 0.0, -np.inf
    choices = []
    for begin, inside, last, unit, outside in rows:
        alone, role = (outside, _O) if outside >= unit else (unit, _U)
        closing = (closed + alone, role) if closed + alone >= opened + last else (opened + last, _L)
        opening = (
            (closed + begin, _B) if closed + begin >= opened + inside else (opened + inside, _I)
        )
        closed, opened = closing[0], opening[0]
        choices.append((closing[1], opening[1]))
    roles, is_open = [], False
    for choice in reversed(choices):
        roles.append(choice[is_open])
        is_open = roles[-1] in (_I, _L)
    return np.array(roles[::-1], np.int64)
