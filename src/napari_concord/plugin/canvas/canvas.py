"""Keeps the viewer's layers in step with the workspace."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from napari import Viewer

from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.layers import Lines, Markers
from napari_concord.plugin.canvas.modes import XY, Action
from napari_concord.plugin.canvas.owned import OwnedLayer, Picture
from napari_concord.plugin.canvas.raters import RaterLayers
from napari_concord.plugin.canvas.tissue import Tissue
from napari_concord.plugin.canvas.view import View
from napari_concord.plugin.jobs import Job
from napari_concord.plugin.workspace import Workspace
from napari_concord.slides.looks import Look
from napari_concord.store.channels import told_channels

L = TypeVar("L", bound=OwnedLayer)

_MARKER_UM = 6.0
_MARKER_LIMITS_UM = 2.0, 30.0
_MARKER_STEP = 1.2
_BORDER = "#ffd400"
_UNREADABLE = "The picture of this patch cannot be read. Skip it, and tell the study's lead."
_BEFORE_DOCKS, _AFTER_DOCKS = 10, -10


def patch_box(patch: Patch) -> XY | None:
    """The outer corners of a patch, if its size is known."""
    if patch.width is None or patch.height is None:
        return None
    return np.array([(patch.x, patch.y), (patch.x + patch.width, patch.y + patch.height)]) - 0.5


class Canvas:
    """Positions are pixels of the shown image, x first.

    When the patch changes, whatever no dock fills again during `patch_shown` is emptied.
    """

    def __init__(self, viewer: Viewer, workspace: Workspace, new_job: Callable[[], Job]) -> None:
        self.view = View(viewer)
        self.marker_um = _MARKER_UM
        self._viewer, self._workspace = viewer, workspace
        self._overlays: dict[str, OwnedLayer] = {}
        self._pool: list[Markers] = []
        self._unshown: set[str] = set()  # what the user has been told that images hold besides
        job = new_job()
        self.tissue = Tissue(viewer, self.view, job, ahead=new_job())
        job.failed.connect(self._on_unreadable)
        self._pictures = [self.tissue.surroundings, self.tissue.image]
        self._density = Picture(viewer, self.view, "density", below=self._pictures)
        self._border = Lines(viewer, self.view, "patch border")
        self.raters = RaterLayers(workspace, self.view, self._pooled, self._density)
        workspace.opened.connect(self._on_opened, priority=_BEFORE_DOCKS)
        workspace.patch_shown.connect(self._on_patch_shown, priority=_BEFORE_DOCKS)
        workspace.patch_shown.connect(self._empty_stale, priority=_AFTER_DOCKS)
        workspace.editor_changed.connect(self._on_editor_changed, priority=_BEFORE_DOCKS)
        workspace.structure_changed.connect(self.raters.refill, priority=_BEFORE_DOCKS)
        workspace.structure_changed.connect(self._follow_told, priority=_BEFORE_DOCKS)
        workspace.edited.connect(self.raters.apply, priority=_BEFORE_DOCKS)

    def markers(self, name: str) -> Markers:
        """The read-only overlay of that name. Its layer appears when it first has points."""
        markers, slide = self._overlay(name, Markers, self.marker_um), self.tissue.slide
        markers.on_dark = slide is not None and not self.tissue.look.has_stains(slide)
        return markers

    def lines(self, name: str) -> Lines:
        return self._overlay(name, Lines)

    def picture(self, name: str) -> Picture:
        """An RGBA overlay between the tissue and the markers."""
        overlay = self._overlays.get(name)
        if not isinstance(overlay, Picture):
            overlay = self._overlays[name] = Picture(self._viewer, self.view, name, self._pictures)
        return overlay

    def owns(self, layer: object) -> bool:
        """Whether a layer is the plugin's, and not the user's."""
        return any(each.layer is layer for each in [*self._pictures, self._border, *self._marks()])

    def points_of(self, layer: object) -> XY | None:
        """All the points of one of the plugin's Points layers, those not drawn too."""
        for marks in self._marks():
            if isinstance(marks, Markers) and marks.layer is layer:
                whole = self.raters.points_in(marks)
                return marks.xy if whole is None else whole
        return None

    def prepare(self, patch: Patch) -> None:
        """Read in the background a patch that is likely to be shown next."""
        if study := self._workspace.study:
            path = study.image_path(patch.image)
            self.tissue.prepare(path, patch, self._workspace.margin_px(patch))

    def fit_patch(self) -> None:
        patch = self._workspace.patch
        box = patch_box(patch) if patch else None
        if box is None:
            self._viewer.fit_to_view()
        else:
            self.view.fit(box)

    def set_marker_um(self, diameter_um: float) -> None:
        self.marker_um = float(np.clip(diameter_um, *_MARKER_LIMITS_UM))
        for marks in self._marks():
            if isinstance(marks, Markers):
                marks.resize(self.marker_um)

    def set_hidden(self, hidden: bool) -> None:
        for marks in self._marks():
            marks.set_hidden(hidden)

    def actions(self) -> list[Action]:
        """The keys that work in every mode."""

        def resize(factor: float) -> None:
            self.set_marker_um(self.marker_um * factor)

        return [
            Action(
                "view.hide",
                "Hide markers while held",
                ("H",),
                lambda: self.set_hidden(True),
                release=lambda: self.set_hidden(False),
            ),
            Action("view.fit", "Show the whole patch", ("W", "Home"), self.fit_patch),
            Action("view.larger", "Larger markers", ("+", "="), lambda: resize(_MARKER_STEP), True),
            Action(
                "view.smaller", "Smaller markers", ("-",), lambda: resize(1 / _MARKER_STEP), True
            ),
        ]

    def close(self) -> None:
        self.view.close()
        for each in [*self._pictures, self._border, *self._marks()]:
            each.forget()
        self.tissue.clear()

    def _overlay(self, name: str, kind: type[L], *args: float) -> L:
        overlay = self._overlays.get(name)
        if not isinstance(overlay, kind):
            overlay = self._overlays[name] = kind(self._viewer, self.view, name, *args)
        return overlay

    def _pooled(self, name: str) -> Markers:
        self._pool.append(Markers(self._viewer, self.view, name, self.marker_um))
        return self._pool[-1]

    def _marks(self) -> list[OwnedLayer]:
        return [self._density, *self._pool, *self._overlays.values()]

    def _on_opened(self) -> None:
        self.raters.remove_layers()
        self._pool.clear()
        self._unshown.clear()
        self.tissue.set_look(Look())
        self._follow_told()
        for overlay in self._overlays.values():
            overlay.clear()
            overlay.remove()
        self._viewer.canvas.overlays.scale_bar.update({"visible": True, "box": True})

    def _follow_told(self) -> None:
        """An annotator sees the channels under names that tell no control apart."""
        study = self._workspace.study
        told = told_channels(study) if study and not self._workspace.is_lead else {}
        self.tissue.set_look(replace(self.tissue.look, told=told))

    def _on_patch_shown(self) -> None:
        patch = self._workspace.patch
        self.raters.forget_others()
        for overlay in self._overlays.values():
            overlay.stale = True
        if patch is None:
            self.tissue.clear()
            self._border.clear()
            return
        # Slide coordinates in napari's status bar could tell an annotator where a patch is from.
        origin = (0, 0) if self._workspace.is_lead else (patch.x, patch.y)
        self.view.frame = Frame((patch.image.mpp_x, patch.image.mpp_y), origin)
        box = patch_box(patch)
        if box is not None:
            self.view.fit(box)
        self._show_tissue(patch)
        self._show_border(box)

    def _show_tissue(self, patch: Patch) -> None:
        workspace = self._workspace
        assert workspace.study
        try:
            path = workspace.study.image_path(patch.image)
            self.tissue.show(path, patch, workspace.margin_px(patch), roam=workspace.is_lead)
        except ConcordError as error:
            self.tissue.clear()
            if patch.image.path or workspace.editor:
                self._on_unreadable(for_window(message_of(error)))
        else:
            self._tell_unshown()

    def _tell_unshown(self) -> None:
        """Once for a study, since its images tend to be alike. It could give a control away."""
        slide = self.tissue.slide if self._workspace.is_in_charge else None
        if slide and (news := [each for each in slide.unshown if each not in self._unshown]):
            self._unshown.update(news)
            self._workspace.told.emit(news)

    def _on_unreadable(self, message: str) -> None:
        """The message names the file, which could tell an annotator that this is a control."""
        self._workspace.problem.emit(message if self._workspace.is_lead else _UNREADABLE)

    def _show_border(self, box: XY | None) -> None:
        if box is None:
            self._border.clear()
            return
        (left, top), (right, bottom) = box
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        self._border.show(corners, np.roll(corners, 1, axis=0), _BORDER)
        self.view.fit(box)  # napari resets the view when it gets its first layer

    def _on_editor_changed(self) -> None:
        if not self.raters.stale:
            self.raters.refill()

    def _empty_stale(self) -> None:
        if self.raters.stale:
            self.raters.refill()
        for overlay in self._overlays.values():
            if overlay.stale:
                overlay.clear()
        patch = self._workspace.patch
        if patch and patch_box(patch) is None:
            self.fit_patch()
