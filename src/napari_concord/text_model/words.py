"""Cutting a note into words, and its words into passages that a network can take in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

PASSAGE_PIECES = 128
"""The most that a passage holds. Attention costs little at this length, and updates are many."""
MAX_WORD_PIECES = 12
_CONTEXT_PIECES = 24

# Scripts that are written without spaces: Thai and Lao, kana, and Chinese characters.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Combining accents and the vowel signs of Indic scripts, which \w leaves out.
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0981-\u0dff"
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}]){{1,60}}|[^\s\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Words:
    starts: list[int]
    ends: list[int]
    forms: list[str]
    """Each word, after one space if white space comes before it in the note."""
    breaks: list[bool]
    """Whether a sentence or a line seems to begin with the word."""


@dataclass(frozen=True)
class Passage:
    """The words from `low` to `high` are read, to tag those from `first` to `last`."""

    low: int
    first: int
    last: int
    high: int
    pieces: int


def split_words(text: str) -> Words:
    words = Words([], [], [], [])
    previous, end = "", 0
    # JSON can hold half of an emoji, which no tokenizer takes.
    for found in _WORD.finditer(_SURROGATE.sub("\ufffd", text)):
        word, gap = found[0], text[end : found.start()]
        stop = previous == "。" or "\n" in gap or (bool(gap) and previous in (".", "!", "?"))
        previous, end = word, found.end()
        words.starts.append(found.start())
        words.ends.append(end)
        words.forms.append(f" {word}" if gap or not found.start() else word)
        words.breaks.append(stop and not word[0].islower())
    return words


def passages(words: Words, sizes: Sequence[int]) -> Iterator[Passage]:
    """Whole sentences where they fit. A sentence that must be cut is read with context.

    `sizes` gives each word's number of pieces, from 1 to `MAX_WORD_PIECES`.
    """
    before = [0, *accumulate(sizes)]
    count, first = len(sizes), 0
    while first < count:
        low = first
        while low and not words.breaks[first] and before[first] - before[low] < _CONTEXT_PIECES:
            low -= 1
        high = first
        while high < count and before[high + 1] - before[low] <= PASSAGE_PIECES:
            high += 1
        last = high
        if high < count:
            if whole := next((at for at in range(high, first, -1) if words.breaks[at]), 0):
                last = high = whole
            else:
                while before[high] - before[last] < _CONTEXT_PIECES:
                    last -= 1
        yield Passage(low, first, last, high, before[high] - before[low])
        first = last
