"""A form that stays open until what it asked for is done."""

from collections.abc import Callable
from typing import TypeVar

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from napari_concord.model.progress import Progress
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.widgets.fields import form_layout
from napari_concord.plugin.widgets.text import caption, label

T = TypeVar("T")


class FormDialog(QDialog):
    """Fill `form` and set `submit`. A refusal appears under the fields, which keep their values."""

    shrinks = True  # to its contents, whenever they change

    def __init__(self, context: WindowContext, title: str, action: str, intro: str = "") -> None:
        super().__init__(context.window, windowTitle=title)
        self.context, self.workspace = context, context.workspace
        self.submit: Callable[[], object] = self.accept
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(480)
        self.fields = QWidget()
        self.form = form_layout(self.fields)
        self.bar = JobBar(context)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.ok = buttons.addButton(caption(action), QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.bar.guarded(lambda: self.submit()))
        buttons.rejected.connect(self.reject)
        layout = self._stack = QVBoxLayout(self)
        if intro:  # outside the form, which would take its height from the other rows
            layout.addWidget(label(intro))
        layout.addWidget(self.fields, 1)
        layout.addWidget(self.bar)
        layout.addWidget(buttons)
        self.ok.setDefault(True)  # only now, or the dialog gives Return to the job's Cancel button
        self.bar.job.stopped.connect(self._unlock)
        self.workspace.closing.connect(self._on_study_closing)

    def add_note(self, note: QWidget) -> None:
        """Wrapped text under the fields."""
        self._stack.insertWidget(self._stack.indexOf(self.bar), note)

    def run(
        self, doing: str, work: Callable[[Progress], T], on_done: Callable[[T], object]
    ) -> None:
        """Do the work, close, and only then call `on_done`."""

        def finish(result: T) -> None:
            self.accept()
            self.context.guarded(on_done)(result)

        self.fields.setEnabled(False)
        self.ok.setEnabled(False)
        self.bar.run(doing, work, finish)

    def event(self, event: QEvent) -> bool:
        """Be as high as the fields and the message need; Qt's own guess at wrapped text is not."""
        handled = super().event(event)
        due = self.shrinks and event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show)
        if due and (layout := self.layout()) is not None:
            height = layout.totalHeightForWidth(self.width())
            self.resize(self.width(), max(height, layout.totalMinimumSize().height()))
        return handled

    def open(self) -> None:
        """Start in the first field. Qt would start on a button, since those were made first."""
        super().open()
        for each in self.fields.findChildren(QWidget):
            takes_tab = each.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
            if takes_tab and each.isVisible() and each.isEnabled():
                each.setFocus()
                break

    def done(self, result: int) -> None:
        self.workspace.closing.disconnect(self._on_study_closing)
        self.bar.job.close()
        self.bar.job.deleteLater()
        super().done(result)

    def _unlock(self) -> None:
        if not self.fields.isEnabled():
            self.fields.setEnabled(True)
            self.ok.setEnabled(True)

    def _on_study_closing(self) -> None:
        self.reject()
