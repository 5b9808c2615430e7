"""Asking which of the study's classes each of a model's classes stands for."""

from collections.abc import Callable, Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QPushButton, QWidget

from napari_concord.detector.class_mapping import Targets
from napari_concord.model.entities import CellClass
from napari_concord.plugin.widgets.text import label, ring


class ClassDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        model_classes: Sequence[str],
        classes: Sequence[CellClass],
        suggested: Targets,
        model: str = "the model",
        teach: Callable[[], object] | None = None,
    ) -> None:
        """With `teach`, that is offered for classes which the model does not know."""
        super().__init__(parent)
        self.setWindowTitle("Pre-fill classes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)
        self._options: list[CellClass | None] = [None, *classes]
        form = QFormLayout(self)
        form.addRow(label(f"These are the classes of {model}. Which is each in this study?"))
        self.choices = [QComboBox() for _ in model_classes]
        for name, choice, target in zip(model_classes, self.choices, suggested, strict=True):
            choice.addItem("(leave out)")
            for each in classes:
                choice.addItem(ring(each.colour), each.name)
            choice.setCurrentIndex(self._options.index(target) if target in classes else 0)
            choice.currentIndexChanged.connect(self._on_chosen)
            caption = label(name)
            caption.setMinimumWidth(110)
            form.addRow(caption, choice)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.ok = QPushButton("Pre-fill")
        buttons.addButton(self.ok, QDialogButtonBox.ButtonRole.AcceptRole)
        if teach:
            form.addRow(label("If yours are other cells, mark a few fields by hand to teach it."))
            self.teach = QPushButton("Teach it", autoDefault=False)
            buttons.addButton(self.teach, QDialogButtonBox.ButtonRole.ActionRole)
            self.teach.clicked.connect(self.reject)
            self.teach.clicked.connect(lambda: teach())
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        self.ok.setDefault(True)
        self._on_chosen()

    @property
    def targets(self) -> Targets:
        return tuple(self._options[choice.currentIndex()] for choice in self.choices)

    def _on_chosen(self, *_: object) -> None:
        self.ok.setEnabled(any(self.targets))
