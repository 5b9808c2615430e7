"""The shown patch's log, and the export of the whole study's."""

import pandas as pd
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_concord.adjudication.log import describe, logged
from napari_concord.plugin.adjudication.adjudicator import Adjudicator
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.files import choose_target, home_of
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button
from napari_concord.store.history import Edit

_HEIGHT_PX = 170


class LogView(QWidget):
    """Newest first. A click goes to the step's cell."""

    def __init__(self, adjudicator: Adjudicator) -> None:
        super().__init__()
        self._adjudicator = adjudicator
        self._edits: list[Edit] = []
        self.table, self.bar = FrameTable(), JobBar(adjudicator.context)
        self.table.setFixedHeight(_HEIGHT_PX)
        self.table.chosen.connect(adjudicator.context.guarded(self._on_chosen))
        self.export = button("Export the log of all patches…", self._export)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.table, self.export, self.bar):
            layout.addWidget(widget)
        adjudicator.changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        adjudicator, adjudication = self._adjudicator, self._adjudicator.adjudication
        rows, self._edits = [], []
        if adjudication and adjudication.record and self.isVisible():
            for edit, undone in reversed(list(logged(adjudication.record))):
                what = describe(edit, adjudication.ballot.classes) + " (undone)" * undone
                when = f"{edit.at_utc.astimezone():%Y-%m-%d %H:%M}"
                rows.append((when, adjudicator.masked(edit.actor), adjudicator.masked(what)))
                self._edits.append(edit)
        self.table.set_frame(pd.DataFrame(rows, columns=["When", "Who", "What"]))

    def _on_chosen(self, position: int) -> None:
        if self._adjudicator.adjudication:
            self._adjudicator.show(self._adjudicator.adjudication.case_of(self._edits[position]))

    def _export(self) -> None:
        workspace = self._adjudicator.workspace
        suggested = home_of(workspace) / "decisions.csv"
        if workspace.study and (path := choose_target(self, "Export the log", suggested)):
            actions = workspace.actions.adjudication
            self.bar.run(
                "Writing the log…",
                lambda _: actions.write_log(path),
                lambda rows: self.bar.say(f"Wrote {rows:,} rows to {path}."),
            )
