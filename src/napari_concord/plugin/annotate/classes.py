"""The class buttons with their keys, counts and densities, and the chosen class's guideline."""

from collections import Counter
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from napari_concord.plugin.annotate.marking import Marking
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.count_lines import show_class_count
from napari_concord.plugin.counting.live_counts import LiveCounts
from napari_concord.plugin.dock_parts.key_list import key_text
from napari_concord.plugin.widgets.text import button, caption, clear_layout, label, ring, tooltip
from napari_concord.store.classes import Example, examples

_PICTURE_PX = 76
_PICTURES_ACROSS = 3
_BUTTON_STYLE = """
QPushButton {{ text-align: left; padding: 3px 110px 3px 6px; border: 2px solid transparent }}
QPushButton:checked {{ border-color: {}; font-weight: bold }}
QLabel {{ background: transparent }}
"""


class ClassButtons(QWidget):
    def __init__(self, context: WindowContext, marking: Marking) -> None:
        super().__init__()
        self.class_actions: list[Action] = []
        self.buttons: dict[int, QPushButton] = {}
        self._live = LiveCounts.of(context)
        self._shown: dict[int, tuple[int, float, bool]] = {}
        self._count_labels: dict[int, QLabel] = {}
        self._context, self._marking = context, marking
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)
        marking.class_chosen.connect(self._show_choice)
        context.keymap.changed.connect(self._show_keys)
        context.canvas.raters.hidden_changed.connect(self._show_keys)
        self._live.changed.connect(self._show_counts)

    @property
    def counts(self) -> Counter[int]:
        """By class id, within the counted area."""
        return self._live.counts

    def rebuild(self) -> None:
        clear_layout(self._layout)
        self.class_actions, self.buttons, self._count_labels, self._shown = [], {}, {}, {}
        for each in self._context.workspace.classes:
            choose = partial(self._marking.choose, each.id)
            keys = (each.key.upper(),) if each.key else ()
            self.class_actions.append(Action(f"class.{each.name}", each.name, keys, choose))
            widget = self.buttons[each.id] = button(
                "", self._context.guarded(choose), each.definition
            )
            widget.setIcon(ring(each.colour))
            widget.setCheckable(True)
            widget.setMinimumWidth(1)
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            widget.setStyleSheet(_BUTTON_STYLE.format(each.colour))
            self._count_labels[each.id] = QLabel()
            inside = QHBoxLayout(widget)
            inside.setContentsMargins(0, 0, 8, 0)
            inside.addWidget(self._count_labels[each.id], alignment=Qt.AlignmentFlag.AlignRight)
            self._layout.addWidget(widget)
        if self._marking.class_id not in self.buttons:
            self._marking.class_id = next(iter(self.buttons), None)
        self._show_keys()
        self._show_choice()
        self._show_counts()

    def _show_keys(self) -> None:
        for (class_id, widget), action in zip(
            self.buttons.items(), self.class_actions, strict=True
        ):
            hidden = "(hidden) " * (class_id in self._context.canvas.raters.hidden_classes)
            widget.setText(caption(f" {key_text(self._context, action)}   {hidden}{action.label}"))

    def _show_choice(self) -> None:
        for class_id, widget in self.buttons.items():
            widget.setChecked(class_id == self._marking.class_id)

    def _show_counts(self) -> None:
        for each in self._context.workspace.classes:
            figures = self.counts[each.id], self._live.area_mm2, self._live.is_rounded
            if each.id in self._count_labels and self._shown.get(each.id) != figures:
                self._shown[each.id] = figures
                show_class_count(self._count_labels[each.id], self._live, each.id, each.name)


class Guideline(QWidget):
    """The definition and reference pictures of the class that the next click will mark."""

    def __init__(self, context: WindowContext, marking: Marking) -> None:
        super().__init__()
        self._workspace, self._marking = context.workspace, marking
        self._examples: list[Example] = []
        self.definition = label()
        self.pictures = QGridLayout()
        self.pictures.setColumnStretch(_PICTURES_ACROSS, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.definition)
        layout.addLayout(self.pictures)
        marking.class_chosen.connect(self._show)

    @property
    def is_empty(self) -> bool:
        return not (self._examples or any(each.definition for each in self._workspace.classes))

    def rebuild(self) -> None:
        self._examples = examples(self._workspace.study) if self._workspace.study else []
        self._show()

    def _show(self) -> None:
        clear_layout(self.pictures)
        for each in self._workspace.classes:
            if each.id == self._marking.class_id:
                self.definition.setText(f"{each.name}: {each.definition or 'no definition.'}")
        chosen = [each for each in self._examples if each.class_id == self._marking.class_id]
        for position, example in enumerate(chosen):
            pixmap = QPixmap()
            pixmap.loadFromData(example.png)
            picture = QLabel(toolTip=tooltip(example.caption))
            picture.setPixmap(
                pixmap.scaled(
                    _PICTURE_PX,
                    _PICTURE_PX,
                    Qt.AspectRatioMode.KeepAspectRatio,
                    Qt.TransformationMode.SmoothTransformation,
                )
            )
            self.pictures.addWidget(picture, *divmod(position, _PICTURES_ACROSS))
