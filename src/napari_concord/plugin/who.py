"""Asking who is at the window. It is a matter of trust: a study has no passwords of its own."""

from contextlib import suppress

from qtpy.QtWidgets import QComboBox, QDialog, QLineEdit, QVBoxLayout, QWidget

from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.model.person import given_name, remember_name
from napari_concord.plugin.widgets.text import button, label, row
from napari_concord.store import Study


class WhoDialog(QDialog):
    """Once accepted, `name` is the annotator's, or None for the lead."""

    def __init__(self, parent: QWidget, study: Study) -> None:
        super().__init__(parent, windowTitle="Who are you?")
        self.name: str | None = None
        self._study = study
        people = sorted((r.name for r in study.raters() if r.kind == Kind.PERSON), key=folded)
        self._known = set(map(folded, people))
        self.names = QComboBox()
        self.names.setLineEdit(QLineEdit(placeholderText="Your name"))
        self.names.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.names.addItems(people)
        self.names.setCurrentIndex(-1)
        self.names.editTextChanged.connect(self._on_typed)
        self.annotate = button("Annotate", self._on_annotate, "You will see only your own points.")
        self.annotate.setDefault(True)
        has_team = len(people) > 1 or study.settings.campaign
        leading = "I lead this study" if has_team else "Set up the study"
        self.lead = button(leading, self._on_lead, "You will see everyone's work.")
        self.lead.setAutoDefault(False)
        self.advice = label()
        layout = QVBoxLayout(self)
        for widget in (self.advice, self.names):
            layout.addWidget(widget)
        layout.addWidget(row(self.annotate, self.lead, button("Cancel", self.reject)))
        self.setMinimumWidth(380)
        self._on_typed("")

    def _on_typed(self, text: str) -> None:
        """A slip of the finger would otherwise split one person's work between two raters."""
        is_new = bool(text.strip()) and folded(text) not in self._known
        self.annotate.setEnabled(bool(text.strip()))
        self.annotate.setText("Join the study" if is_new else "Annotate")
        self.advice.setText(
            "Nobody in the study has this name yet."
            if is_new
            else "Choose your name, or type it if you are new."
        )

    def _on_lead(self) -> None:
        if not given_name():
            with suppress(ConcordError):  # such as an empty field; `NamePrompt` then asks
                self._study.actor = remember_name(self.names.currentText())
        self.accept()

    def _on_annotate(self) -> None:
        self.name = self.names.currentText()
        self.accept()
