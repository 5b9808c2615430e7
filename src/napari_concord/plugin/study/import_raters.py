"""The import dialog's question about new raters: is each a person, a reference or a model?"""

from collections.abc import Iterable
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QScrollArea, QWidget

from napari_concord.model.entities import Kind
from napari_concord.model.rater_names import likely_kind
from napari_concord.plugin.names import natural_order
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import label

_KINDS = (
    ("Choose…", None),
    ("A person, with a vote", "people"),
    ("A reference, with none", "references"),
    ("A model, with none", "models"),
)
_MOST_ROWS = 40  # of a crowd, only the names that raise the question are listed


class RaterKinds(QScrollArea):
    """A name such as "ground truth" has no answer until the lead gives one."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        self.choices: dict[str, QComboBox] = {}
        self._answers: dict[str, str | None] = {}

    def fill(self, names: Iterable[str]) -> None:
        """An answer is kept when the files are read again."""
        names = sorted(names, key=natural_order)
        doubted = [name for name in names if likely_kind(name) != Kind.PERSON]
        others = [name for name in names if name not in doubted] * (len(names) <= _MOST_ROWS)
        form, self.choices = fields.form_layout(content := QWidget()), {}
        for name in (*doubted, *others):
            box = self.choices[name] = fields.choice(_KINDS)
            answer = self._answers.get(name, None if name in doubted else "people")
            box.setCurrentIndex(max(box.findData(answer), 0))
            box.currentIndexChanged.connect(lambda _, name=name: self._on_answer(name))
            text = label(name)
            text.setFixedWidth(170)
            form.addRow(text, box)
        self.setWidget(content)

    def unanswered(self) -> list[str]:
        return [name for name, box in self.choices.items() if box.currentData() is None]

    def importing(self) -> dict[str, Any]:
        """As arguments of `import_readings`."""
        return {
            kind: [name for name, box in self.choices.items() if box.currentData() == kind]
            for _, kind in _KINDS
            if kind
        }

    def _on_answer(self, name: str) -> None:
        self._answers[name] = self.choices[name].currentData()
        self.changed.emit()
