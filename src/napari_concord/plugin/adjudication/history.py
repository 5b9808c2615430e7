"""The shown patch's log, and the export of the whole study's."""

from functools import partial

import pandas as pd
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_concord.campaign.adjudication.log import describe, logged, write_log
from napari_concord.plugin.adjudication.bench import Bench
from napari_concord.plugin.files import choose_target, home_of
from napari_concord.plugin.widgets.job_bar import JobBar
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button
from napari_concord.study.history import Edit

_HEIGHT_PX = 170


class LogView(QWidget):
    """Newest first. A click goes to the step's cell."""

    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._bench = bench
        self._edits: list[Edit] = []
        self.table, self.bar = FrameTable(), JobBar(bench.desk)
        self.table.setFixedHeight(_HEIGHT_PX)
        self.table.chosen.connect(bench.desk.guarded(self._on_chosen))
        self.export = button("Export the log of all patches…", self._export)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.table, self.export, self.bar):
            layout.addWidget(widget)
        bench.changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        bench, adjudication = self._bench, self._bench.adjudication
        rows, self._edits = [], []
        if adjudication and adjudication.record and self.isVisible():
            for edit, undone in reversed(list(logged(adjudication.record))):
                what = describe(edit, adjudication.ballot.classes) + " (undone)" * undone
                when = f"{edit.at_utc.astimezone():%Y-%m-%d %H:%M}"
                rows.append((when, bench.masked(edit.actor), bench.masked(what)))
                self._edits.append(edit)
        self.table.set_frame(pd.DataFrame(rows, columns=["When", "Who", "What"]))

    def _on_chosen(self, position: int) -> None:
        if self._bench.adjudication:
            self._bench.show(self._bench.adjudication.case_of(self._edits[position]))

    def _export(self) -> None:
        study, home = self._bench.workspace.study, home_of(self._bench.workspace)
        if study and (path := choose_target(self, "Export the log", home / "decisions.csv")):
            self.bar.run(
                "Writing the log…",
                partial(write_log, study, path),
                lambda rows: self.bar.say(f"Wrote {rows:,} rows to {path}."),
            )
