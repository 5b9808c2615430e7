"""The buttons that write the report, its tables and a rater's feedback sheet."""

import re
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_concord.analyses.base.result import Finding
from napari_concord.api.report import (
    FEEDBACK_WARNING,
    findings_of,
    write_report,
    write_report_tables,
)
from napari_concord.model.entities import Kind
from napari_concord.model.messages import for_window
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.files import choose_folder, choose_target, home_of
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.names import aliases_of, masked_text, natural_order
from napari_concord.plugin.widgets.fields import fill_combo, narrow_combo
from napari_concord.plugin.widgets.text import button, confirm, row
from napari_concord.plugin.workspace import Workspace


def report_terms(workspace: Workspace, live: LiveScores) -> dict[str, Any]:
    """The terms and the names that the window shows, as keywords for `write_report`."""
    view = replace(live.view, radius_um=live.radius_um)
    view = replace(view, anchor=view.anchor or live.confirmed_anchor)
    return asdict(view) | {"aliases": aliases_of(workspace)}


def findings_work(workspace: Workspace, live: LiveScores) -> Callable[[Progress], list[Finding]]:
    """A job's work: the findings that the report would open with."""
    work = partial(findings_of, workspace.actions, **report_terms(workspace, live))
    return lambda _: work()


def report_work(
    workspace: Workspace, live: LiveScores, path: Path, **options: Any
) -> Callable[[Progress], list[str]]:
    """A job's work: writing the report, or with `rater` a feedback sheet. It gives the notices."""
    study, keywords = workspace.actions, report_terms(workspace, live) | options

    def work(progress: Progress) -> list[str]:
        notices: list[str] = []
        with reporting(notify=notices.append):
            write_report(study, path, **keywords)
        return [for_window(notice) for notice in notices]

    return work


class ReportFiles(QWidget):
    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__()
        self._workspace, self._live = context.workspace, live
        self._written: Path | None = None
        self._names: object = None
        self.report = button("Write the report…", self._write_report, "All of it, as one web page.")
        self.tables = button("CSV tables…", self._write_tables, "Every table, in full, unrounded.")
        self.open = button("Open", self._open, "Open what was written last.")
        self.rater = narrow_combo("Whose feedback sheet to write.")
        self.feedback = button("Feedback sheet…", self._write_feedback, FEEDBACK_WARNING)
        self.writing = JobBar(context)
        self.writing.job.started.connect(self._enable)
        self.writing.job.stopped.connect(self._enable)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.writing)
        layout.addWidget(row(self.report, self.tables, self.open))
        layout.addWidget(row(self.rater, self.feedback))
        live.changed.connect(self._list_raters)
        self._workspace.structure_changed.connect(self._list_raters)
        self._list_raters()

    def offer(self, rater: str | None) -> None:
        """Make the rater under review the one whose sheet is offered."""
        if (position := self.rater.findData(rater)) >= 0:
            self.rater.setCurrentIndex(position)

    def _list_raters(self) -> None:
        workspace, board = self._workspace, self._live.board
        names = board and board.scores.rater_names, workspace.masked
        if names != self._names:
            if self._names and workspace.masked and not self.writing.job.running:
                self.writing.say("")  # a file's name may be a rater's
            self._names = names
            people = {each.name for each in workspace.raters.values() if each.kind == Kind.PERSON}
            items = [(workspace.rater_name(name), name) for name in people & {*(names[0] or ())}]
            items.sort(key=lambda item: natural_order(item[0]))
            fill_combo(self.rater, items, self.rater.currentData())
            self._enable()

    def _enable(self) -> None:
        """One file at a time, since starting another would cancel the first."""
        free = self._live.board is not None and not self.writing.job.running
        self.report.setEnabled(free)
        self.tables.setEnabled(free)
        self.feedback.setEnabled(free and self.rater.count() > 0)
        self.open.setEnabled(self._written is not None)

    def _write_report(self) -> None:
        path = self._ask_for_page("Write the report", "report")
        if path and self._workspace.study:
            work = report_work(self._workspace, self._live, path)
            self.writing.run("Writing the report…", work, partial(self._on_report_written, path))

    def _write_tables(self) -> None:
        chosen = choose_folder(self, "Folder for the tables", self._folder())
        if chosen and self._workspace.study:
            folder, terms = _unused(chosen / "tables"), report_terms(self._workspace, self._live)
            work = partial(write_report_tables, self._workspace.actions, folder, **terms)
            done = partial(self._on_tables_written, folder)
            self.writing.run("Writing the tables…", lambda _: work(), done)

    def _write_feedback(self) -> None:
        rater, shown = self.rater.currentData(), self.rater.currentText()
        if not confirm(self, FEEDBACK_WARNING, f"Write the sheet for {shown}"):
            return
        path = self._ask_for_page("Write a feedback sheet", f"feedback {shown}")
        if path and self._workspace.study:
            # The sheet is for its rater, under their own name. It names no colleague.
            work = report_work(self._workspace, self._live, path, rater=rater, aliases={})
            self.writing.run("Writing the sheet…", work, partial(self._on_feedback_written, path))

    def _ask_for_page(self, title: str, stem: str) -> Path | None:
        name = re.sub(r"\W+", "-", stem).strip("-") + ".html"
        return choose_target(self, title, self._folder() / name)

    def _folder(self) -> Path:
        return self._written.parent if self._written else home_of(self._workspace)

    def _on_report_written(self, path: Path, notices: list[str]) -> None:
        self._done(path, f"Wrote {path.name}.")

    def _on_tables_written(self, folder: Path, paths: list[Path]) -> None:
        self._done(folder, f"Wrote {counted(len(paths), 'table')} in {folder}.")

    def _on_feedback_written(self, path: Path, notices: list[str]) -> None:
        self._done(path, f"Wrote {path.name}. {notices[-1]}")
        self._workspace.refresh()

    def _done(self, path: Path, message: str) -> None:
        self._written = path
        self.writing.say(masked_text(self._workspace, message))
        self._enable()

    def _open(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._written)))


def _unused(folder: Path) -> Path:
    """A folder of their own, so that the tables replace none of the user's files."""
    number, free = 1, folder
    while free.exists():
        number += 1
        free = folder.with_name(f"{folder.name}-{number}")
    return free
