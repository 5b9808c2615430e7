"""A note with one set of spans: what a model learns from, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from napari_concord.text.offsets import Fragments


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
    """The span's text with its abbreviations spelt out, as the note defines them."""
    concept: str | None = None
    pieces: Fragments = ()
    """Of a discontinuous span."""


@dataclass(frozen=True)
class MarkedText:
    text: str
    name: str = ""
    """The document that it is, or is a screen of, if that is known."""
    spans: tuple[Span, ...] = ()
    certainty: float = 1.0
    """A model's probability for its least sure word, whether marked or not."""
    disputed: tuple[Span, ...] = ()
    """What exactly half of its raters marked."""
    trained_on: bool = False
    """Whether the model that marked it had learnt from it."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """What else its task held, to be written out with it."""
