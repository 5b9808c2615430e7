"""Raters, patches, their histograms and the overlay: what Review and Compare layers share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from napari_concord.agreement.scores import Scores
from napari_concord.model.entities import Kind
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.review.cell_markers import (
    CellMarkers,
    Marks,
    PatchMarks,
    crowd_markers,
    pair_markers,
)
from napari_concord.plugin.review.histogram import Histogram
from napari_concord.plugin.review.overlay import Overlay
from napari_concord.plugin.review.score_table import ScoreTable
from napari_concord.plugin.review.tables import patch_table, rater_f1, rater_table
from napari_concord.plugin.widgets.text import line_label, row, tooltip

# The most points that are worked through without a worker, in about 10 ms.
_MATCHED_AT_ONCE, _GROUPED_AT_ONCE = 30_000, 3_000


class ScoresPanel(QWidget):
    """It asks for a patch with `patch_wanted`, and is told the shown one with `set_patch`."""

    patch_wanted = Signal(int)  # a row of the index's patches
    rater_changed = Signal()

    def __init__(self, context: WindowContext, overlay_name: str) -> None:
        super().__init__()
        self.scores: Scores | None = None
        self.rater: str | None = None  # the true name
        self.patch_row: int | None = None
        self._marks: Sequence[Marks] = []
        self._intervals: pd.DataFrame | None = None
        self._workspace, self._name_of = context.workspace, context.workspace.rater_name
        self._masked = False  # in the tables
        self._drawing = False
        self._step_on: int | None = None  # the patch whose first disagreement is to be shown
        self._drawn: object = None  # what the overlay is of
        self._behind = False  # the tables were hidden when the scores last changed
        self._job = context.job()
        self.raters, self.patches = ScoreTable(), ScoreTable()
        self.raters.chosen.connect(self._on_rater_chosen)
        self.patches.chosen.connect(self._on_patch_chosen)
        self.mf1_histogram, self.kappa_histogram = Histogram("mF1"), Histogram("κ")
        self.histograms = row(self.mf1_histogram, self.kappa_histogram)
        self.title = line_label()
        self.crowd = QCheckBox("Crowd", toolTip=tooltip("Show how many people marked each cell."))
        self.crowd.toggled.connect(lambda _: self._draw())
        self.switches = row(self.title, self.crowd)
        self.switches.layout().setStretch(0, 1)
        self.overlay = Overlay(context, overlay_name)
        self.overlay.ran_out.connect(self._on_ran_out)
        self.column = layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.raters, 1)
        layout.addWidget(self.histograms)
        layout.addWidget(self.patches, 1)
        layout.addWidget(self.switches)
        layout.addWidget(self.overlay)
        layout.addStretch()

    def show_scores(
        self,
        scores: Scores | None,
        marks: Sequence[Marks] = (),
        intervals: pd.DataFrame | None = None,
        *,
        redraw: bool = True,
    ) -> None:
        """`marks` holds the points of each of the index's readings."""
        self.scores, self._marks, self._intervals = scores, marks, intervals
        if scores and self.rater not in scores.rater_names:
            self.rater = _lowest(scores)
            self.rater_changed.emit()
        self._fill_tables()
        if redraw:
            self._draw()

    def set_patch(self, patch_row: int | None) -> None:
        self.patch_row = patch_row
        self.patches.select(patch_row)
        self._mark_histograms()
        self._draw()

    def set_drawing(self, drawing: bool) -> None:
        """Whether the overlay is on the canvas."""
        if drawing != self._drawing:
            self._drawing = drawing
            self._draw()

    def set_single_patch(self, single: bool) -> None:
        """One patch needs one row, and no histograms."""
        self.histograms.setVisible(not single)
        self.patches.limit_rows(1 if single else None)

    def choose_rater(self, rater: str, *, stay: bool = False) -> None:
        """Show a rater on this patch or, unless told to `stay`, their worst if they lack it."""
        self.rater = rater
        self.crowd.setChecked(False)
        self._fill_tables()
        self.raters.select(rater)
        self.rater_changed.emit()
        patch = self._patch()
        if self.scores and not stay and (patch is None or patch.place_of(rater) is None):
            own = rater_f1(self.scores, rater)
            if not np.isnan(own).all():
                self.patch_wanted.emit(int(np.nanargmin(own)))
        self._draw()

    def step_rater(self, by: int) -> None:
        if (rater := self.raters.neighbour(by)) is not None:
            self.choose_rater(rater)

    def step_patch(self, by: int) -> None:
        if (patch_row := self.patches.neighbour(by)) is not None:
            self._on_patch_chosen(patch_row)

    def showEvent(self, event: object) -> None:
        if self._behind:
            self._fill_tables()

    def _on_ran_out(self, again: bool) -> None:
        """Offer the table's next patch that this rater has read, and go there at the next step."""
        table = self.patches.frame
        rows = table.index.tolist()
        later = table.iloc[rows.index(self.patch_row) + 1 if self.patch_row in rows else 0 :]
        if len(later) and not self.crowd.isChecked():
            later = later[later["Rater"].notna()]
        if not again:
            offer = "That was the last patch too. Step on to start this one over."
            if len(later):
                offer = f"Step on again for the next patch, {later['Patch'].iat[0]}."
            self._workspace.hint.emit(f"No more disagreements on this patch. {offer}")
            return
        self._workspace.hint.emit("")
        if len(later):
            self._step_on = int(later.index[0])
            self.patch_wanted.emit(self._step_on)
        else:
            self.overlay.start_over()

    def _show_markers(self, markers: CellMarkers, same: bool) -> None:
        self.overlay.show_markers(markers, same=same)
        wanted, self._step_on = self._step_on, None
        if wanted == self.patch_row:
            self.overlay.start_over()

    def _on_rater_chosen(self, key: object) -> None:
        self.choose_rater(str(key))

    def _on_patch_chosen(self, key: Any) -> None:
        self.patch_wanted.emit(int(key))

    def _fill_tables(self) -> None:
        scores = self.scores
        self._behind = not self.isVisible() and self._masked == self._workspace.masked
        self._masked = self._workspace.masked
        if scores is None:
            self.raters.set_frame(pd.DataFrame())
            self.patches.set_frame(pd.DataFrame())
        elif not self._behind:
            self.raters.set_frame(*rater_table(scores, self._name_of, self._intervals))
            self.raters.limit_rows(len(scores.rater_names) or 1)
            self.patches.set_frame(*patch_table(scores, self.rater))
            if self.raters.current != self.rater:
                self.raters.select(self.rater)
            self.overlay.set_classes(scores.index.classes["name"].tolist())
        self._mark_histograms()

    def _mark_histograms(self) -> None:
        if self.scores is None or self._behind:
            self.mf1_histogram.set_values([])
            self.kappa_histogram.set_values([])
            return
        raters, kappa = self.scores.raters, self.scores.patches["kappa"]
        mf1 = dict(zip(self.scores.rater_names, raters["mf1"].tolist(), strict=True))
        people = raters["mf1"].to_numpy()[raters["kind"].to_numpy() == Kind.PERSON]
        self.mf1_histogram.set_values(people, mf1.get(self.rater or "", np.nan))
        self.kappa_histogram.set_values(kappa.to_numpy(), kappa.get(self.patch_row, np.nan))

    def _patch(self) -> PatchMarks | None:
        if self.scores is None or self.patch_row not in self.scores.selection.patches:
            return None
        return PatchMarks(self.scores, self._marks, self.patch_row)

    def _draw(self) -> None:
        self._job.cancel()
        patch, crowd = self._patch() if self._drawing else None, self.crowd.isChecked()
        subject = self.patch_row, crowd or self.rater
        same, self._drawn = subject == self._drawn, subject
        self.title.setText(self._title())
        if patch is None:
            self.overlay.show_markers(None, self._why_no_patch())
            return
        chosen, place = patch.chosen, patch.place_of(self.rater)
        if reason := self._withheld(patch):
            self.overlay.show_markers(None, reason)
            return
        work: Callable[[], CellMarkers]
        if crowd:
            work = partial(crowd_markers, patch, self._name_of)
        elif place is not None:
            work = partial(pair_markers, patch, place, self._name_of)
        else:
            who = self._name_of(self.rater) if self.rater else "A second rater"
            self.overlay.show_markers(None, f"{who} has not finished this patch.")
            return
        if place is None or crowd or chosen.anchor < 0:
            quick = patch.size([*chosen.others, max(chosen.anchor, 0)]) <= _GROUPED_AT_ONCE
        else:
            quick = patch.size([chosen.anchor, chosen.others[place]]) <= _MATCHED_AT_ONCE
        if quick:
            self._show_markers(work(), same)
            return
        if not same:
            self.overlay.show_markers(None, "Comparing…")
        self._job.start(lambda _: work(), partial(self._show_markers, same=same))

    def _withheld(self, patch: PatchMarks) -> str:
        """Asked just before markers are drawn: why they must not be, if so."""
        return ""

    def _title(self) -> str:
        if self.scores is None or self.scores.anchor is None or self.rater is None:
            return ""
        if self.crowd.isChecked():
            return "Everyone's votes"
        return f"{self._name_of(self.rater)} against {self._name_of(self.scores.anchor)}"

    def _why_no_patch(self) -> str:
        if not self._drawing or self.scores is None:
            return ""
        if self.patch_row is None:
            return "This patch is not a control, so it is not scored."
        if self.scores.selection.by_consensus:
            return "Fewer than two people have finished this patch."
        return "The anchor has not finished this patch."


def _lowest(scores: Scores) -> str | None:
    mf1 = scores.raters["mf1"].to_numpy(float)
    is_model = scores.raters["kind"].to_numpy() == Kind.MODEL  # which comes last
    return scores.rater_names[np.lexsort((mf1, is_model))[0]] if len(mf1) else None
