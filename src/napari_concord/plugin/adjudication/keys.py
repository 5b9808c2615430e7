"""The keys that decide a cell, and buttons that show their action's key."""

from collections.abc import Iterable
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QPushButton, QWidget

from napari_concord.plugin.adjudication.adjudicator import Adjudicator
from napari_concord.plugin.canvas.modes import Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.key_list import KeyList, key_text
from napari_concord.plugin.widgets.text import caption, row, tooltip

_MOUSE = {
    "Click a cell": "Look at it again",
    "Click elsewhere": "Add a cell that everyone missed",
    "Right click": "Reject the cell",
    "Drag": "Pan",
}


def by_verb(actions: Iterable[Action]) -> dict[str, Action]:
    """Actions under the last part of their names, such as "undo"."""
    return {action.name.rpartition(".")[2]: action for action in actions}


def class_actions(adjudicator: Adjudicator) -> dict[int, Action]:
    """By class id. They are named as in Annotate, so a key that is changed there works here."""
    return {
        each.id: Action(
            f"class.{each.name}",
            each.name,
            (each.key.upper(),) if each.key else (),
            partial(adjudicator.set_class, each.id),
        )
        for each in adjudicator.workspace.classes
    }


def cell_actions(adjudicator: Adjudicator) -> dict[str, Action]:
    actions = [
        Action("adjudicate.accept", "Accept", ("A",), adjudicator.accept),
        Action("adjudicate.reject", "Reject", ("X", "Del", "Backspace"), adjudicator.reject),
        Action("adjudicate.skip", "Skip", ("S",), adjudicator.skip),
        Action("adjudicate.comment", "Comment", ("C",), adjudicator.comment_wanted.emit),
        Action("adjudicate.example", "Save as example", ("G",), adjudicator.save_example),
        Action("adjudicate.undo", "Undo", ("Ctrl+Z",), adjudicator.undo),
        Action("adjudicate.redo", "Redo", ("Ctrl+Shift+Z", "Ctrl+Y"), adjudicator.redo),
    ]
    return by_verb(actions)


class AdjudicatorKeys(KeyList):
    """A tab's `mode`, kept up with the study's classes, and the list of its keys."""

    def __init__(self, adjudicator: Adjudicator, name: str, own: Iterable[Action]) -> None:
        mode = Mode(name)
        mode.on_click, mode.on_right_click = adjudicator.click, adjudicator.right_click
        super().__init__(adjudicator.context, mode, _MOUSE)
        self.mode, self._adjudicator = mode, adjudicator
        self._others = [*cell_actions(adjudicator).values(), *own]
        self._classes: object = None
        adjudicator.workspace.opened.connect(self._follow_classes)
        adjudicator.workspace.structure_changed.connect(self._follow_classes)
        self._follow_classes()

    def _follow_classes(self) -> None:
        if self._classes != self._adjudicator.workspace.classes:
            self._classes = self._adjudicator.workspace.classes
            self.mode.actions = [*class_actions(self._adjudicator).values(), *self._others]
            self.refresh()


class ActionButton(QPushButton):
    """It never takes the focus, so that Space cannot press it again by accident."""

    def __init__(
        self, context: WindowContext, action: Action, tip: str = "", *, key_shown: bool = True
    ) -> None:
        super().__init__()
        self._context, self._action, self._tip, self._key_shown = context, action, tip, key_shown
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumWidth(1)
        self.clicked.connect(lambda: context.guarded(action.run)())
        context.keymap.changed.connect(self._show_key)
        self.say(action.label)

    def say(self, text: str) -> None:
        self._text = text
        self._show_key()

    def _show_key(self) -> None:
        key = key_text(self._context, self._action)
        keyed = f"{self._text} ({key})" if key else self._text
        self.setText(caption(keyed if self._key_shown else self._text))
        self.setToolTip(tooltip(self._tip or (f"{self._action.label} ({key})" if key else "")))


def stepper(context: WindowContext, back: Action, place: QLabel, forward: Action) -> QWidget:
    """Two arrows, with a label between them."""
    arrows = [ActionButton(context, action, key_shown=False) for action in (back, forward)]
    for widget, arrow in zip(arrows, "◀▶", strict=True):
        widget.say(arrow)
    place.setAlignment(Qt.AlignmentFlag.AlignCenter)
    steps = row(arrows[0], place, arrows[1])
    for position, stretch in enumerate((1, 7, 1)):
        steps.layout().setStretch(position, stretch)
    return steps
