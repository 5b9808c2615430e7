"""A note with one set of spans: what a model learns from, and what it gives back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """Offsets are in code points from 0, with the end left out."""

    start: int
    end: int
    label: str
    code: str | None = None
    score: float = 1.0
    """A model's probability that exactly these words are a span with this label."""
    guessed_from: str | None = None
    """If the code is a guess: the nearest known phrase, whose code it is."""
    long_form: str | None = None
    """What the note says that an abbreviation in the span stands for."""


@dataclass(frozen=True)
class Note:
    text: str
    name: str = ""
    """The document that it is, or is a screen of."""
    spans: tuple[Span, ...] = ()
    certainty: float = 1.0
    """A model's probability for its least sure word, whether marked or not."""
