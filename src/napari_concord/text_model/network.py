"""What training and detection need of a recipe's network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Arrays = dict[str, np.ndarray]
Batch = Sequence[Sequence[str]]
"""Passages, each as the forms of its words."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    least_updates: int
    """A small set of notes is gone through more often, until there have been this many."""
    batch_pieces: int


class Network(Protocol):
    schedule: Schedule

    def size(self, form: str) -> int:
        """How many pieces the network makes of a word."""

    def probabilities(self, batch: Batch) -> list[np.ndarray]:
        """For each passage, a row for each word and a column for each tag."""

    def learn(self, batch: Batch, tags: Sequence[np.ndarray], pace: float, seed: int) -> None:
        """One update, at the share `pace` of the recipe's learning rate."""

    def settings(self) -> dict[str, Any]:
        """JSON from which the same network, without its weights, can be built."""

    def weights(self) -> Arrays: ...

    def set_weights(self, weights: Arrays) -> None: ...

    def moments(self) -> Arrays:
        """The optimiser's state."""

    def set_moments(self, moments: Arrays) -> None: ...
