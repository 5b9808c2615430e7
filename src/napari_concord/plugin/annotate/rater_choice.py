"""Lets the lead choose whose readings the Annotate dock edits."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QInputDialog

from napari_concord.model.entities import Kind
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.launch import joined

_NOBODY, _NEW = 0, -1


class RaterChoice(QComboBox):
    chosen = Signal(object)  # a Rater, or None

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._workspace = context.workspace
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(context.guarded(self._on_activated))
        context.workspace.editor_changed.connect(self._show_choice)

    def rebuild(self) -> None:
        workspace = self._workspace
        self.clear()
        self.addItem("Annotate as…", _NOBODY)
        people = [each.id for each in workspace.raters.values() if each.kind == Kind.PERSON]
        for rater_id in sorted(people, key=workspace.rater_name) if workspace.is_lead else []:
            self.addItem(workspace.rater_name(rater_id), rater_id)
        self.addItem("A new rater…", _NEW)
        self._show_choice()

    def _show_choice(self) -> None:
        editing = self._workspace.editing
        self.setItemText(0, "Stop annotating" if editing else "Annotate as…")
        self.setCurrentIndex(self.findData(editing.id if editing else _NOBODY))

    def _on_activated(self, index: int) -> None:
        workspace, rater_id = self._workspace, self.itemData(index)
        self._show_choice()
        if rater_id == _NEW and workspace.study:
            name, accepted = QInputDialog.getText(self, "A new rater", "Name:")
            if not accepted:
                return
            rater_id = joined(workspace.study, name).id
            workspace.refresh()
        self.chosen.emit(workspace.raters.get(rater_id))
