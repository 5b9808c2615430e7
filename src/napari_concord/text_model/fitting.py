"""The training loop, for either recipe."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_concord.text.notes import MarkedText
from napari_concord.text_model.network import Network
from napari_concord.text_model.tags import IGNORED, tags_of
from napari_concord.text_model.words import passages, split_words

_WARM_UP = 0.08
_MOST_EPOCHS = 60


@dataclass(frozen=True)
class Example:
    forms: list[str]
    tags: np.ndarray
    pieces: int


@dataclass
class Position:
    """How far training has come."""

    updates: int = 0
    share: float = 0.0
    """Of the learning rate's schedule, from 0 to 1."""
    seconds: float = 0.0


def examples_of(
    notes: Sequence[MarkedText], labels: Sequence[str], network: Network
) -> list[Example]:
    examples = []
    for note in notes:
        words = split_words(note.text)
        tags = tags_of(words, note, labels, Counter())
        for part in passages(words, list(map(network.size, words.forms))):
            own = np.full(part.high - part.low, IGNORED)
            own[part.first - part.low : part.last - part.low] = tags[part.first : part.last]
            examples.append(Example(words.forms[part.low : part.high], own, part.pieces))
    return examples


def plan(
    examples: Sequence[Example], network: Network, epochs: int | None, seed: int
) -> list[list[np.ndarray]]:
    """For each epoch its batches, as places in `examples`. Like lengths need little padding."""
    schedule, rng = network.schedule, np.random.default_rng(seed)
    sizes = np.array([example.pieces for example in examples])
    # A few notes still give several updates in an epoch.
    count = min(len(sizes), max(4, math.ceil(sizes.sum() / schedule.batch_pieces)))
    enough = min(_MOST_EPOCHS, math.ceil(schedule.least_updates / count))
    planned = []
    for _ in range(epochs or max(schedule.epochs, enough)):
        order = np.argsort(sizes * rng.uniform(0.92, 1.08, len(sizes)))
        cuts = np.searchsorted(sizes[order].cumsum(), np.arange(1, count) * sizes.sum() / count)
        batches = [batch for batch in np.split(order, cuts) if len(batch)]
        planned.append([batches[at] for at in rng.permutation(len(batches))])
    return planned


def fit(
    network: Network,
    examples: Sequence[Example],
    batches: Sequence[np.ndarray],
    position: Position,
    seconds: float,
    seed: int,
) -> Iterator[None]:
    """Go on from `position`, which is kept up to date, and yield after each update.

    Where the batches that are left would outlast `seconds`, the learning rate falls faster, so
    that a model is always a finished one.
    """
    began, earlier, done = time.monotonic(), position.seconds, 0
    while position.updates < len(batches) and position.share < 1:
        chosen = [examples[at] for at in batches[position.updates]]
        rising = (position.share + 1 / len(batches)) / _WARM_UP
        network.learn(
            [example.forms for example in chosen],
            [example.tags for example in chosen],
            min(rising, (1 - position.share) / (1 - _WARM_UP), 1),
            (seed * 1_000_003 + position.updates) % 2**32,
        )
        spent, done = time.monotonic() - began, done + 1
        left = min(len(batches) - position.updates, 1 + (seconds - spent) * done / spent)
        position.share = 1.0 if left <= 1 else position.share + (1 - position.share) / left
        position.updates += 1
        position.seconds = earlier + spent
        yield
