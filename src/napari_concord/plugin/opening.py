"""Opening a study for someone who has not yet said who they are."""

from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QComboBox, QDialog, QFileDialog, QVBoxLayout, QWidget

from napari_concord.model.entities import Kind
from napari_concord.plugin.desk import Desk
from napari_concord.plugin.launch import open_window, show_study
from napari_concord.plugin.widgets.text import button, label, row
from napari_concord.study import Study

STUDY_SUFFIX = ".concord"


class WhoDialog(QDialog):
    """Once accepted, `name` is the annotator's, or None for the lead."""

    def __init__(self, parent: QWidget, study: Study) -> None:
        super().__init__(parent, windowTitle="Who are you?")
        self.name: str | None = None
        self.names = QComboBox(editable=True)
        self.names.addItems(sorted(r.name for r in study.raters() if r.kind == Kind.PERSON))
        self.names.setCurrentIndex(-1)
        self.names.lineEdit().setPlaceholderText("Your name")
        self.annotate = button("Annotate", self._on_annotate, "You will see only your own points.")
        self.annotate.setDefault(True)
        self.annotate.setEnabled(False)
        self.names.editTextChanged.connect(
            lambda text: self.annotate.setEnabled(bool(text.strip()))
        )
        self.lead = button("I lead this study", self.accept, "You will see everyone's work.")
        self.lead.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(label("Choose your name, or type it if you are new."))
        layout.addWidget(self.names)
        layout.addWidget(row(self.annotate, self.lead, button("Cancel", self.reject)))

    def _on_annotate(self) -> None:
        self.name = self.names.currentText()
        self.accept()


def ask_and_show(desk: Desk, study: Study) -> bool:
    """Show the study to whoever says they are at the window. On Cancel, close it instead."""
    try:
        dialog = WhoDialog(desk.window, study)
        accepted = bool(dialog.exec())
        dialog.deleteLater()
        if accepted:
            show_study(desk, study, study.ensure_rater(dialog.name) if dialog.name else None)
        return accepted
    finally:
        if desk.workspace.study is not study:
            study.close()


def open_location(desk: Desk, location: str | Path) -> None:
    """Open a study by its file or URL. A refusal is shown in the window."""
    with desk.workspace.reporting():
        ask_and_show(desk, Study(location))


def open_in_new_window(location: str, as_rater: str | None, anchor: str | None) -> bool:
    """As `concord open` does. A refusal is raised before any window appears."""
    study = Study(location)
    if as_rater or anchor:
        open_window(study, as_rater, anchor)
        return True
    desk = Desk.of(Viewer(title="Concord"))
    shown = ask_and_show(desk, study)
    if not shown:
        desk.viewer.close()
    return shown


def choose_and_open(desk: Desk) -> None:
    kinds = f"Studies and packets (*{STUDY_SUFFIX});;All files (*)"
    path, _ = QFileDialog.getOpenFileName(desk.window, "Open a study or packet", filter=kinds)
    if path:
        open_location(desk, path)
