"""A release's consensus. It is stored, since a later version may group cells in another way."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from napari_concord.dataset.cells import LabelPoints, label_points
from napari_concord.dataset.labels import Request, Rule, choose_for_points
from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.model.progress import Progress
from napari_concord.store import Study
from napari_concord.store.changes import pack_points, unpack_points
from napari_concord.store.records import rejected_counts
from napari_concord.store.releases import FrozenStudy, part_chunks

_READINGS, _POINTS = "consensus.json", "consensus.points"
_FIELDS = ("patch_id", "round", "assisted", "cells")


def write_consensus(study: Study, folder: Path, progress: Progress) -> None:
    """Nothing is written where nobody votes."""
    choice = None
    with suppress(ConcordError):
        choice = choose_for_points(study, Request(Rule.CONSENSUS))
    if choice and choice.rule == Rule.CONSENSUS:
        readings, points, _ = label_points(study, choice, progress)
        rows = [{name: getattr(each, name) for name in _FIELDS} for each in readings]
        (folder / _READINGS).write_text(json.dumps(rows), "utf-8")
        (folder / _POINTS).write_bytes(pack_points(points))


def signed_consensus(study: Study, request: Request) -> LabelPoints | None:
    """None unless that is what was asked for, of a release that has one."""
    if folded(request.labels or "") != Rule.CONSENSUS or rejected_counts():
        return None
    if request.raters or request.round is not None or request.group is not None:
        return None
    if not (isinstance(study, FrozenStudy) and (release := study.release)):
        return None
    if _READINGS not in release.manifest["parts"]:
        return None
    rows, packed = (b"".join(part_chunks(study.living, release, p)) for p in (_READINGS, _POINTS))
    readings = [Reading("", rater_id=0, state=State.FINISHED, **row) for row in json.loads(rows)]
    return readings, unpack_points(packed), np.cumsum([0, *(each.cells for each in readings)])
