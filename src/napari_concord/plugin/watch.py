"""Noticing what other windows and commands do to the open study, and when it cannot be reached."""

from functools import partial

from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_concord.model.entities import Reading
from napari_concord.plugin.jobs import Job
from napari_concord.plugin.workspace import Workspace
from napari_concord.store import Study
from napari_concord.store.logins import shared_login_notices

_EVERY_MS = 2000


class StudyWatch:
    """Asks from a worker, since a server that has gone away takes long to say so."""

    outage = Signal(str)  # empty while all is well

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace, self._job = workspace, job
        self._told: tuple[Study | None, str] = None, ""
        job.failed.connect(self._on_lost)
        timer = QTimer(job, interval=_EVERY_MS)
        timer.timeout.connect(self.look)
        timer.start()
        workspace.opened.connect(self._on_opened)
        self._just_opened = False

    def _on_opened(self) -> None:
        self._just_opened = True

    def look(self) -> None:
        study, editor = self._workspace.study, self._workspace.editor
        if study and not self._job.running:
            reading = editor.reading if editor else None
            # Only the lead can act on it, and to an annotator it would be a hint.
            ask = partial(_ask, study, reading, self._just_opened and self._workspace.is_lead)
            self._job.start(lambda _: ask(), partial(self._on_answer, reading))

    def _on_answer(self, asked: Reading | None, answer: tuple[int, bool, list[str]]) -> None:
        (revision, moved, notices), editor = answer, self._workspace.editor
        self._just_opened = False
        self.outage.emit("")
        if notices:
            self._workspace.told.emit(notices)
        # Otherwise it may be a click in this window that moved the reading.
        untouched = editor is not None and editor.reading is asked
        if revision != self._workspace.revision or (moved and untouched):
            self._workspace.refresh(readings=True)
        self._tell_of_kept_edits()

    def _tell_of_kept_edits(self) -> None:
        """Once for each opening, since they may never be sendable and work must go on."""
        study = self._workspace.study
        if study and (notice := study.database.link.notice) and self._told != (study, notice):
            self._told = study, notice
            self._workspace.problem.emit(notice)

    def _on_lost(self, reason: str) -> None:
        study = self._workspace.study
        if study and study.is_offline:
            reason = (
                "The connection to the study is lost. You can go on with this patch: your edits "
                f"({study.unsent_edits:,} so far) are kept here, and sent when it returns."
            )
        self.outage.emit(reason)


def _ask(study: Study, reading: Reading | None, of_logins: bool) -> tuple[int, bool, list[str]]:
    """The study's revision, whether the reading has an edit that this window lacks, and notices."""
    with study.connection():
        notices = shared_login_notices(study) if of_logins else []
        if reading is None:
            return study.revision(), False, notices
        now = study.reading(reading.patch_id, reading.rater_id, reading.round, reading.repeat)
        return study.revision(), now.head != reading.head, notices
