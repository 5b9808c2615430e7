"""A window's help when something is wrong: the doctor, the error log and a study's risky place."""

import traceback
from pathlib import Path
from typing import cast

from napari import Viewer
from napari.utils.notifications import Notification, notification_manager
from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtGui import QAction, QFontDatabase
from qtpy.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QMenu,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from napari_concord.model.error_log import log_error
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.places import place_warning
from napari_concord.model.words import counted
from napari_concord.plugin import napari_private
from napari_concord.plugin.jobs import Job
from napari_concord.plugin.workspace import Workspace

_PACKAGE = str(Path(__file__).parents[1])


class Support(QObject):
    """Lasts as long as its window."""

    _failed = Signal(BaseException)  # napari reports an error in whichever thread it happened

    def __init__(self, viewer: Viewer, workspace: Workspace, job: Job) -> None:
        super().__init__(napari_private.main_window(viewer))
        self._workspace, self._job = workspace, job
        self._doctor = QAction("Concord doctor…", self)
        self._doctor.triggered.connect(self._show_doctor)
        menu = viewer.window.help_menu  # which is not kept, or it would keep the viewer alive
        menu.addAction(self._doctor)
        menu.aboutToShow.connect(self._stay_in_menu)
        workspace.opened.connect(self._warn_of_place)
        self._failed.connect(self._on_failed)
        notification_manager.notification_ready.connect(self._on_notification)

    def close(self) -> None:
        notification_manager.notification_ready.disconnect(self._on_notification)

    def _stay_in_menu(self) -> None:
        """napari empties the menu whenever it builds it anew."""
        if isinstance(menu := self.sender(), QMenu):
            menu.addAction(self._doctor)

    def _show_doctor(self) -> None:
        study = self._workspace.study
        window = cast(QWidget, self.parent())
        DoctorDialog(window, self._job, study.path if study else None).open()

    def _warn_of_place(self) -> None:
        study = self._workspace.study
        file = study.database.file if study else None
        if file and not file.read_only and (warning := place_warning(file.path)):
            self._workspace.told.emit([warning])

    def _on_notification(self, notification: Notification) -> None:
        if error := getattr(notification, "exception", None):
            self._failed.emit(error)

    def _on_failed(self, error: BaseException) -> None:
        if isinstance(error, ConcordError):
            self._workspace.problem.emit(for_window(message_of(error)))
        elif self._workspace.study or _PACKAGE in "".join(traceback.format_exception(error)):
            self._workspace.problem.emit(
                f"Something unexpected went wrong. {self._state_of_work()} {log_error(error)} "
                "If the window misbehaves, close it and open it again."
            )

    def _state_of_work(self) -> str:
        study = self._workspace.study
        if study is None:
            return "No study is open, so none has changed. Save any layers of your own."
        if study.database.file and study.database.file.was_replaced:
            return (
                "The study's file was moved or replaced, so your latest work may be missing from "
                "it. Open the study again and check."
            )
        if unsent := study.unsent_edits:
            waiting = f"the server will get {counted(unsent, 'edit')} kept on this computer"
            return f"Your work is safe: {waiting}. Only the last step may need doing again."
        return "Your work is safe: every marker is saved. Only the last step may need doing again."


class DoctorDialog(QDialog):
    def __init__(self, parent: QWidget, job: Job, study: Path | None) -> None:
        from napari_concord.plugin.doctor import examine, report_text

        super().__init__(parent)
        self.setWindowTitle("Concord doctor")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(860, 440)
        self.report = QTextEdit(readOnly=True)
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.report.setPlainText("Checking this computer…")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.setToolTip("The report names no study, image or patient.")
        self.copy.setEnabled(False)
        self.copy.clicked.connect(self._copy)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.report)
        layout.addWidget(buttons)
        self.finished.connect(lambda _: job.cancel())
        job.start(lambda progress: report_text(examine(study, progress)), self._show)

    def _show(self, text: str) -> None:
        self.report.setPlainText(text)
        self.copy.setEnabled(True)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.report.toPlainText())
