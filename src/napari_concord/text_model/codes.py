"""From a span's words to a code: by a known phrase, or as a guess by the nearest one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from napari_concord.model.names import folded
from napari_concord.text.notes import MarkedText, Span
from napari_concord.text_model.abbreviations import Definition, definitions, spelt_out

LEAST_SIMILARITY = 0.3
"""Below this cosine of two phrases' letter triples, a guess is nearly always wrong."""
_NOTE_BONUS = 0.1
_SIMILARITIES_AT_ONCE = 2**22
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class _Entry:
    phrase: str
    code: str
    concept: str | None = None


def learn_codes(notes: Iterable[MarkedText]) -> dict[str, str]:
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
        known, nearest = {long: self._known(long) for long in longs}, {}
        if guess and self._entries and (unknown := [long for long in known if not known[long]]):
            in_note = {entry.code for entry in known.values() if entry}
            nearest = dict(zip(unknown, self._index.nearest(unknown, in_note), strict=True))
        coded = []
        for span, phrase, long in zip(spans, phrases, longs, strict=True):
            span = replace(span, long_form=long if long != phrase else None)
            if entry := known[long]:
                span = replace(span, code=entry.code, concept=entry.concept)
            elif entry := nearest.get(long):
                span = replace(span, code=entry.code, concept=entry.concept)
                span = replace(span, guessed_from=entry.phrase)
            coded.append(span)
        return coded

    def _known(self, phrase: str) -> _Entry | None:
        return self._listed.get(key := folded(phrase)) or self._learnt.get(key)

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self._entries)


class _Index:
    """The known phrases, and each code's phrases taken together, as vectors of letter triples."""

    def __init__(self, entries: Sequence[_Entry]) -> None:
        self._entries = entries
        self._codes = {code: n for n, code in enumerate(dict.fromkeys(own.code for own in entries))}
        self._code_of = np.array([self._codes[entry.code] for entry in entries])
        features = [_features(entry.phrase) for entry in entries]
        pairs = {
            (entry.code, one) for entry, own in zip(entries, features, strict=True) for one in own
        }
        uses = Counter(sorted(one for _, one in pairs))
        self._columns = {one: number for number, one in enumerate(uses)}
        # What many codes share, such as "inherited", says little. The last is for a new triple.
        rarity = (1 + len(self._codes)) / (1 + np.array([*uses.values(), 0]))
        self._weights = (1 + np.log(rarity)) ** 2
        self._phrases = self._vectors(features).T.tocsr()
        members = sparse.csr_array((np.ones(len(entries)), (range(len(entries)), self._code_of)))
        self._profiles = (self._phrases @ members).tocsr()
        self._lengths = np.sqrt((self._profiles * self._profiles).sum(axis=0)).clip(1e-9)

    def nearest(self, phrases: Sequence[str], in_note: Iterable[str]) -> Iterator[_Entry | None]:
        """A code that the note has by a known phrase wins a close call."""
        favoured = _NOTE_BONUS * np.isin(self._code_of, [self._codes[code] for code in in_note])
        step = max(1, _SIMILARITIES_AT_ONCE // len(self._entries))
        for at in range(0, len(phrases), step):
            own = self._vectors(list(map(_features, phrases[at : at + step])))
            by_code = (own @ self._profiles).toarray() / self._lengths
            for row in ((own @ self._phrases).toarray() + by_code[:, self._code_of]) / 2:
                best = int((row + favoured).argmax())
                yield self._entries[best] if row[best] >= LEAST_SIMILARITY else None

    def _vectors(self, features: Sequence[list[str]]) -> sparse.csr_array:
        """Rows of unit length."""
        rows = np.repeat(np.arange(len(features)), list(map(len, features)))
        new = len(self._columns)
        places = np.array([self._columns.get(one, new) for own in features for one in own], int)
        values = self._weights[places]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return sparse.csr_array((values, (rows, places)), shape=(len(features), new + 1))


def _features(phrase: str) -> list[str]:
    """The letter triples of its words, in any order and without accents or a plural's s."""
    plain = unicodedata.normalize("NFKD", phrase.casefold())
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    words = [
        f" {word.removesuffix('s') if len(word) > 3 else word} " for word in _WORD.findall(plain)
    ]
    return sorted({word[at : at + 3] for word in words for at in range(len(word) - 2)})
