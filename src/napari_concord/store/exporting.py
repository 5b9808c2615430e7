"""A study's finished readings, and its patch outlines, for other tools."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats import WriteOptions, write_annotations
from napari_concord.model.annotations import POINT_COLUMNS, REGION_COLUMNS, Annotations
from napari_concord.model.entities import Kind, Patch, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output
from napari_concord.model.points import new_points
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store.history import gather_whole
from napari_concord.store.image_names import ImageNames
from napari_concord.store.study import Study

_USUAL = {"round": 1, "repeat": 0, "assisted": False, "kind": Kind.PERSON.value}


def finished_readings(
    study: Study, raters: Sequence[str] = (), round: int | None = None
) -> list[Reading]:
    """Those on patches that are not excluded; by default of all raters and rounds."""
    equal: dict[str, object] = {"rater_id": [study.rater(n).id for n in raters]} if raters else {}
    equal |= {} if round is None else {"round": round}
    included = {patch.id for patch in study.patches()}
    return [r for r in study.readings(state=State.FINISHED, **equal) if r.patch_id in included]


def annotations_of(
    study: Study, readings: Sequence[Reading], progress: Progress = no_progress
) -> Annotations:
    """The readings as a points table, with only the optional columns that say something."""
    readings, points, offsets = gather_whole(study, readings, progress)
    about, regions = _describe(study, readings)
    # An empty reading is one row without a point.
    empty = offsets[1:] == offsets[:-1]
    points = np.insert(points, offsets[:-1][empty], new_points([(np.nan, np.nan)]))
    owners = np.repeat(np.arange(len(readings)), np.maximum(np.diff(offsets), 1))
    classes = study.classes()
    codes = pd.Index([each.id for each in classes]).get_indexer(points["class_id"])
    table = about.take(owners).reset_index(drop=True)
    table["x"], table["y"] = points["x"], points["y"]
    table["class"] = pd.Categorical.from_codes(codes, [each.name for each in classes])
    if not np.isnan(points["score"]).all():
        table["score"] = points["score"].astype(float).round(4)
    order = [*POINT_COLUMNS, *table.columns.drop(list(POINT_COLUMNS))]
    return Annotations(table[order], regions)


def _describe(study: Study, readings: Sequence[Reading]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each reading, and the rectangles of those on part of an image."""
    raters = {rater.id: rater for rater in study.raters()}
    patches = {patch.id: patch for patch in study.patches(with_excluded=True)}
    names = ImageNames(study.images())
    divided = {patch.image.id for patch in patches.values() if patch.name != patch.image.name}
    rows, regions = [], []
    for reading in readings:
        rater, patch = raters[reading.rater_id], patches[reading.patch_id]
        image = patch.image
        rows.append(
            (
                *(rater.name, names.shortest(image)),
                image.mpp_x if np.isclose(image.mpp_x, image.mpp_y, rtol=1e-3) else np.nan,
                *(reading.round, reading.repeat, reading.assisted, rater.kind.value),
                patch.name if image.id in divided else None,
            )
        )
        if image.id in divided and patch.width:
            regions.append((*_region(rater.name, patch, names), reading.round))
    about = pd.DataFrame(rows, columns=["rater", "image", "mpp", *_USUAL, "patch"])
    about = about.astype(dict.fromkeys(["rater", "image", "kind", "patch"], "category"))
    idle = [name for name, usual in _USUAL.items() if (about[name] == usual).all()]
    about = about.drop(columns=idle + ([] if about["patch"].notna().any() else ["patch"]))
    outlines = pd.DataFrame(regions, columns=[*REGION_COLUMNS, "round"]).drop_duplicates()
    return about, outlines.drop(columns=idle, errors="ignore")


def _region(rater: str | None, patch: Patch, names: ImageNames) -> tuple[object, ...]:
    place = (patch.x, patch.y, patch.width, patch.height)
    return rater, names.shortest(patch.image), patch.name, *place


def export_readings(
    study: Study,
    readings: Sequence[Reading],
    path: str | Path,
    format: str | None = None,
    progress: Progress = no_progress,
) -> list[str]:
    """Write readings in any writable format; returns notices."""
    check_output(path)
    if not readings:
        raise ConcordError(f"{study.label} has no such finished readings to export.")
    return _write(study, annotations_of(study, readings, progress), path, format)


def export_outlines(study: Study, path: str | Path, format: str | None = None) -> list[str]:
    """Write the patches as rectangles, so that a rater can work in them in QuPath."""
    check_output(path)
    names = ImageNames(study.images())
    rows = [_region(None, patch, names) for patch in study.patches() if patch.width]
    if not rows:
        raise ConcordError(f"{study.label} has no patches to outline. Add images first.")
    regions = pd.DataFrame(rows, columns=list(REGION_COLUMNS))
    return _write(study, Annotations(annotations_of(study, []).points, regions), path, format)


def _write(
    study: Study, annotations: Annotations, path: str | Path, format: str | None
) -> list[str]:
    options = WriteOptions(
        format=format,
        image_info=ImageNames(study.images()).info,
        colours={each.name: each.colour for each in study.classes()},
    )
    return write_annotations(annotations, path, options)
