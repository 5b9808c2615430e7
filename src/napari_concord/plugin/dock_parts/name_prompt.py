"""Asking the lead's name, once."""

from qtpy.QtWidgets import QFormLayout, QHBoxLayout, QLineEdit, QWidget

from napari_concord.model.errors import ConcordError
from napari_concord.model.person import given_name, remember_name
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.text import button, tooltip
from napari_concord.plugin.workspace import Workspace

_TIP = "The study's log records it with each of your decisions. You are asked only once."


def take_name(workspace: Workspace, name: str) -> None:
    """Save the lead's name, and log under it from now on."""
    name = remember_name(name)
    if workspace.study and workspace.is_lead:
        workspace.study.actor = name
        workspace.structure_changed.emit()


def _is_wanted(workspace: Workspace) -> bool:
    """A personal login to a server already says who it is."""
    study = workspace.study
    return bool(study and workspace.is_lead and not study.login and not given_name())


class NameField(QLineEdit):
    """A row of a form that records something, which is there only while the name is unknown."""

    def __init__(self, workspace: Workspace, form: QFormLayout) -> None:
        super().__init__(toolTip=tooltip(_TIP), placeholderText="Asked only once")
        self._workspace, self._form = workspace, form
        form.addRow("Your name", self)
        form.setRowVisible(self, _is_wanted(workspace))

    def save(self) -> None:
        if _is_wanted(self._workspace):
            if not self.text().strip():
                raise ConcordError("Fill in your name, which is recorded with what you decide.")
            take_name(self._workspace, self.text())
            self._form.setRowVisible(self, False)


class NamePrompt(QWidget):
    """One line that asks the lead's name until it is known. A dialog would stop their work."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(toolTip=tooltip(_TIP))
        self._workspace = workspace = context.workspace
        self.name = QLineEdit(placeholderText="Your name, for the study's log")
        save = context.guarded(lambda: take_name(workspace, self.name.text()))
        self.save = button("Save", save)
        self.name.returnPressed.connect(save)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.name, 1)
        layout.addWidget(self.save)
        workspace.opened.connect(self._follow)
        workspace.structure_changed.connect(self._follow)
        if not _is_wanted(self._workspace):
            self.hide()

    def _follow(self) -> None:
        self.setVisible(_is_wanted(self._workspace))
