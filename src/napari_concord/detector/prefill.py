"""Proposals for a rater to check. Stored ones are served without torch."""

from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.matching import UNMATCHED, Rule, match
from napari_concord.detector.class_mapping import Targets, as_points, is_one_to_one, namesakes
from napari_concord.detector.model_info import SHIPPED_MODEL, read_info
from napari_concord.detector.regions import Box
from napari_concord.model.entities import Kind, Patch, Reading, State
from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.points import Points, xy_of
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import Study
from napari_concord.store.history import points_of
from napari_concord.store.prefill import has_read_all

if TYPE_CHECKING:
    from napari_concord.detector.in_study import ModelRater

_LARGEST_MM2 = 2.0  # about ten thousand cells, and more than anyone checks at a sitting
_SAME_SPOT_UM = 2.5


@dataclass(frozen=True)
class Proposals:
    points: Points
    model_id: int


def is_slide(patch: Patch) -> bool:
    """Whether a patch is too large to pre-fill at once."""
    return _too_large(patch, patch.width or 0, patch.height or 0)


def _too_large(patch: Patch, width: int, height: int) -> bool:
    return width * patch.image.mpp_x * height * patch.image.mpp_y / 1e6 > _LARGEST_MM2


class Prefiller:
    """By default, a model's stored reading where there is one, and otherwise the shipped model.

    Naming a `model` file or the `targets` of its classes always uses that model.
    """

    def __init__(
        self,
        study: Study,
        model: Path | None = None,
        targets: Targets | None = None,
        *,
        stored_only: bool = False,
    ) -> None:
        self.model, self.targets, self.stored_only = model, targets, stored_only
        self._study = study
        self._rater: ModelRater | None = None
        self._waited_for: set[int] = set()
        self._lock = Lock()

    def model_classes(self) -> tuple[str, ...]:
        if self.stored_only:
            raise ConcordError("No proposals came with these patches. Ask the study's lead.")
        require_extra("detector", "Pre-fill")
        return read_info(self.model or SHIPPED_MODEL).classes

    def needs_targets(self, patch: Patch) -> bool:
        """Whether someone must first say which of the study's classes the model's stand for."""
        if self.targets is not None or self._stored(patch):
            return False
        classes = self._study.classes()
        return not is_one_to_one(namesakes(self.model_classes(), classes), classes)

    def propose(
        self, patch: Patch, view: Box | None = None, progress: Progress = no_progress
    ) -> Proposals:
        """For the patch, which is then stored as the model's reading, or for a view of a slide."""
        if not self._study.settings.prefill:
            raise ConcordError("The study's lead has turned pre-fill off.")
        if view:
            view = view.within(Box(patch.x, patch.y, patch.width or 0, patch.height or 0))
        if _too_large(patch, *view[2:]) if view else is_slide(patch):
            raise ConcordError(
                f"Zoom in first: pre-fill covers up to {_LARGEST_MM2:g} mm² at once."
            )
        if stored := self._stored(patch):
            points = points_of(self._study, stored)
            return Proposals(points[view.holds(xy_of(points))] if view else points, stored.rater_id)
        with self._lock:
            model = self._model_rater()
            if view is None:
                return Proposals(self._read(model, patch, progress), model.rater.id)
            cells = model.detector.detect(model.regions.of(patch), progress, view=view)
            return Proposals(as_points(cells, model.targets, model.rater.id), model.rater.id)

    def _read(self, model: "ModelRater", patch: Patch, progress: Progress) -> Points:
        study = self._study
        is_stored = study.reading(patch.id, model.rater.id).state == State.FINISHED
        if is_stored and study.settings.campaign and patch.id not in self._waited_for:
            # Colleagues have had the controls predicted, so a quick answer would give them away.
            model.detector.detect(model.regions.of(patch), progress)
        points = model.read(patch, progress)[0]
        self._waited_for.add(patch.id)
        return points

    def _stored(self, patch: Patch) -> Reading | None:
        """The latest reading by the newest model that is not the anchor."""
        if self.model or self.targets:
            return None
        study, settings = self._study, self._study.settings
        models = [
            r.id for r in study.raters() if r.kind == Kind.MODEL and r.id != settings.anchor_id
        ]
        if settings.campaign and not self.stored_only:
            # Proposals that only some patches have could give the blind controls away. For a
            # packet, the lead's side has seen to that.
            models = [model_id for model_id in models if has_read_all(study, model_id)]
        found = study.readings(patch_id=patch.id, rater_id=models, state=State.FINISHED)
        return found[-1] if found else None

    def _model_rater(self) -> "ModelRater":
        if self._rater is None:
            model_classes = self.model_classes()
            from napari_concord.detector.in_study import ModelRater
            from napari_concord.detector.inference import open_detector

            targets = self.targets or namesakes(model_classes, self._study.classes())
            self._rater = ModelRater(self._study, open_detector(self.model), targets)
        if self._rater.rater.id == self._study.settings.anchor_id:
            raise ConcordError(
                "This model is the study's anchor, so it cannot be used to pre-fill."
            )
        return self._rater


def unmarked(proposals: Points, own: Points, patch: Patch, radius_um: float) -> Points:
    """The proposals for cells that the rater has not marked, in any class.

    Each of the rater's points answers for the one proposal that it matches, so that its
    neighbours are still offered, and for any other on the very same spot.
    """
    if not len(proposals):
        return proposals
    mpp = np.array([patch.image.mpp_x, patch.image.mpp_y])
    xy, own_xy = xy_of(proposals), xy_of(own)
    low, high = xy.min(axis=0) - radius_um / mpp, xy.max(axis=0) + radius_um / mpp
    near = np.all((own_xy >= low) & (own_xy <= high), axis=1)
    crowd = Crowd.of([(xy, proposals["class_id"])])
    marks = own_xy[near], own["class_id"][near]
    partners = match(marks, crowd, Reach.of(radius_um, *mpp), Rule.ANY_CLASS)
    distances_um, _ = KDTree(own_xy[near] * mpp).query(xy * mpp)
    return proposals[(partners == UNMATCHED) & (distances_um > _SAME_SPOT_UM)]
