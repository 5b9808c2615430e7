"""What the import dialog asks: about the files, about their classes, and about the study."""

from collections.abc import Mapping, Sequence
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QLineEdit, QScrollArea, QSpinBox, QWidget

from napari_concord.formats import FORMATS, ReadOptions
from napari_concord.model.annotations import UNCLASSIFIED
from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import label, tooltip
from napari_concord.store.classes import MAX_CLASSES
from napari_concord.store.importing import Existing
from napari_concord.store.placing import Completed
from napari_concord.store.suggesting import USUAL_PATTERNS, suggest_class

_COMPLETED = (
    ("Ask if the files do not say", None),
    ("Every patch of the slide", Completed.ALL.value),
    ("Those with a point of theirs", Completed.MARKED.value),
    ("The rectangles in their file", Completed.REGIONS.value),
)
_EXISTING = (
    ("Ask", Existing.REFUSE.value),
    ("Keep the study's", Existing.KEEP.value),
    ("Replace them", Existing.REPLACE.value),
)


class ImportForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.pattern = fields.choice(
            [(text, text) for text in ("", *USUAL_PATTERNS)],
            "Takes {rater}, {image} and {round} from each file's path. * stands for any text.",
        )
        self.pattern.setLineEdit(QLineEdit(placeholderText="such as {rater}/{image}.geojson"))
        self.pattern.setCompleter(None)  # type: ignore[arg-type]  # the stub omits Qt's "none"
        self.rater = QLineEdit(placeholderText="if the files name none")
        self.image = QLineEdit(placeholderText="else the file's own name")
        self.cell_class = QLineEdit(placeholderText="for points that have none")
        self.round = QSpinBox(maximum=999_999, specialValueText="as in the files, or the current")
        self.format = fields.choice(
            [
                ("Recognise it", None),
                *sorted(
                    ((each.label, each.name) for each in FORMATS), key=lambda item: item[0].lower()
                ),
            ]
        )
        self.mpp = fields.PixelSizeField("µm; if the study lacks the image")
        self.completed = fields.choice(
            _COMPLETED, "Which patches of a slide each rater completed. The others stay unread."
        )
        self.existing = fields.choice(
            _EXISTING, "Where the study has the reading with other points."
        )
        self.allow_empty = QCheckBox("Empty files count")
        self.allow_empty.setToolTip(tooltip("A file with no points is a reading that found none."))
        self.assisted = QCheckBox("The raters started from a pre-fill")
        form = fields.form_layout(self)
        for name, widget in (
            ("Pattern", self.pattern),
            ("Rater", self.rater),
            ("Image", self.image),
            ("Class", self.cell_class),
            ("Round", self.round),
            ("Format", self.format),
            ("Pixel size", self.mpp),
            ("Completed patches", self.completed),
            ("Differing readings", self.existing),
            ("", self.allow_empty),
            ("", self.assisted),
        ):
            form.addRow(name, widget)
        for signal in (
            *(edit.textChanged for edit in (self.rater, self.image, self.cell_class, self.mpp)),
            *(box.currentIndexChanged for box in (self.format, self.completed, self.existing)),
            *(self.pattern.editTextChanged, self.round.valueChanged),
            *(self.allow_empty.toggled, self.assisted.toggled),
        ):
            signal.connect(lambda _: self.changed.emit())

    def reading(self) -> ReadOptions:
        return ReadOptions(
            pattern=self.pattern.currentText().strip() or None,
            rater=self.rater.text().strip() or None,
            image=self.image.text().strip() or None,
            cell_class=self.cell_class.text().strip() or None,
            round=self.round.value() or None,
            format=self.format.currentData(),
            mpp=self.mpp.value(),
            allow_empty=self.allow_empty.isChecked(),
        )

    def importing(self) -> dict[str, Any]:
        """Classes may be added, since the lead has said of each what it is to become."""
        return {
            "existing": self.existing.currentData(),
            "completed": self.completed.currentData(),
            "assisted": self.assisted.isChecked(),
            "add_classes": True,
        }


class ClassMapping(QScrollArea):
    """A row for each class in the files. An answer is kept when the files are read again."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        self.choices: dict[str, QComboBox] = {}
        self._answers: dict[str, str] = {}

    def fill(self, points: Mapping[str, int], classes: Sequence[CellClass]) -> None:
        """`points` counts each class of the files."""
        if len(points) > MAX_CLASSES:
            raise ConcordError(
                f"The files have {len(points):,} classes, and a study at most {MAX_CLASSES}. "
                "Check that they give each point's class, and not a name of its own."
            )
        known = [each.name for each in classes]
        new = [name for name in points if folded(name) not in map(folded, known)]
        items = [("Choose…", None), *((name, name) for name in known)]
        items += [(f"New class: {name}", name) for name in new]
        form, self.choices = fields.form_layout(content := QWidget()), {}
        for name, count in points.items():
            box = self.choices[name] = fields.choice(items)
            own = name if name == UNCLASSIFIED or not known else None
            answer = self._answers.get(name) or suggest_class(name, known) or own
            box.setCurrentIndex(max(box.findData(answer), 0))
            box.currentIndexChanged.connect(lambda _, name=name: self._on_answer(name))
            text = label(f"{name} ({count:,})")
            text.setFixedWidth(170)
            form.addRow(text, box)
        self.setWidget(content)

    def answers(self) -> dict[str, str | None]:
        return {name: box.currentData() for name, box in self.choices.items()}

    def _on_answer(self, name: str) -> None:
        self._answers[name] = self.choices[name].currentData()
        self.changed.emit()
