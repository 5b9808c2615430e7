"""The gallery of the open reading. It holds that reading's points, and so is as blind as it."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from qtpy.QtCore import Qt

from napari_concord.agreement.crowd import Floats, Ints
from napari_concord.model.entities import Patch
from napari_concord.model.points import Origin, Points, xy_of
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY, Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.slots import Slots
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.plugin.gallery.source import GallerySource, Group, Tile, Tiles
from napari_concord.plugin.widgets.fields import choice
from napari_concord.plugin.widgets.text import button
from napari_concord.slides import open_slide
from napari_concord.slides.cell_looks import looks_of, oddness

_LEAST_SURE, _ODD = "Least sure first", "Odd ones first"
_ORDER_TIP = (
    "Least sure: the cells marked as unsure, then the proposals that the model doubted most.\n"
    "Odd: after the unsure, the cells whose colours are least like the rest of their class."
)


class _Oddness(NamedTuple):
    ids: Ints  # rising
    values: Floats  # by [id, class id]


class OwnGallery(GallerySource):
    """Its edits are the editor's, so Annotate's Undo takes them back."""

    def __init__(self, context: WindowContext, slots: Slots) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._points: Points | None = None
        self._odd: _Oddness | None = None
        self._waiting: _Oddness | None = None  # found, while the user was already at work
        self._note, self._turn, self._order_chosen = "", 0, False
        self._job = context.job(report=False)
        self._job.failed.connect(self._on_failed)
        self.options = self.order = choice(
            [(each, each) for each in (_LEAST_SURE, _ODD)], _ORDER_TIP
        )
        self.order.setMinimumContentsLength(len(_LEAST_SURE) - 4)
        self.order.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.order.activated.connect(self._on_order_chosen)
        toggle = partial(GalleryDock.toggle, context, self)
        self.button = button("Gallery", toggle, "Check your cells side by side, class by class.")
        slots.tool(self.button)
        slots.keys(Action("annotate.gallery", "Gallery of cells", ("Shift+G",), toggle))
        self._workspace.editor_changed.connect(self._on_editor_changed)
        self._workspace.edited.connect(self._publish)
        self._workspace.structure_changed.connect(self._publish)

    def renew(self) -> None:
        self._job.cancel()
        self._odd, self._waiting, self._note = None, None, ""
        self._turn += 1
        study, editor = self._workspace.study, self._workspace.editor
        if not (self.shown and study and editor):
            self._points = None
            self.publish(Tiles(note="No patch is open."))
            return
        if not self._order_chosen:
            judged = editor.doubts.unsure or np.isfinite(_confidence(editor.points)).any()
            self.order.setCurrentText(_LEAST_SURE if judged else _ODD)
        if self.order.currentText() == _ODD and len(editor.points) and editor.patch.image.path:
            self._note = "Looking for the odd ones…"
            path = study.image_path(editor.patch.image)
            self._job.start(
                partial(_oddness, path, editor.patch, editor.points.copy()), self._on_odd
            )
        self._publish()

    def go_to(self, row: int) -> XY:
        assert self._points is not None
        return xy_of(self._points[[row]])[0]

    def set_class(self, rows: Ints, class_id: int) -> None:
        if (editor := self._workspace.editor) and self._points is not None:
            editor.reclassify(self._points["id"][rows], class_id)

    def remove(self, rows: Ints) -> None:
        if (editor := self._workspace.editor) and self._points is not None:
            editor.remove(self._points["id"][rows])

    def _on_editor_changed(self) -> None:
        if self._workspace.editing is None:
            GalleryDock.withdraw(self._context, self)
        elif self.shown:
            self.renew()

    def _on_order_chosen(self) -> None:
        self._order_chosen = True
        if self._waiting and self.order.currentText() == _ODD:
            self._sort_by(self._waiting)
        else:
            self.renew()

    def _on_odd(self, odd: _Oddness) -> None:
        if GalleryDock.of(self._context).grid.touched:
            self._waiting, self._note = odd, f"Choose “{_ODD}” again to sort the cells."
            self._publish()
        else:
            self._sort_by(odd)

    def _sort_by(self, odd: _Oddness) -> None:
        self._odd, self._waiting, self._note = odd, None, ""
        self._turn += 1
        self._publish()

    def _on_failed(self) -> None:
        self._note = "The picture cannot be read, so the odd ones are unknown."
        self._publish()

    def _publish(self) -> None:
        if not (self.shown and (editor := self._workspace.editor)):
            return
        points = self._points = editor.points.copy()
        classes, doubts = {each.id: each for each in self._workspace.classes}, editor.doubts
        counts = np.bincount(points["class_id"], minlength=max(classes, default=0) + 1)

        def rows_of(class_id: int | None) -> Ints:
            own = points["class_id"] == class_id if class_id else np.ones(len(points), bool)
            rows = np.flatnonzero(own)
            rank = np.where(
                np.isin(points["id"][rows], list(doubts.unsure)), -np.inf, self._rank(points[rows])
            )
            return rows[np.lexsort((points["id"][rows], rank))]

        def tile(row: int) -> Tile:
            id_, x, y, class_id = points[["id", "x", "y", "class_id"]][row].tolist()
            own, (score,) = classes.get(class_id), _confidence(points[row : row + 1])
            name, unsure = own.name if own else "", id_ in doubts.unsure
            tip = [name, *["Marked as unsure"] * unsure, doubts.comments.get(id_, "")]
            tip += [f"The model's confidence: {score:.2f}"] * bool(np.isfinite(score))
            text = f"? {name}" if unsure else f"{score:.2f} {name}" if np.isfinite(score) else name
            colour = own.colour if own else "white"
            return Tile(editor.patch, (x, y), colour, text, "\n".join(filter(None, tip)))

        groups = [
            Group(each.name, int(counts[each.id]), partial(rows_of, each.id), each.colour)
            for each in classes.values()
        ]
        groups += [Group("All", len(points), partial(rows_of, None))] * (len(groups) > 1)
        self.publish(
            Tiles((editor.reading.uuid, self._turn), points["id"], groups, tile, self._note)
        )

    def _rank(self, points: Points) -> Floats:
        """The lowest come first. A cell added since the odd ones were sought comes last."""
        if self.order.currentText() == _LEAST_SURE:
            return _confidence(points)
        rank = np.full(len(points), np.inf)
        if self._odd:
            ids, values = self._odd
            at = np.searchsorted(ids, points["id"]).clip(max=len(ids) - 1)
            known = (ids[at] == points["id"]) & (points["class_id"] < values.shape[1])
            rank[known] = -values[at[known], points["class_id"][known]]
        return rank


def _confidence(points: Points) -> Floats:
    """Infinite where a person placed or corrected the point, or where no score is known."""
    untouched = (points["origin"] != Origin.CORRECTED) & np.isfinite(points["score"])
    return np.where(untouched, points["score"].astype(float), np.inf)


def _oddness(path: Path, patch: Patch, points: Points, progress: Progress) -> _Oddness:
    points = points[np.argsort(points["id"])]
    with open_slide(path) as slide:
        mpp = patch.image.mpp_x, patch.image.mpp_y
        looks = looks_of(slide, xy_of(points), mpp, patch_box(patch), progress)
    labels = points["class_id"].astype(np.int64)
    return _Oddness(points["id"], oddness(looks, labels, int(labels.max()) + 1))
