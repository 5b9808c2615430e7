"""Asking the lead's name, once."""

from qtpy.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from napari_concord.model.person import given_name, remember_name
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.text import button, tooltip
from napari_concord.plugin.workspace import Workspace

NAME_TIP = "The study's log records it with each of your decisions. You are asked only once."


def take_name(workspace: Workspace, name: str) -> None:
    """Save the lead's name, and log under it from now on."""
    name = remember_name(name)
    if workspace.study and workspace.is_lead:
        workspace.study.actor = name
        workspace.structure_changed.emit()


class NamePrompt(QWidget):
    """One line that asks the lead's name until it is known. A dialog would stop their work."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(toolTip=tooltip(NAME_TIP))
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
        if not self._is_wanted():
            self.hide()

    def _is_wanted(self) -> bool:
        return bool(self._workspace.study and self._workspace.is_lead and not given_name())

    def _follow(self) -> None:
        self.setVisible(self._is_wanted())
