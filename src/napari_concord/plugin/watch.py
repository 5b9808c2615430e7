"""Noticing what other windows and commands do to the open study, and when it cannot be reached."""

from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_concord.plugin.jobs import Job
from napari_concord.plugin.workspace import Workspace

_EVERY_MS = 2000


class StudyWatch:
    """Asks from a worker, since a server that has gone away takes long to say so."""

    outage = Signal(str)  # empty while all is well

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace, self._job = workspace, job
        job.failed.connect(self._on_lost)
        timer = QTimer(job, interval=_EVERY_MS)
        timer.timeout.connect(self.look)
        timer.start()

    def look(self) -> None:
        if (study := self._workspace.study) and not self._job.running:
            self._job.start(lambda _: study.revision(), self._on_answer)

    def _on_answer(self, revision: int) -> None:
        self.outage.emit("")
        if revision != self._workspace.revision:
            self._workspace.refresh(readings=True)

    def _on_lost(self, reason: str) -> None:
        study = self._workspace.study
        if study and study.database.link.down:
            reason = (
                "The connection to the study is lost. You can go on with this patch: your edits "
                f"({study.database.link.unsent:,} so far) are kept here, and sent when it returns."
            )
        self.outage.emit(reason)
