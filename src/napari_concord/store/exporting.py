"""A study's finished readings, and its patch outlines, for other tools."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.formats import WriteOptions, write_annotations
from napari_concord.model.annotations import POINT_COLUMNS, REGION_COLUMNS, Annotations
from napari_concord.model.entities import Kind, Patch, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output
from napari_concord.model.points import Points, new_points
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.words import counted
from napari_concord.store.doubts import doubt_columns
from napari_concord.store.history import gather_whole
from napari_concord.store.image_names import ImageNames, names_in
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
    return annotations_from(study, *gather_whole(study, readings, progress))


def annotations_from(
    study: Study,
    readings: Sequence[Reading],
    points: Points,
    offsets: NDArray[np.int64],
    unstored: Sequence[Rater] = (),
) -> Annotations:
    """Likewise, for points that are at hand. `unstored` are raters that the study does not hold."""
    about, regions = _describe(study, readings, [*study.raters(), *unstored])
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
    table = table.assign(**doubt_columns(study, readings, points, owners))
    order = [*POINT_COLUMNS, *table.columns.drop(list(POINT_COLUMNS))]
    return Annotations(table[order], regions)


def rounds_text(readings: Sequence[Reading]) -> str:
    """Such as "12 unassisted readings of round 1, 4 assisted readings of round 2"."""
    tally = sorted(Counter((each.round, each.assisted) for each in readings).items())
    return ", ".join(
        f"{counted(count, 'assisted reading' if assisted else 'unassisted reading')} "
        f"of round {number}"
        for (number, assisted), count in tally
    )


def _describe(
    study: Study, readings: Sequence[Reading], authors: Sequence[Rater]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each reading, and the rectangles of those on part of an image."""
    raters = {rater.id: rater for rater in authors}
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
    return export_annotations(study, annotations_of(study, readings, progress), path, format)


def export_outlines(study: Study, path: str | Path, format: str | None = None) -> list[str]:
    """Write the patches as rectangles, so that a rater can work in them in QuPath."""
    check_output(path)
    names = ImageNames(study.images())
    rows = [_region(None, patch, names) for patch in study.patches() if patch.width]
    if not rows:
        raise ConcordError(f"{study.label} has no patches to outline. Add images first.")
    regions = pd.DataFrame(rows, columns=list(REGION_COLUMNS))
    outlines = Annotations(annotations_of(study, []).points, regions)
    return export_annotations(study, outlines, path, format)


def export_annotations(
    study: Study, annotations: Annotations, path: str | Path, format: str | None
) -> list[str]:
    """With what the study knows of its images and classes; returns notices."""
    classes = study.classes()
    options = WriteOptions(
        format=format,
        image_info=names_in(study).info,
        colours={each.name: each.colour for each in classes},
        codes={each.name: each.code for each in classes if each.code},
    )
    return write_annotations(annotations, path, options)
