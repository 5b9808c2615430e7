"""Proposals for raters to check: from a model, or from another tool."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_concord.api.arguments import Names, name_list
from napari_concord.api.detection import detection_task
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.opened_packet import is_packet_study
from napari_concord.campaign.plan import campaign_of
from napari_concord.detector.given import centroids, checked_points, read_labels, store_proposals
from napari_concord.detector.in_study import checked_patches, model_rater, read_patches
from napari_concord.detector.prefill import Prefiller, Proposals
from napari_concord.detector.regions import Box
from napari_concord.detector.states import States
from napari_concord.model.entities import Kind, Rater
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.store import Study
from napari_concord.store.events import record
from napari_concord.store.prefill import ChoosePrefill, has_read_all


class PrefillActions(StudyBase):
    def propose(
        self,
        patch: str,
        *,
        view: Sequence[int] | None = None,
        model: str | os.PathLike[str] | None = None,
        class_map: Mapping[str, str] | None = None,
        rater: str | None = None,
    ) -> Proposals:
        """A patch's proposals, which are stored as their model's reading of it.

        They come from a `model` file or installed detector, or from the stored readings of a
        `rater`. By default it is the state that the study has learned, else the latest stored
        reading, else the shipped model for breast H&E. On a slide, give the x, y, width and
        height of a `view`; its proposals are not stored.
        """
        store = self._store
        prefiller = _prefiller(store, model, class_map, _model(store, rater) if rater else None)
        return prefiller.propose(
            store.patch(patch), Box(*view) if view else None, current_progress()
        )

    def prefill_all(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        class_map: Mapping[str, str] | None = None,
        rater: str | None = None,
        device: str = "auto",
    ) -> str:
        """Have one model read every patch, controls too, and then make it everyone's pre-fill.

        By default it is the state that the study has learned, or else the shipped model for
        breast H&E. `rater` chooses a model whose readings are already stored. Until the last
        patch is read the earlier pre-fill stays, and a second call resumes. Returns the model's
        name as a rater.
        """
        store = self._store
        refuse_packet(store)
        if rater and (model or class_map):
            raise ConcordError("Name a model to run, or a rater whose points are stored: not both.")
        if rater:
            chosen = _model(store, rater)
            _refuse_unfit(store, chosen)
        else:
            patches, states = checked_patches(store), States(store)
            if not model and states.latest:
                if fault := states.fault(states.latest):
                    raise ConcordError(fault, "Let it learn again.")
                model = states.path(states.latest.name)
            task = detection_task(model, device)
            with store.transaction():
                reader = model_rater(store, task, class_map or {})
                _refuse_unfit(store, chosen := reader.rater, task.detector.info.checksum)
            read_patches(store, reader, patches, task)
        with all_or_nothing(store):
            if campaign_of(store.settings) and not has_read_all(store, chosen.id):
                raise ConcordError(
                    f"'{chosen.name}' has not read every patch, and a gap could give the controls "
                    "away. Add its points for the rest."
                )
            record(store, ChoosePrefill(chosen.id, max(each.id for each in store.raters())))
        return chosen.name

    def add_proposals(
        self,
        name: str,
        patches: Names,
        *,
        points: ArrayLike | None = None,
        labels: ArrayLike | str | os.PathLike[str] | None = None,
        classes: str | Sequence[str],
        scores: ArrayLike = np.nan,
        origin: Sequence[float] = (0, 0),
        scale: Sequence[float] = (1, 1),
    ) -> int:
        """Record another tool's cells as the model `name`'s readings of patches of one image.

        Give `points`, as rows of x and y, or `labels`, an image with a number for each cell, whose
        centroid is its point. Either is placed on the image at `origin + scale × (x, y)`.
        `labels` may be a TIFF or PNG file of the size of the first patch or of its image.
        `classes` and `scores` are one for all, or one for each point or label in order. Returns
        the number that lie on the patches.
        """
        store = self._store
        refuse_packet(store)
        if (points is None) == (labels is None):
            raise ConcordError("Give proposals as points or as a label image: one of the two.")
        chosen = [store.patch(each) for each in dict.fromkeys(name_list(patches))]
        if len({patch.image.id for patch in chosen}) != 1:
            raise ConcordError("Proposals lie on one image, so name one or more of its patches.")
        if isinstance(labels, str | os.PathLike):
            labels, origin, scale = *read_labels(Path(labels), chosen[0]), (1, 1)
        xy = points if labels is None else centroids(labels)
        assert xy is not None
        given = checked_points(store, xy, classes, scores)
        given["x"], given["y"] = (xy_of(given) * scale + origin).T
        inside = [patch.holds(xy_of(given)) for patch in chosen]
        kept = int(np.any(inside, axis=0).sum())
        if len(given) and not kept:
            raise ConcordError(f"None of the {len(given):,} proposals lies on the patches.")
        with all_or_nothing(store):
            own = [(patch, given[mask]) for patch, mask in zip(chosen, inside, strict=True)]
            store_proposals(store, name, own)
        if kept < len(given):
            tell(f"{counted(len(given) - kept, 'proposal')} off the patches had to be left out.")
        return kept


def unmapped_classes(
    store: Study, patch: str, model: str | os.PathLike[str] | None = None
) -> tuple[str, ...]:
    """The classes of the model that `propose` would run, if it needs a `class_map`."""
    return _prefiller(store, model).unmapped_classes(store.patch(patch))


def refuse_packet(store: Study) -> None:
    if is_packet_study(store):
        raise ConcordError("In a packet, the pre-fill is the lead's choice.")


def _prefiller(
    store: Study,
    model: str | os.PathLike[str] | None,
    class_map: Mapping[str, str] | None = None,
    rater: Rater | None = None,
) -> Prefiller:
    return Prefiller(store, model, class_map, rater, stored_only=is_packet_study(store))


def _model(store: Study, name: str) -> Rater:
    rater = store.rater(name)
    if rater.kind != Kind.MODEL:
        raise ConcordError(f"'{rater.name}' is a {rater.kind}, and only a model can pre-fill.")
    return rater


def _refuse_unfit(store: Study, model: Rater, checksum: str = "") -> None:
    if model.id == store.settings.anchor_id:
        raise ConcordError(f"'{model.name}' is the study's anchor, so it cannot pre-fill.")
    states = States(store)
    state = states.with_checksum(checksum) or states.of_rater(model.name)
    if state and (leak := states.leak(state)):
        raise ConcordError(leak, "Let it learn again.")
