"""The Scores tab: the shared panel, following a study's scoreboard and shown patch."""

from functools import partial

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QSizePolicy, QTabWidget

from napari_concord.model.entities import Kind, Patch, PatchSet, Reading, State
from napari_concord.model.messages import for_window
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress, no_progress
from napari_concord.plugin.canvas.modes import XY, Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.decisions.button import DecideButton
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.prefill.seen_answers import SeenAnswers
from napari_concord.plugin.review.cell_markers import PatchMarks
from napari_concord.plugin.review.confusion import ConfusionTable
from napari_concord.plugin.review.findings import Findings
from napari_concord.plugin.review.overview import LEGEND, Overview
from napari_concord.plugin.review.scores import ScoresPanel
from napari_concord.plugin.widgets.notices import Notices
from napari_concord.plugin.widgets.text import tooltip
from napari_concord.store import Study
from napari_concord.store.history import points_of

_MOST_RATERS_SHOWN = 2
_LEAST_VIEW_LINES = 12  # the tabs, and a confusion table of three classes
_LOADED_AT_ONCE = 20_000  # points, in a few milliseconds
_PATIENCE_MS = 200  # for the first scores, which say which patch is the worst
_WITHHELD = "Click the model's row to see its answers. Marking this patch then counts as assisted."


class StudyScores(ScoresPanel):
    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__(context, "agreement")
        self._context, self._workspace, self._live = context, context.workspace, live
        self._active = False
        self._seen = SeenAnswers.of(context)
        self._asked: object = None  # the rater whom the user chose, and the editor that was open
        self._points_job = context.job()
        self._points_of: object = None  # whose points are on the canvas
        self._noticed: object = None  # what the notices are of
        self._stand_in: Patch | None = None  # shown until the worst patch is known
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(context.guarded(self._show_stand_in))
        self.overview, self.notices = Overview(context), Notices()
        self.findings = Findings(context, live)
        self.confusion, self.views = ConfusionTable(context, live), QTabWidget()
        self.column.insertWidget(self.column.indexOf(self.patches), self.views, 1)
        self.views.addTab(self.patches, "Patches")
        self.views.addTab(self.confusion, "Confusion")
        self.views.addTab(self.histograms, "Spread")
        self.views.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.views.setMinimumHeight(_LEAST_VIEW_LINES * self.fontMetrics().lineSpacing())
        self.decide = DecideButton(context)
        self.views.setCornerWidget(self.decide)
        self.rater_changed.connect(lambda: self.confusion.set_rater(self.rater))
        self.rater_changed.connect(self._offer_decisions)
        self.rater_changed.connect(lambda: self.findings.follow_rater(self.rater))
        self.column.insertWidget(0, self.findings)
        self.column.insertWidget(1, self.notices)
        self.points = self._switch("Points", "Show both raters' own points, coloured by class.")
        self.slide = self._switch("Slide", "Show the slide's patches, coloured by agreement.")
        self.points.toggled.connect(lambda _: self._show_points())
        self.slide.toggled.connect(context.guarded(self._on_slide_toggled))
        self.mode = Mode("Review", *self._actions(), background=True)
        self.mode.on_click = self._on_click
        self.patch_wanted.connect(context.guarded(self._go_to))
        self.rater_changed.connect(self._show_points)
        context.mouse.hovered.connect(self._on_hovered)
        live.changed.connect(self._on_scores_changed)
        live.refined.connect(self._on_refined)
        live.failed.connect(self._on_failed)
        self._workspace.structure_changed.connect(self._on_structure_changed)
        self._workspace.patch_shown.connect(self._on_patch_shown)
        self._workspace.editor_changed.connect(self._on_editor_changed)
        self._on_scores_changed()
        self._on_patch_shown()

    def set_active(self, active: bool) -> None:
        """Take the canvas and the keys, or leave them to others."""
        if active != self._active:
            self._active = active
            self._context.modes.set_active(self.mode, active)
            self.slide.setChecked(False)
            self.set_drawing(active)
            self._show_points()

    def choose_rater(self, rater: str, *, stay: bool = False) -> None:
        self._asked = rater, self._workspace.editor
        super().choose_rater(rater, stay=stay)

    def _unasked_models(self) -> set[int]:
        """A model's answers sway whoever sees them, so where people read they wait to be asked for.

        While someone marks, they are asked for on each patch.
        """
        workspace, raters = self._workspace, self._workspace.raters.values()
        if all(each.kind != Kind.PERSON for each in raters):
            return set()
        anchor = self.scores.anchor if self.scores else None
        models = [each for each in raters if each.kind == Kind.MODEL and each.name != anchor]
        return {each.id for each in models if (each.name, workspace.editor) != self._asked}

    def _withheld(self, patch: PatchMarks) -> str:
        if self.crowd.isChecked() or patch.place_of(self.rater) is None:
            return ""
        names = self.rater, patch.scores.anchor
        drawn = [each.id for each in self._workspace.raters.values() if each.name in names]
        if self._unasked_models().intersection(drawn):
            return _WITHHELD
        self._seen.note(int(patch.scores.index.patches["id"].iat[patch.chosen.patch]), *drawn)
        return ""

    def _offer_decisions(self) -> None:
        patch = self._workspace.patch
        self.decide.set_rater(
            self.rater if self.scores else None, patch=patch.name if patch else None
        )

    def _switch(self, text: str, tip: str) -> QCheckBox:
        box = QCheckBox(text, toolTip=tooltip(tip))
        self.switches.layout().addWidget(box)
        return box

    def _actions(self) -> list[Action]:
        step, patch, rater = self.overlay.step, self.step_patch, self.step_rater
        return [
            Action("review.next", "Next disagreement", ("N", "Right"), partial(step, 1), True),
            Action("review.back", "Previous disagreement", ("B", "Left"), partial(step, -1), True),
            Action("review.next_patch", "Next patch", ("P",), partial(patch, 1)),
            Action("review.back_patch", "Previous patch", ("Shift+P",), partial(patch, -1)),
            Action("review.next_rater", "Next rater", ("R",), partial(rater, 1)),
            Action("review.back_rater", "Previous rater", ("Shift+R",), partial(rater, -1)),
            Action("review.crowd", "Crowd view, on or off", ("V",), self.crowd.click),
            Action("review.slide", "Overview of the slide, on or off", ("O",), self._toggle_slide),
        ]

    def _toggle_slide(self) -> None:
        if not self.slide.isHidden():
            self.slide.toggle()

    def _on_scores_changed(self) -> None:
        board, workspace = self._live.board, self._workspace
        if board is None:
            self.show_scores(None)
            self._offer_decisions()
            self._say(["Scoring…"] if workspace.study else [])
            self._patience.start()
            return
        if self._stand_in and self._active and workspace.editing is None:
            workspace.show(None)
        self._stand_in = None
        if board.selection is not self._noticed:  # after a click, they wait for `refined`
            self._noticed = board.selection
            self._say(board.notices)
        self.patch_row = board.patch_row(workspace.patch.id) if workspace.patch else None
        self.show_scores(board.scores, board.marks, self._live.intervals)
        self._offer_decisions()
        if workspace.patch is None and workspace.editing is None:
            with workspace.reporting():
                self._show_first_patch()
        elif self.patches.current != self.patch_row:
            self.patches.select(self.patch_row)
        self._show_points()
        if self.slide.isChecked():
            self._show_overview()

    def _on_structure_changed(self) -> None:
        """Names must be masked at once, not when the scores have been loaded again."""
        self._noticed = None
        self._on_scores_changed()

    def _on_failed(self, message: str) -> None:
        self._say([message])

    def _say(self, notices: list[str]) -> None:
        self.notices.say([masked_text(self._workspace, for_window(each)) for each in notices])

    def _on_refined(self) -> None:
        if board := self._live.board:
            self.show_scores(board.scores, board.marks, self._live.intervals, redraw=False)
            self._say(board.notices)

    def _show_stand_in(self) -> None:
        """A large study takes seconds to score, and tissue is better to wait by than nothing."""
        study = self._workspace.study
        if study and self._live.loading.running and self._workspace.patch is None:
            patch = next(iter(study.patches(set=PatchSet.CONTROL) or study.patches()), None)
            self._workspace.show(patch)
            self._stand_in = patch

    def _show_first_patch(self) -> None:
        """The worst patch that the lowest rater read, or else any."""
        assert self._live.board
        if self.rater:
            super().choose_rater(self.rater)
        if self._workspace.patch is None and len(self._live.board.index.patches):
            self._go_to(next(iter(self._live.board.selection.patches), 0))

    def _go_to(self, patch_row: int) -> None:
        study, board = self._workspace.study, self._live.board
        if study and board:
            self._workspace.show(study.patch(int(board.index.patches["id"].iloc[patch_row])))

    def _on_patch_shown(self) -> None:
        board, patch = self._live.board, self._workspace.patch
        self._points_of = self._drawn = self._stand_in = None
        self.overview.clear()
        self.slide.setChecked(False)
        self.slide.setVisible(patch is not None and not patch.is_whole)
        self.set_patch(board.patch_row(patch.id) if board and patch else None)
        self._offer_decisions()
        self._show_points()

    def _on_editor_changed(self) -> None:
        """Whoever is being edited is the rater to watch."""
        editing = self._workspace.editing
        if editing and self.scores and editing.name not in (self.rater, self.scores.anchor):
            self.choose_rater(editing.name, stay=True)

    def _show_points(self) -> None:
        """Without a comparison to draw, a patch would look unread, so its points are shown."""
        workspace, patch = self._workspace, self._workspace.patch
        marks = self._patch()
        ids = {each.name: each.id for each in workspace.raters.values()}
        unasked = set() if self.points.isChecked() else self._unasked_models()
        paired = marks and marks.place_of(self.rater) is not None
        paired = paired and ids.get(self.rater or "") not in unasked
        compared = marks and (self.crowd.isChecked() or paired)
        wanted = self.points.isChecked() or not (compared or workspace.editing)
        if not (workspace.study and patch and self.scores and self._drawing and wanted):
            self._points_job.cancel()
            if self._points_of is not None:
                self._points_of = None
                self._context.canvas.raters.show({})
            return
        chosen = self.scores.selection
        first = [ids[name] for name in (self.rater, chosen.anchor) if name in ids]
        subject = patch.id, first, unasked, chosen.round, self._live.pulse
        if subject != self._points_of:
            self._points_of = subject
            with workspace.reporting():
                readings = _some(workspace.study, patch, first, unasked, chosen.round)
                self._seen.note(patch.id, *(each.rater_id for each in readings))
                self._load_points(workspace.study, readings)

    def _load_points(self, study: Study, readings: list[Reading]) -> None:
        def load(_progress: Progress) -> dict[int, Points]:
            return {each.rater_id: points_of(study, each) for each in readings}

        self._points_job.cancel()
        if sum(each.cells for each in readings) <= _LOADED_AT_ONCE:
            self._context.canvas.raters.show(load(no_progress))
        else:
            self._points_job.start(load, self._context.canvas.raters.show)

    def _on_slide_toggled(self, shown: bool) -> None:
        self.set_drawing(self._active and not shown)
        self._show_points()
        if shown and self._workspace.patch:
            self._show_overview()
            self.overview.fit()
        elif self.overview.patches:
            self.overview.clear()
            self._context.canvas.fit_patch()

    def _show_overview(self) -> None:
        f1_by_id: dict[int, float] = {}
        if self.scores:
            f1 = self.scores.patches["f1"]
            f1_by_id = dict(zip(self.scores.index.patches["id"].iloc[f1.index], f1, strict=True))
        self.overview.outline(f1_by_id)
        self.title.setText("Click a patch to go there")
        self.overlay.detail.setText(LEGEND)

    def _on_click(self, xy: XY) -> None:
        if not self.slide.isChecked():
            self.overlay.pick(xy)
        elif patch := self.overview.at(xy):
            self._workspace.show(patch)

    def _on_hovered(self, xy: XY | None) -> None:
        if self.slide.isChecked():
            patch = self.overview.at(xy)
            self.overlay.detail.setText(self.overview.describe(patch) if patch else LEGEND)


def _some(study: Study, patch: Patch, first: list[int], but: set[int], round: int) -> list[Reading]:
    """A few finished readings of a patch: by the raters in `first`, or failing them by others."""
    finished = partial(study.readings, patch_id=patch.id, state=State.FINISHED, repeat=0)
    readings = finished(rater_id=[each for each in first if each not in but]) or finished()
    readings = [each for each in readings if each.rater_id not in but]
    readings.sort(key=lambda each: (each.round <= round, each.round))
    latest = {reading.rater_id: reading for reading in readings}
    raters = [each for each in first if each in latest] or list(latest)[:_MOST_RATERS_SHOWN]
    return [latest[rater] for rater in raters]
