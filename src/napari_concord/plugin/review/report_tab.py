"""The Report tab: the report's sections on the terms in use, computed in the background."""

from functools import partial

import pandas as pd
from qtpy.QtCore import Signal
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from napari_concord.analyses.base.result import Document
from napari_concord.api.report import report_document
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.review.report_files import ReportFiles, report_terms
from napari_concord.plugin.review.section_view import SectionView
from napari_concord.plugin.widgets.fields import fill_combo, narrow_combo
from napari_concord.plugin.widgets.text import button, row, tooltip


class ReportTab(QWidget):
    """Other terms replace the figures at once. New readings only offer to, since in a busy study
    the page would never stay still to be read.
    """

    rater_wanted = Signal(str)  # by true name
    patch_wanted = Signal(str)

    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__()
        self.page: Document | None = None
        self._workspace, self._live = context.workspace, live
        self._terms: object = None  # of the page that is shown or on its way
        self._pulse: object = None
        self._title = ""
        self.section = narrow_combo("Which part of the report to show.")
        self.section.activated.connect(self._on_section_chosen)
        self.renew = button("Update", self._compute, "Compute the figures again.")
        self.masking = QCheckBox("Mask names", toolTip=tooltip("In the window, report and tables."))
        self.masking.clicked.connect(lambda: context.workspace.set_masked(self.masking.isChecked()))
        self.working, self.view = JobBar(context), SectionView(context)
        self.working.job.stopped.connect(self._offer_update)
        self.view.row_chosen.connect(self._on_row_chosen)
        self.files = ReportFiles(context, live)
        top = row(self.section, self.renew, self.masking)
        top.layout().setStretch(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        for widget in (top, self.working, self.view, self.files):
            layout.addWidget(widget, int(widget is self.view))
        live.changed.connect(self._follow)
        self._workspace.structure_changed.connect(self._follow)
        self._follow()

    def showEvent(self, event: QShowEvent) -> None:
        if not (event.spontaneous() or self.working.job.running) and self._is_behind():
            self._compute()

    def _present_terms(self) -> object:
        workspace = self._workspace
        return workspace.study, report_terms(workspace, self._live)

    def _is_behind(self) -> bool:
        return self._live.board is not None and (
            self.page is None or self._pulse != self._live.pulse
        )

    def _follow(self) -> None:
        self.masking.setChecked(self._workspace.masked)
        if self._terms != self._present_terms():
            self.working.job.cancel()
            self._show(None)
            if self.isVisible() and self._live.board:
                self._compute()
        self._offer_update()

    def _offer_update(self) -> None:
        """Always on offer, since new training readings change the groups but no score."""
        idle = not self.working.job.running
        self.renew.setEnabled(idle and self._live.board is not None)
        outdated = idle and self.page is not None and self._is_behind()
        self.renew.setText("Out of date: update" if outdated else "Update")

    def _compute(self) -> None:
        workspace = self._workspace
        if workspace.study and workspace.is_lead:
            self._terms, pulse = self._present_terms(), self._live.pulse
            work = partial(
                report_document, workspace.actions, **report_terms(workspace, self._live)
            )
            self.working.run("Computing…", lambda _: work(), partial(self._on_computed, pulse))
            self._offer_update()

    def _on_computed(self, pulse: object, page: Document) -> None:
        self._pulse = pulse
        self._show(page)
        self._offer_update()

    def _show(self, page: Document | None) -> None:
        if page is None and self.page is None:
            return
        self.page = page
        titles = [section.title for section in page.sections] if page else []
        fill_combo(self.section, [(title, title) for title in titles], self._title)
        self.view.show_parts(page.sections[self.section.currentIndex()].parts if page else [])

    def _on_section_chosen(self) -> None:
        self._title = self.section.currentData()
        self._show(self.page)

    def _on_row_chosen(self, values: pd.Series) -> None:
        workspace = self._workspace
        names = {workspace.rater_name(each.id): each.name for each in workspace.raters.values()}
        column = next((name for name in values.index[:2] if name in ("patch", "rater")), None)
        text = str(values.iloc[list(values.index).index(column)]) if column else ""
        if column == "patch":
            self.patch_wanted.emit(text)
        elif text in names:
            self.rater_wanted.emit(names[text])
