"""The Inbox tab of the Review dock: results are merged as they arrive in a folder."""

from datetime import datetime
from functools import partial
from pathlib import Path

import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_concord.api.campaign import StudyCampaign
from napari_concord.campaign.inbox import Arrival, Inbox, set_watched_folder, watched_folder
from napari_concord.campaign.merging import Merged
from napari_concord.model.messages import for_window
from napari_concord.model.progress import no_progress
from napari_concord.model.reporting import reporting
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.files import choose_folder, home_of
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, label, row

_EVERY_MS = 1000
_IDLE = (
    "Choose the folder where annotators' results files arrive. Each is merged as soon as it is "
    "whole, and the scores follow."
)


class InboxPanel(QWidget):
    """It goes on watching behind other tabs, and takes the folder up again with the study."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.workspace = context.workspace
        self._inbox: Inbox | None = None
        self._arrivals: dict[Path, tuple[datetime, Arrival]] = {}  # the latest of each file
        self._job = context.job(report=False)
        self.state, self.detail = label(), label()
        self.watch_button = button("Watch a folder…", context.guarded(self._choose))
        self.stop_button = button("Stop", context.guarded(lambda: self.watch(None)))
        self.table = FrameTable()
        self.table.chosen.connect(lambda _: self._show())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 2)
        for widget in (row(self.watch_button, self.stop_button), self.state):
            layout.addWidget(widget)
        layout.addWidget(self.table, stretch=1)
        layout.addWidget(self.detail)
        self._job.progressed.connect(lambda share: self.state.setText(f"Merging… {share:.0%}"))
        self._job.failed.connect(self.state.setText)
        self.workspace.opened.connect(self._on_opened)
        self.workspace.structure_changed.connect(self._show)
        timer = QTimer(self, interval=_EVERY_MS)
        timer.timeout.connect(self.check)
        timer.start()
        self._on_opened()

    def watch(self, folder: Path | None) -> None:
        """None stops."""
        if study := self.workspace.study:
            self._take_up(folder)
            set_watched_folder(study, folder)

    def check(self) -> None:
        if self._inbox and self.workspace.study and not self._job.running:
            self._job.start(self._inbox.check, self._on_checked)

    def _choose(self) -> None:
        if folder := choose_folder(self, "Watch for results in", home_of(self.workspace)):
            self.watch(folder)

    def _on_opened(self) -> None:
        study = self.workspace.study
        self._take_up(watched_folder(study) if study and self.workspace.is_lead else None)

    def _take_up(self, folder: Path | None) -> None:
        study = self.workspace.study
        self._job.cancel()
        self._inbox, self._arrivals = None, {}
        if study and folder:
            self._inbox = Inbox(folder, partial(_merge, self.workspace.actions.campaign))
        self.watch_button.setEnabled(study is not None)
        self.stop_button.setEnabled(self._inbox is not None)
        self._show()
        self.check()

    def _on_checked(self, arrivals: list[Arrival]) -> None:
        refused = self._inbox.refused if self._inbox else {}
        now = datetime.now()
        latest = self._arrivals | {each.path: (now, each) for each in arrivals}
        kept = {path: each for path, each in latest.items() if each[1].merged or path in refused}
        changed, self._arrivals = arrivals or len(kept) != len(self._arrivals), kept
        if changed:
            self._show()
        self._show_state()
        if any(each.merged and each.merged.readings for each in arrivals):
            self.workspace.refresh(readings=True)

    def _show(self) -> None:
        """Files are named after raters, so their names are masked too."""
        masked = self.workspace.masked
        shown = sorted(self._arrivals.values(), key=lambda e: (not e[1].merged, e[0]), reverse=True)
        rows = [
            (f"{when:%H:%M}", "(masked)" if masked else each.path.stem, _outcome(each))
            for when, each in shown
        ]
        keys = [each.path for _, each in shown]
        self.table.set_frame(pd.DataFrame(rows, keys, ["Time", "File", "Outcome"]))
        told = [each for _, each in shown if each.path == self.table.current] or [
            each for _, each in shown[:1]
        ]
        self.detail.setText("" if masked or not told else _details(told[0]))
        self._show_state()

    def _show_state(self) -> None:
        if self._inbox is None:
            self.state.setText(_IDLE)
            return
        merged = sum(each.merged is not None for _, each in self._arrivals.values())
        refused = len(self._arrivals) - merged
        self.state.setText(
            f"Watching {self._inbox.folder}\n{counted(merged, 'file')} merged"
            + (f", {refused:,} refused." if refused else ".")
        )


def _merge(campaign: StudyCampaign, path: Path) -> Merged:
    """The tab shows the progress through the folder, and each file's notices beside that file."""
    with reporting(no_progress, lambda _: None):
        return campaign.merge(path)


def _outcome(arrival: Arrival) -> str:
    return arrival.merged.outcome if arrival.merged else "⚠ refused"


def _details(arrival: Arrival) -> str:
    if arrival.merged is None:
        return for_window(arrival.refusal).replace(str(arrival.path), arrival.path.name)
    conflict = "Both versions of a conflict are kept. Choose in the Study dock's Campaign tab."
    return "\n".join([*arrival.merged.notices, *([conflict] if arrival.merged.conflicts else [])])
