"""Corrections: the work that proposals leave to a person, per true cell. By hand it is 1."""

import numpy as np
import pandas as pd

from napari_concord.agreement.cells import TIED
from napari_concord.agreement.crowd import Marks, Reach
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.detector.states import LEARNABLE, States
from napari_concord.model.entities import Kind, Reading, State
from napari_concord.model.points import xy_of
from napari_concord.store import Study
from napari_concord.store.history import points_of
from napari_concord.store.indexing import label_lookup
from napari_concord.store.regions import counted_areas

CURVE_COLUMNS = ["patch", "rater", "model", "cells", "corrections", "flattered"]
_LONGEST_CURVE = 100


def correction_count(truth: Marks, proposals: Marks, reach: Reach) -> int:
    """Missed cells, extra points and class conflicts. Any class will do for a tied cell."""
    found = compare(truth, proposals, reach)
    conflicts = (found.anchor_status == MatchStatus.CONFLICT) & (np.asarray(truth[1]) != TIED)
    missed = found.anchor_status == MatchStatus.MISSED
    return int(missed.sum() + conflicts.sum() + (found.rater_status == MatchStatus.EXTRA).sum())


def corrections_curve(study: Study, states: States) -> pd.DataFrame:
    """A row for each of the latest finished readings, the oldest first.

    `model` gave the proposals, and is missing for work by hand. `flattered` says that the reading
    began from them, so that the errors which its rater let pass are not counted. Left out are
    readings with no cells, with proposals that were not stored, or by a state that had already
    learned from that patch.
    """
    with study.connection():
        raters = {rater.id: rater for rater in study.raters()}
        patches = {patch.id: patch for patch in study.patches() if patch.set in LEARNABLE}
        labels, radius_um = label_lookup(study.classes()), study.settings.radius_um
        people = [rater.id for rater in raters.values() if rater.kind == Kind.PERSON]
        finished = study.readings(state=State.FINISHED, repeat=0, rater_id=people)
        areas = counted_areas(study, patches.values())
    finished = [own for own in finished if own.patch_id in patches and own.cells]
    finished.sort(key=lambda own: own.finished_at.timestamp() if own.finished_at else 0)

    def marks(reading: Reading) -> Marks:
        points = points_of(study, reading)
        if area := areas.get(reading.patch_id):
            points = area.counted(points)
        return xy_of(points), labels[points["class_id"]]

    rows = []
    for own in finished[-_LONGEST_CURVE:]:
        patch, model = patches[own.patch_id], raters.get(own.assisted_by or 0)
        count = cells = np.size(marks(own)[1]) if patch.id in areas else own.cells
        if not cells:
            continue
        if own.assisted:
            if not model or patch.id in states.patch_ids(states.of_rater(model.name)):
                continue
            stored = study.readings(patch_id=patch.id, rater_id=model.id, state=State.FINISHED)
            if not stored:
                continue
            reach = Reach.of(radius_um, patch.image.mpp_x, patch.image.mpp_y)
            count = correction_count(marks(own), marks(stored[-1]), reach)
        names = patch.name, raters[own.rater_id].name, model and model.name
        rows.append((*names, cells, count / cells, own.assisted))
    return pd.DataFrame(rows, columns=CURVE_COLUMNS)
