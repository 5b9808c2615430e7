"""The Compare layers dock: live agreement between the Points layers that are already open."""

from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from magicgui.widgets import PushButton
from napari import Viewer
from napari.layers import Image, Layer, Points
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import patch_cells, score, with_kappa_all
from napari_concord.agreement.selection import CONSENSUS
from napari_concord.formats import ReadOptions, check_table
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.plugin.compare.form import Form
from napari_concord.plugin.compare.reading import (
    Marked,
    finest,
    frame_of,
    needs_pixel_size,
    read_layers,
    stated_mpp,
)
from napari_concord.plugin.compare.saving import draft_of, save_study
from napari_concord.plugin.dock_parts.dock import Dock, section
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.files import choose_target, home_of
from napari_concord.plugin.recent import remember
from napari_concord.plugin.review.scores import ScoresPanel
from napari_concord.plugin.widgets.notices import Notices
from napari_concord.plugin.widgets.text import button, stack_in

_WIDTH_PX = 380
_MARKER_PX = 14
_COLOURS = "#ffd400", "#00dcdc", "#ff3df2", "#ff8c00", "#a4e600"  # none is the overlay's
_GATHER_MS = 30  # one edit sends several events
# Pasting sends no `data` event, and a drag none until it ends; both send `set_data`.
_EVENTS = (
    "data",
    "set_data",
    "features",
    "name",
    "scale",
    "translate",
    "rotate",
    "affine",
    "units",
)
_STUDY_IS_OPEN = "A study is open in this window. Its scores are in the Review dock."


@dataclass(frozen=True)
class _Result:
    marked: Marked
    readings: ReadingSet
    scores: Scores
    notices: list[str]


class CompareDock(Dock):
    lead_only = False

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._result: _Result | None = None
        self._watched: list[Layer] = []
        self._job = self.context.job(report=False)
        self._timer = QTimer(self, singleShot=True, interval=_GATHER_MS)
        self.form, self.notices, self.saving = Form(), Notices(), JobBar(self.context)
        self.scores = ScoresPanel(self.context, "comparison")
        self.setMinimumWidth(_WIDTH_PX)
        self.save = PushButton(text="Save as a study…")
        self.add = button("Add a rater", self._add_rater, "A new Points layer, ready to click on.")
        layers = QWidget()
        stack_in(layers, self.form.mapping.native, self.add)
        self.body.addWidget(section("Layers", layers, expanded=True))
        self.body.addWidget(self.form.matching.native)
        self.body.addWidget(self.notices)
        self.body.addWidget(self.scores, 1)
        self.body.addStretch()
        self.body.addWidget(self.save.native)
        self.body.addWidget(self.saving)
        self._connect()
        self._show(None, [])

    def save_as(self, path: Path) -> None:
        """Write the layers as they were last scored, in the background."""
        assert self._result
        image = finest(self._layers())
        frame = self.context.canvas.view.frame
        draft = draft_of(self._result.marked, frame, image if isinstance(image, Image) else None)
        chosen = self._result.scores.selection
        anchor = None if chosen.by_consensus else chosen.anchor
        work = partial(save_study, path, draft, self._result.scores.radius_um, anchor)

        def on_saved(outcome: str) -> None:
            remember(str(path.resolve()), path.name)
            self.saving.say(outcome)

        self.saving.run("Saving…", work, on_saved)

    def _add_rater(self) -> None:
        """Coloured rings, since napari's white discs hide the cells and all look alike."""
        viewer, layers = self.context.viewer, self._layers()
        under = finest(layers)
        taken = {each.name for each in viewer.layers}
        start = sum(isinstance(each, Points) for each in layers) + 1
        number = next(each for each in count(start) if f"Rater {each}" not in taken)
        points = viewer.add_points(
            name=f"Rater {number}",
            ndim=under.ndim,
            scale=under.scale,
            translate=under.translate,
            units=under.units,
            size=_MARKER_PX,
            face_color="transparent",
            border_color=_COLOURS[(number - 1) % len(_COLOURS)],
            border_width=0.2,
        )
        points.mode = "add"

    def _connect(self) -> None:
        viewer = self.context.viewer
        self._timer.timeout.connect(self._rescore)
        self._job.failed.connect(lambda message: self._show(None, [message]))
        self.form.changed.connect(self._ask)
        self.save.changed.connect(self._choose_file)
        self.scores.patch_wanted.connect(self._go_to_plane)
        self.fronted.connect(self._ask)
        self.workspace.opened.connect(self._ask)
        viewer.layers.events.inserted.connect(self._ask)
        viewer.layers.events.removed.connect(self._ask)
        viewer.dims.events.point.connect(self._follow_plane)
        viewer.dims.events.order.connect(self._ask)
        viewer.dims.events.ndisplay.connect(self._ask)

    def _ask(self, *_: object) -> None:
        if not (self.context.closed or self._timer.isActive()):
            self._timer.start()

    def _layers(self) -> list[Layer]:
        own = self.context.canvas.owns
        return [each for each in self.context.viewer.layers if not own(each)]

    def _watch(self, layers: list[Layer]) -> None:
        for layer in {*layers} ^ {*self._watched}:
            for name in _EVENTS if isinstance(layer, Points) else _EVENTS[3:]:
                event = getattr(layer.events, name)
                (event.connect if layer in layers else event.disconnect)(self._ask)
        self._watched = layers

    def _rescore(self) -> None:
        if self.context.closed:
            return
        working = self.in_front and self.workspace.study is None
        layers = self._layers() if working else []
        self._watch(layers)
        self._job.cancel()
        dims = self.context.viewer.dims
        self.scores.set_drawing(working and dims.displayed == (dims.ndim - 2, dims.ndim - 1))
        self.form.set_layers([each for each in layers if isinstance(each, Points)])
        self.add.setEnabled(bool(layers))
        self.form.mpp.visible = needs_pixel_size(layers)
        if not layers:
            nothing = "Open an image first, or drop one on the window."
            self._show(None, [_STUDY_IS_OPEN if self.workspace.study else nothing])
            self.scores.overlay.remove_layers()
            return
        try:
            image = finest(layers)
            mpp = self.form.pixel_size(stated_mpp(image)) if needs_pixel_size(layers) else None
            self.context.canvas.view.frame = frame = frame_of(layers, mpp)
            name = image.name if isinstance(image, Image) else "image"
            marked = read_layers(self.form.choice(), frame, name)
        except ConcordError as error:
            self._show(None, [for_window(message_of(error))])
            return
        work = partial(_score, marked, self.form.anchor.value, self.form.radius_um.value)
        self._job.start(work, lambda result: self._show(result, result.notices))

    def _show(self, result: _Result | None, notices: list[str]) -> None:
        self._result = result
        self.notices.say(notices)
        self.save.enabled = result is not None
        self.scores.setVisible(result is not None)
        self.scores.set_single_patch(result is None or len(result.readings.patches) <= 1)
        if result is None:
            self.scores.show_scores(None)
            return
        readings = result.readings
        self.form.set_raters(readings.raters["name"].tolist())
        self.scores.patch_row = self._plane_row()
        marks = [readings.points(row) for row in range(len(readings.readings))]
        self.scores.show_scores(result.scores, marks)

    def _plane_row(self) -> int | None:
        """The patch that is in view: the only one, or the present plane of a stack."""
        assert self._result
        dims, planes = self.context.viewer.dims, self._result.marked.planes
        for row, name in enumerate(self._result.readings.patches["name"]):
            axes = range(dims.ndim - 2)[-len(planes[name]) :] if len(planes[name]) else []
            steps = [(dims.point[axis], dims.range[axis].step) for axis in axes]
            here, step = np.reshape(steps, (-1, 2)).T
            if (np.abs(planes[name] - here) <= step / 2).all():
                return row
        return None

    def _follow_plane(self) -> None:
        if self._result and not self.context.closed:
            row = self._plane_row()
            if row != self.scores.patch_row:
                self.scores.set_patch(row)

    def _go_to_plane(self, row: int) -> None:
        assert self._result
        place = self._result.marked.planes[self._result.readings.patches["name"].iloc[row]]
        dims = self.context.viewer.dims
        dims.set_point(range(dims.ndim - 2 - len(place), dims.ndim - 2), place.tolist())

    def _choose_file(self) -> None:
        path = choose_target(self, "Save as a study", home_of(self.workspace) / "study.concord")
        if path and self._result:
            with self.workspace.reporting():
                self.save_as(path)


def _score(marked: Marked, anchor: str | None, radius_um: float, progress: Progress) -> _Result:
    """The table passes the checks of an import, so a study saved from it scores the same."""
    checked = check_table(marked.table, ReadOptions())
    readings = ReadingSet.from_table(checked.points)
    names = list(readings.raters["name"])
    if anchor != CONSENSUS and anchor not in names:  # none was chosen, or its layer has gone
        anchor = marked.first_rater if marked.first_rater in names else None
    scores = score(readings, anchor=anchor, radius_um=radius_um, progress=progress)
    scores = with_kappa_all(scores, patch_cells(readings, scores, progress))
    return _Result(marked, readings, scores, [*marked.notices, *checked.notices, *scores.notices])
