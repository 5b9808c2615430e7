"""Proposals for a rater to check. Stored ones are served without torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import KDTree

from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.matching import UNMATCHED, Rule, match
from napari_concord.detector.appearance import difference, warning
from napari_concord.detector.class_mapping import as_points, is_one_to_one, namesakes
from napari_concord.detector.in_study import UNFAMILIAR, ModelRater, targets_of
from napari_concord.detector.lessons import box_of
from napari_concord.detector.opening import ModelSource, classes_of, open_source
from napari_concord.detector.regions import Box
from napari_concord.detector.states import States
from napari_concord.detector.tiled import TiledDetector
from napari_concord.model.entities import Patch, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points, xy_of
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import Study, own_queue
from napari_concord.store.history import edits_of, points_of
from napari_concord.store.prefill import has_read_all, offered_models

_LARGEST_MM2 = 2.0  # about ten thousand cells, and more than anyone checks at a sitting
_SAME_SPOT_UM = 2.5


@dataclass(frozen=True)
class Proposals:
    points: Points
    model_id: int
    warning: str = ""  # that the tissue is unlike what the model learned from


def is_slide(patch: Patch) -> bool:
    """Whether a patch is too large to pre-fill at once."""
    return _too_large(patch, patch.width or 0, patch.height or 0)


def _too_large(patch: Patch, width: int, height: int) -> bool:
    return width * patch.image.mpp_x * height * patch.image.mpp_y / 1e6 > _LARGEST_MM2


@dataclass
class _Sitting:
    """What lasts from one pre-fill to the next, while a study is open."""

    lock: Lock = field(default_factory=Lock)
    waited_for: set[int] = field(default_factory=set)
    loaded: tuple[object, TiledDetector] | None = None

    def detector(self, model: ModelSource) -> TiledDetector:
        key = model, model and Path(model).is_file() and Path(model).stat().st_mtime_ns
        if self.loaded is None or self.loaded[0] != key:
            self.loaded = key, open_source(model)
        return self.loaded[1]


_sittings: WeakKeyDictionary[Study, _Sitting] = WeakKeyDictionary()


class Prefiller:
    """By default the state that the study has learned, a stored reading, or the shipped model.

    In a campaign a state is used only once the lead has had it read every patch. Naming a `model`,
    `renames` for its classes, or a `rater` whose readings are stored, always uses that one.
    """

    def __init__(
        self,
        study: Study,
        model: ModelSource = None,
        renames: Mapping[str, str] | None = None,
        rater: Rater | None = None,
        *,
        stored_only: bool = False,
    ) -> None:
        self._study, self._settings = study, study.settings
        self._model, self._renames, self._rater = model, renames or {}, rater
        self._stored_only = stored_only or study.is_blind
        self._sitting = _sittings.setdefault(study, _Sitting())
        self._states = states = States(study)
        self._is_default = not (model or renames or rater)
        self._state = states.in_use if self._is_default and not self._settings.campaign else None
        if self._state:
            self._model = states.path(self._state.name)

    def unmapped_classes(self, patch: Patch) -> tuple[str, ...]:
        """The model's classes, if someone must first say which of the study's they stand for."""
        if self._study.is_blind or self._renames or self._state or self._stored(patch):
            return ()
        self._refuse_if_stored_only(patch)
        names, classes = classes_of(self._model), self._study.classes()
        return () if is_one_to_one(namesakes(names, classes), classes) else names

    def propose(
        self, patch: Patch, view: Box | None = None, progress: Progress = no_progress
    ) -> Proposals:
        """For the patch, which is then stored as the model's reading, or for a view of a slide."""
        if not self._settings.prefill:
            raise ConcordError("The study's lead has turned pre-fill off.")
        view = view and view.within(box_of(patch))
        if _too_large(patch, *view[2:]) if view else is_slide(patch):
            raise ConcordError(
                f"Zoom in first: pre-fill covers up to {_LARGEST_MM2:g} mm² at once."
            )
        if self._study.is_blind and (served := own_queue.prefill(self._study, patch)):
            points, model_id = served
            return Proposals(points[view.holds(xy_of(points))] if view else points, model_id)
        if stored := self._stored(patch):
            points = points_of(self._study, stored)
            detail = edits_of(self._study, stored.uuid)[stored.head or ""].detail or {}
            points = points[view.holds(xy_of(points))] if view else points
            return Proposals(points, stored.rater_id, self._warning(detail.get(UNFAMILIAR)))
        self._refuse_if_stored_only(patch)
        with self._sitting.lock:
            model = self._model_rater()
            points, how = self._read(model, patch, view, progress)
        return Proposals(points, model.rater.id, self._warning(how, model.detector))

    def _warning(self, how: str | None, detector: TiledDetector | None = None) -> str:
        """Not in a campaign, where controls from another scanner would stand out by it."""
        if not how or self._settings.campaign:
            return ""
        return warning("This tissue is", how, detector.info if detector else None)

    def _read(
        self, model: ModelRater, patch: Patch, view: Box | None, progress: Progress
    ) -> tuple[Points, str | None]:
        detector, region = model.detector, model.regions.of(patch)
        if view:
            cells = detector.detect(region, progress, view=view)
            how = difference(detector.info, replace(region, box=view)) if all(view[2:]) else None
            return as_points(cells, model.targets, model.rater.id), how
        is_stored = self._study.reading(patch.id, model.rater.id).state == State.FINISHED
        if is_stored and self._settings.campaign and patch.id not in self._sitting.waited_for:
            # Colleagues have had the controls predicted, so a quick answer would give them away.
            detector.detect(region, progress)
        found = model.read(patch, progress)
        self._sitting.waited_for.add(patch.id)
        return found.points, found.unfamiliar

    def _stored(self, patch: Patch) -> Reading | None:
        """The latest reading by the preferred model that has one."""
        study = self._study
        if self._rater:
            models = [self._rater]
            self._refuse_anchor(self._rater)
        elif not self._is_default or (self._state and self._states.is_preferred):
            return None
        else:
            models = offered_models(study)[: 1 if self._state else None]
        for model in models:
            found = study.readings(patch_id=patch.id, rater_id=model.id, state=State.FINISHED)
            # Proposals that only some patches have could give the blind controls away. For a
            # packet, the lead's side has seen to that.
            is_blind = self._settings.campaign and not self._stored_only
            if is_blind and not has_read_all(study, model.id):
                continue
            if found:
                return found[-1]
        return None

    def _refuse_if_stored_only(self, patch: Patch) -> None:
        if self._stored_only:
            raise ConcordError("No proposals came with these patches. Ask the study's lead.")
        if self._rater:
            which = "every patch, as a campaign needs" if self._settings.campaign else "this patch"
            raise ConcordError(f"'{self._rater.name}' does not have proposals for {which}.")

    def _refuse_anchor(self, rater: Rater) -> None:
        if rater.id == self._settings.anchor_id:
            raise ConcordError(
                "This model is the study's anchor, so it cannot be used to pre-fill."
            )

    def _model_rater(self) -> ModelRater:
        detector = self._sitting.detector(self._model)
        model = ModelRater(self._study, detector, targets_of(self._study, detector, self._renames))
        self._refuse_anchor(model.rater)
        return model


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
