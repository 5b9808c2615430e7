"""Marking notes of any number and length, a few at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from napari_concord.text.notes import MarkedText
from napari_concord.text_model.abbreviations import definitions, unmarked_uses
from napari_concord.text_model.codes import Codebook
from napari_concord.text_model.model_file import TextModel, fingerprint
from napari_concord.text_model.network import Network
from napari_concord.text_model.tags import likeliest_spans, tag_names
from napari_concord.text_model.words import Words, passages, split_words

_CHARACTERS_AT_ONCE = 100_000
_NOTES_AT_ONCE = 2_000
_BATCH_PIECES = 1_500


def mark_notes(
    model: TextModel,
    notes: Iterable[MarkedText],
    codebook: Codebook,
    guess: bool = True,
    pause: Callable[[], object] = lambda: None,
) -> Iterator[MarkedText]:
    """The notes in their order, with the model's spans. `pause` is called before each batch."""
    learnt, labels = set(model.trained_on), model.labels
    for group in _groups(notes):
        words = [split_words(note.text) for note in group]
        tables = _probabilities(model.network, words, len(tag_names(labels)), pause)
        for note, own, table in zip(group, words, tables, strict=True):
            spans, certainty = likeliest_spans(own, table, labels)
            defined = definitions(note.text, spans)
            if model.marks_abbreviations:
                starts, ends = set(own.starts), set(own.ends)
                uses = list(unmarked_uses(note.text, spans, defined))
                spans += (use for use in uses if use.start in starts and use.end in ends)
                spans.sort(key=lambda span: span.start)
            yield replace(
                note,
                spans=tuple(codebook.coded(note.text, spans, defined, guess)),
                certainty=certainty,
                trained_on=fingerprint(note.text) in learnt,
            )


def _groups(notes: Iterable[MarkedText]) -> Iterator[list[MarkedText]]:
    group, characters = [], 0
    for note in notes:
        group.append(note)
        characters += len(note.text)
        if characters >= _CHARACTERS_AT_ONCE or len(group) == _NOTES_AT_ONCE:
            yield group
            group, characters = [], 0
    yield group


def _probabilities(
    network: Network, notes: Sequence[Words], tags: int, pause: Callable[[], object]
) -> list[np.ndarray]:
    """For each note, a row for each word. Passages of like length share a batch."""
    tables = [np.empty((len(words.forms), tags), np.float32) for words in notes]
    waiting = [
        (number, part)
        for number, words in enumerate(notes)
        for part in passages(words, list(map(network.size, words.forms)))
    ]
    waiting.sort(key=lambda each: -each[1].pieces)
    done = 0
    while done < len(waiting):
        pause()
        batch = waiting[done : done + _BATCH_PIECES // max(16, waiting[done][1].pieces)]
        found = network.probabilities([notes[n].forms[part.low : part.high] for n, part in batch])
        for (number, part), rows in zip(batch, found, strict=True):
            own = rows[part.first - part.low : part.last - part.low]
            tables[number][part.first : part.last] = own
        done += len(batch)
    return tables
