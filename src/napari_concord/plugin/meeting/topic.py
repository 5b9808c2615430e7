"""The form that says which cells an agenda takes."""

from qtpy.QtWidgets import QCheckBox, QLabel, QSpinBox, QVBoxLayout, QWidget

from napari_concord.adjudication.agenda import MAX_ITEMS, Topic
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.plugin.widgets.fields import fill_combo, narrow_combo
from napari_concord.plugin.widgets.text import row, tooltip
from napari_concord.plugin.workspace import Workspace

_SPLITS = (
    ("No majority", 0.5),
    ("60 : 40 or closer", 0.6),
    ("2 : 1 or closer", 2 / 3),
    ("80 : 20 or closer", 0.8),
    ("Any dissent", 1.0),
)


class TopicForm(QWidget):
    def __init__(self, workspace: Workspace, submit: QWidget) -> None:
        super().__init__()
        self._workspace, usual = workspace, Topic()
        tip = "Take only the cells where this is one of the two commonest answers."
        self.answers = narrow_combo(tip), narrow_combo(tip)
        self.split = narrow_combo("How evenly the people must be split: the winning side first.")
        fill_combo(self.split, _SPLITS, usual.most_agreeing)
        self.cells = QSpinBox(minimum=1, maximum=MAX_ITEMS, value=usual.most_cells, suffix=" cells")
        self.blind = QCheckBox("Blind controls", checked=usual.with_blind)
        self.blind.setToolTip(tooltip("Also take controls that showing would expose."))
        self.decided = QCheckBox("Decided cells", checked=usual.with_decided)
        self.decided.setToolTip(tooltip("Also take cells that were already decided one by one."))
        first = row(self.answers[0], QLabel("against"), self.answers[1])
        second = row(QLabel("Split"), self.split, QLabel("at most"), self.cells)
        for line, position in ((first, 0), (first, 2), (second, 1)):
            line.layout().setStretch(position, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (first, second, row(QLabel("Include"), self.blind, self.decided), submit):
            layout.addWidget(widget)
        workspace.opened.connect(self._show_classes)
        workspace.structure_changed.connect(self._show_classes)
        self._show_classes()

    def topic(self) -> Topic:
        return Topic(
            [box.currentData() for box in self.answers if box.currentData()],
            self.split.currentData(),
            self.cells.value(),
            self.decided.isChecked(),
            self.blind.isChecked(),
        )

    def _show_classes(self) -> None:
        names = [*(each.name for each in self._workspace.classes), NOT_MARKED]
        for box in self.answers:
            fill_combo(
                box, [("Any answer", None), *zip(names, names, strict=True)], box.currentData()
            )
