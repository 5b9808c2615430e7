"""What clicks and keys mean: each dock describes a mode, and the active modes decide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

XY = NDArray[np.float64]
"""A position, shape (2,), or several, shape (n, 2): image pixels, x first."""


@dataclass(frozen=True)
class Action:
    """Something that a key does. A user's own key is remembered under `name`."""

    name: str  # such as "annotate.undo"
    label: str
    keys: tuple[str, ...]  # the defaults, as Qt spells them: "X", "Ctrl+Z", "Return"
    run: Callable[[], object]
    repeats: bool = False  # whether holding the key runs it again
    release: Callable[[], object] | None = None


class Drag(Protocol):
    """Something that the mouse holds."""

    def move(self, xy: XY) -> None: ...

    def drop(self, xy: XY) -> None: ...


class Mode:
    """Keys, and the mouse handlers that a dock sets. Whatever is not handled pans or does nothing.

    A `background` mode gives way to any other for the mouse, and its keys go on working beneath.
    """

    def __init__(self, name: str, *actions: Action, background: bool = False) -> None:
        self.name = name
        self.actions = list(actions)
        self.background = background
        self.on_click: Callable[[XY], object] | None = None
        self.on_right_click: Callable[[XY], object] | None = None
        self.on_lasso: Callable[[XY], object] | None = None  # Shift and drag
        self.on_grab: Callable[[XY], Drag | None] | None = None  # asked at each press


class Modes:
    """The active modes. With none, the canvas is napari's own."""

    changed = Signal()

    def __init__(self) -> None:
        self.always = Mode("View", background=True)  # its keys work in every mode
        self.idle = Mode("Idle")  # its keys work while no mode is active
        self._active: list[Mode] = []

    @property
    def top(self) -> Mode | None:
        """The mode that has the mouse."""
        return self._active[0] if self._active else None

    def is_active(self, mode: Mode) -> bool:
        return mode in self._active

    def set_active(self, mode: Mode, active: bool = True) -> None:
        """Bring a mode to the top, or take it away so that the one before it returns."""
        modes = [mode] * active + [other for other in self._active if other is not mode]
        modes.sort(key=lambda each: each.background)
        if modes != self._active:
            self._active = modes
            self.changed.emit()

    def actions(self) -> list[Action]:
        """What keys can do now, the first claim on a key first."""
        if not self._active:
            return self.idle.actions
        heard = [self._active[0], *(m for m in self._active[1:] if m.background), self.always]
        return [action for mode in heard for action in mode.actions]
