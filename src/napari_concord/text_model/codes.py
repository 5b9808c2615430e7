"""From a span's words to a code: by a known phrase, or as a guess by the nearest one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from napari_concord.model.names import folded
from napari_concord.text.notes import Note, Span
from napari_concord.text_model.abbreviations import Definition, definitions, spelt_out

LEAST_SIMILARITY = 0.3
"""Below this cosine of two phrases' letter triples, a guess is nearly always wrong."""
_SIMILARITIES_AT_ONCE = 2**22
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class _Entry:
    phrase: str
    code: str
    concept: str | None = None


def learn_codes(notes: Iterable[Note]) -> dict[str, str]:
    """Each phrase's commonest code, by its folded form."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for note in notes:
        coded = [span for span in note.spans if span.code]
        defined = definitions(note.text, note.spans) if coded else {}
        for span in coded:
            pieces = span.pieces or [(span.start, span.end)]
            phrase = " ".join(note.text[start:end] for start, end in pieces)
            for form in {phrase, spelt_out(phrase, defined)}:
                seen[folded(form)][str(span.code)] += 1
    return {phrase: seen[phrase].most_common(1)[0][0] for phrase in sorted(seen) if phrase}


class Codebook:
    """A look-up table's phrases come before those seen in training."""

    def __init__(self, learnt: Mapping[str, str], lookup: pd.DataFrame | None = None) -> None:
        entries = [
            _Entry(phrase, code, concept if isinstance(concept, str) else None)
            for phrase, concept, code in (() if lookup is None else lookup.itertuples())
        ]
        concepts = {entry.code: entry.concept for entry in entries}
        self._listed = {entry.phrase: entry for entry in entries}
        self._learnt = {
            phrase: _Entry(phrase, code, concepts.get(code))
            for phrase, code in learnt.items()
            if phrase not in self._listed
        }
        self._entries = [*entries, *self._learnt.values()]

    def coded(
        self, text: str, spans: Sequence[Span], defined: dict[str, Definition], guess: bool
    ) -> list[Span]:
        """What the note says of an abbreviation outweighs what it means elsewhere."""
        phrases = [text[span.start : span.end] for span in spans]
        longs = [spelt_out(phrase, defined) for phrase in phrases]
        unknown = sorted({long for long in longs if not self._known(long)}) if guess else []
        nearest = dict(zip(unknown, self._nearest(unknown), strict=True))
        coded = []
        for span, phrase, long in zip(spans, phrases, longs, strict=True):
            span = replace(span, long_form=long if long != phrase else None)
            if entry := self._known(long):
                span = replace(span, code=entry.code, concept=entry.concept)
            elif entry := nearest.get(long):
                span = replace(span, code=entry.code, concept=entry.concept)
                span = replace(span, guessed_from=entry.phrase)
            coded.append(span)
        return coded

    def _known(self, phrase: str) -> _Entry | None:
        return self._listed.get(key := folded(phrase)) or self._learnt.get(key)

    @cached_property
    def _index(self) -> tuple[dict[str, int], np.ndarray, sparse.csr_array]:
        """Each triple's column and weight, and the known phrases as columns of unit length."""
        features = [_features(entry.phrase) for entry in self._entries]
        uses = Counter(feature for own in features for feature in own)
        columns = {feature: number for number, feature in enumerate(uses)}
        # The last weight is that of a triple which no known phrase has.
        weights = 1 + np.log((1 + len(features)) / (1 + np.array([*uses.values(), 0])))
        return columns, weights, _vectors(features, columns, weights).T.tocsr()

    def _nearest(self, phrases: Sequence[str]) -> list[_Entry | None]:
        if not phrases or not self._entries:
            return [None] * len(phrases)
        columns, weights, known = self._index
        found: list[_Entry | None] = []
        step = max(1, _SIMILARITIES_AT_ONCE // len(self._entries))
        for at in range(0, len(phrases), step):
            own = _vectors(list(map(_features, phrases[at : at + step])), columns, weights)
            for row in (own @ known).toarray():
                best = int(row.argmax())
                found.append(self._entries[best] if row[best] >= LEAST_SIMILARITY else None)
        return found


def _features(phrase: str) -> list[str]:
    """The letter triples of its words, in any order and without accents or a plural's s."""
    plain = unicodedata.normalize("NFKD", phrase.casefold())
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    words = [
        f" {word.removesuffix('s') if len(word) > 3 else word} " for word in _WORD.findall(plain)
    ]
    return sorted({word[at : at + 3] for word in words for at in range(len(word) - 2)})


def _vectors(
    features: Sequence[list[str]], columns: Mapping[str, int], weights: np.ndarray
) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(features)), list(map(len, features)))
    places = np.array([columns.get(one, len(columns)) for own in features for one in own], int)
    values = weights[places]
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    return sparse.csr_array((values, (rows, places)), shape=(len(features), len(weights)))
