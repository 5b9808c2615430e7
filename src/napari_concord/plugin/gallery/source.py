"""What a dock hands to the gallery: the cells, and what a click or a key does to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from psygnal import Signal
from qtpy.QtWidgets import QWidget

from napari_concord.agreement.crowd import Ints
from napari_concord.model.entities import Patch
from napari_concord.plugin.canvas.modes import XY, Action


class Tile(NamedTuple):
    patch: Patch
    xy: tuple[float, float]
    colour: str
    caption: str  # a dozen letters fit
    tip: str


class Group(NamedTuple):
    """One tab of the gallery. Only the shown one is asked for its rows, in their order."""

    name: str
    size: int
    rows: Callable[[], Ints]
    colour: str = ""


def _no_tile(row: int) -> Tile:
    raise IndexError(row)


@dataclass(frozen=True)
class Tiles:
    """Only the cells on screen become a `Tile`, so that a million cost little more than ten."""

    subject: object = None  # while it stays the same, so do the tab, the place and the selection
    keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # of each row; they last
    groups: Sequence[Group] = ()
    tile: Callable[[int], Tile] = _no_tile
    note: str = ""  # beside the tabs, or in place of the cells if there are none


class GallerySource(ABC):
    """While `shown`, it keeps `tiles` up to date. Its methods take rows of those."""

    changed = Signal()

    removal = ("annotate.remove", "Remove")  # the name of the action whose key it shares; a label
    options: QWidget | None = None  # goes in the gallery's heading

    def __init__(self) -> None:
        self.tiles, self.shown = Tiles(), False

    def set_shown(self, shown: bool) -> None:
        self.shown = shown
        self.renew()

    def publish(self, tiles: Tiles) -> None:
        self.tiles = tiles
        self.changed.emit()

    def actions(self, selected: Callable[[], Ints]) -> list[Action]:
        """Keys of its own. The active dock's work too."""
        return []

    @abstractmethod
    def renew(self) -> None:
        """Publish the tiles as they now stand, or stop any work if not `shown`."""

    @abstractmethod
    def go_to(self, row: int) -> XY | None:
        """Show the cell's patch. Returns its place, unless the source has centred it itself."""

    @abstractmethod
    def set_class(self, rows: Ints, class_id: int) -> None: ...

    @abstractmethod
    def remove(self, rows: Ints) -> None: ...
