"""Which documents a model learns from, and which are held apart to measure it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import counted
from napari_concord.text.majority import VotedDocument
from napari_concord.text_model.model_file import fingerprint

VALIDATION_SHARE = 0.2
_MOST_VALIDATION_DOCUMENTS = 500

Split = tuple[list[VotedDocument], list[VotedDocument]]


def held_apart(documents: Sequence[VotedDocument], seed: int) -> Split:
    """For validation it prefers unassisted documents, and those that two people read.

    Only those can show whether the model is as good as the people. The draw goes by the texts,
    so it does not depend on the order of the files.
    """
    if len(documents) < 2:
        screens, name = len(documents[0].notes), documents[0].name
        named = f", since all {screens:,} screens name '{name}'" * bool(name and screens > 1)
        raise ConcordError(
            f"There is only one document{named}. It takes one to learn from and another to "
            "measure the model on. Add more notes: a useful model needs a hundred or more.",
            Remedy("Or give others with --validation.", "", "validation"),
            Remedy("If another key names the notes, give --document-key." * bool(named), ""),
        )
    drawn = sorted(documents, key=lambda own: fingerprint(f"{seed} {_first_text(own)}"))
    ranked = sorted(drawn, key=lambda own: (own.assisted, own.raters < 2))
    count = min(math.ceil(VALIDATION_SHARE * len(drawn)), _MOST_VALIDATION_DOCUMENTS)
    if not any(map(has_spans, ranked[count:])):
        # The few spans that there are must go to the learning.
        ranked.sort(key=has_spans)
    return ranked[count:], ranked[:count]


def without_repeats(split: Split, notices: list[str]) -> Split:
    """A document that is in both sets is kept for validation.

    A mere line that both have, such as a heading, is left out of training by itself.
    """
    training, validation = split
    texts = {fingerprint(note.text) for own in validation for note in own.notes}
    names = {own.name for own in validation} - {""}
    kept = [
        replace(own, notes=notes)
        for own in training
        if own.name not in names
        if (notes := [note for note in own.notes if fingerprint(note.text) not in texts])
    ]
    if lost := sum(len(own.notes) for own in training) - sum(len(own.notes) for own in kept):
        notices.append(
            f"Left out of training, since the validation documents hold the same text or note: "
            f"{counted(lost, 'screen')}."
        )
    if not kept:
        raise ConcordError(
            "Every document is also a validation document, so none is left to learn from.",
            Remedy("Leave out --validation, and some are held apart for you.", "", "validation"),
        )
    return kept, validation


def has_spans(document: VotedDocument) -> bool:
    return any(note.spans for note in document.notes)


def _first_text(document: VotedDocument) -> str:
    return min(note.text for note in document.notes)
