"""The findings that the report opens with, in a few lines above the live scores."""

from collections.abc import Sequence
from functools import partial
from time import monotonic

from qtpy.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, QTimer, Signal
from qtpy.QtGui import QPainter, QResizeEvent, QShowEvent
from qtpy.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from napari_concord.analyses.base.result import Finding, Severity
from napari_concord.model.messages import for_window
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.decisions.button import DecideButton
from napari_concord.plugin.dock_parts.dock import section
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.review.report_files import findings_work
from napari_concord.plugin.widgets.text import caption, ring, stack_in, tooltip

_COLOURS = {
    Severity.CRITICAL: "#e0453a",
    Severity.ALERT: "#e0453a",
    Severity.WARNING: "#e09a00",
    Severity.INFO: "#4c8fd6",
}
_FEWEST_LINES = 3
_LOOK_EVERY_MS = 1000
_REST = 4  # times as long as they took, so that in a busy study the live scores come first


class _List(QListWidget):
    """Asks for the height of all its rows, and scrolls only if the tables would lose theirs."""

    def sizeHint(self) -> QSize:
        return QSize(100, self.maximumHeight())


class _WholeRows(QStyledItemDelegate):
    """A finding that would be cut in half waits for the scroll bar."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        if option.rect.top() <= 0 or option.rect.bottom() <= self._view.viewport().height():
            super().paint(painter, option, index)


class Findings(QWidget):
    """Other terms empty the list at once. After new readings it stays until the next is ready."""

    rater_wanted = Signal(str)  # by true name

    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__()
        self.findings: Sequence[Finding] = ()
        self._workspace, self._live = context.workspace, live
        self._terms: object = None
        self._pulse: object = None  # the study's, as of the findings
        self._rested_s = 0.0
        self._rater: str | None = None  # of the finding that was clicked
        self.list = _List(wordWrap=True, iconSize=QSize(10, 10))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerItem)
        self.list.setItemDelegate(_WholeRows(self.list))
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the tissue
        self.list.itemClicked.connect(self._on_clicked)
        fold = section("Findings", self.list, expanded=True)
        self.heading = fold.heading
        self.decide = DecideButton(context)
        self.decide.button.setMinimumWidth(1)  # a long name must not widen the dock
        stack_in(self, fold, self.decide).setSpacing(2)
        self._job = context.job(report=False)
        self._job.failed.connect(self._on_failed)
        self._timer = QTimer(self, singleShot=True, interval=_LOOK_EVERY_MS)
        self._timer.timeout.connect(self._follow)
        live.changed.connect(self._follow)
        live.refined.connect(self._follow)
        self._workspace.structure_changed.connect(self._follow)
        self._workspace.editor_changed.connect(self._follow)
        self._show(())
        self._follow()

    def follow_rater(self, rater: str | None) -> None:
        """A decision must never be offered on one person while another is on show."""
        if rater != self._rater:
            self.list.clearSelection()
            self.decide.set_rater(None)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _follow(self) -> None:
        workspace, live = self._workspace, self._live
        terms = (live.terms, workspace.masked) if workspace.study and live.board else None
        if terms != self._terms:
            self._job.cancel()
            self._terms, self._pulse, self._rested_s = terms, None, 0.0
            self._show(())
        behind = terms is not None and self._pulse != live.pulse
        held = workspace.editing is not None  # a click must not compete with them
        if behind and not held and self.isVisible() and not self._job.running:
            if not live.is_refined or monotonic() < self._rested_s:
                self._timer.start()
            else:
                done = partial(self._on_found, live.pulse, monotonic())
                self._job.start(findings_work(workspace, live), done)
        title = counted(len(self.findings), "finding") if self.findings else "Findings"
        if behind:
            title += " (paused while you annotate)" if held else " (computing…)"
        self.heading.setText(title)

    def _on_found(self, pulse: object, started_s: float, findings: list[Finding]) -> None:
        self._pulse, self._rested_s = pulse, monotonic() + _REST * (monotonic() - started_s)
        self._show(findings)
        self._follow()

    def _on_failed(self, message: str) -> None:
        reason = masked_text(self._workspace, message)
        self._on_found(self._live.pulse, monotonic(), [Finding(reason, (), Severity.WARNING)])

    def _show(self, findings: Sequence[Finding]) -> None:
        if findings != self.findings:
            self.findings = findings
            self.list.clear()
            self.decide.set_rater(None)
            for each in findings:
                item = QListWidgetItem(
                    ring(_COLOURS[each.severity]), for_window(each.headline), self.list
                )
                item.setToolTip(
                    tooltip("\n".join(map(for_window, [each.headline, *each.evidence])))
                )
        self._fit()

    def _fit(self) -> None:
        self.list.doItemsLayout()
        needed_px = sum(
            self.list.visualItemRect(self.list.item(at)).height() for at in range(self.list.count())
        )
        needed_px += needed_px and 2 * self.list.frameWidth()
        self.list.setMinimumHeight(min(needed_px, _FEWEST_LINES * self.fontMetrics().lineSpacing()))
        self.list.setMaximumHeight(needed_px)
        self.list.updateGeometry()

    def _on_clicked(self, item: QListWidgetItem) -> None:
        workspace, finding = self._workspace, self.findings[self.list.row(item)]
        names = {workspace.rater_name(each.id): each.name for each in workspace.raters.values()}
        rater = self._rater = names.get(finding.rater or "")
        self.decide.set_rater(rater, for_window(finding.headline))
        self.decide.button.setText(caption(f"Decide on the work of {finding.rater}"))
        if rater:
            self.rater_wanted.emit(rater)
