"""One conformity group as a folder to train on elsewhere: images, points, and why these."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from napari_concord.agreement.groups import Lineup, parse_group
from napari_concord.agreement.json_values import json_value
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.selection import CONSENSUS
from napari_concord.dataset.cells import chosen_annotations
from napari_concord.dataset.grid import MAX_PICTURE_PX as MAX_PATCH_PX
from napari_concord.dataset.labels import Request, choose_for_points
from napari_concord.dataset.pictures import png_of
from napari_concord.detector.study_data import check_pictures
from napari_concord.formats import write_annotations
from napari_concord.formats.pages import write_json
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import Patch, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import file_name, new_folder
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.reporting import tell
from napari_concord.model.version import __version__
from napari_concord.slides import Slide
from napari_concord.slides.cutting import map_slides
from napari_concord.store import Study
from napari_concord.store.exporting import annotations_from, rounds_text
from napari_concord.store.groups import checked_lineup, raters_in, readings_in
from napari_concord.store.history import gather_whole
from napari_concord.store.scoreboard import Scoreboard

VERSION = 1
_NAME_CHARACTERS = 50  # at four bytes each, within every file system's limit


def export_group(
    study: Study,
    group: str,
    folder: Path,
    progress: Progress = no_progress,
    labels: str | None = None,
) -> int:
    """Write a new folder, all or nothing, and return the number of readings in it.

    Each patch is cut out as a PNG, and its points are measured from that picture's corner.
    With `labels`, the group chooses the patches and those choose the points.
    """
    parse_group(group)
    scores = Scoreboard.load(study).scores
    lineup, everything = checked_lineup(study, scores)
    if labels is None:
        readings, points, offsets = gather_whole(study, readings_in(lineup, everything, group))
        table = annotations_from(study, readings, points, offsets)
        notices = [f"Took {rounds_text(readings)}."]
    else:
        choice = choose_for_points(study, Request(labels, group=group))
        (table, readings), notices = chosen_annotations(study, choice, progress), choice.notices()
    known = {patch.id: patch for patch in study.patches()}
    patches = list({each.patch_id: known[each.patch_id] for each in readings}.values())
    _check(study, patches)
    files = {
        patch.id: f"images/{patch.id}_{file_name(patch.name)[:_NAME_CHARACTERS]}.png"
        for patch in patches
    }
    with new_folder(folder) as draft:
        _write_images(study, patches, {key: draft / name for key, name in files.items()}, progress)
        write_csv(_image_list(patches, files), draft / "images.csv")
        write_annotations(_points(table, readings, known, files), draft / "points.csv")
        manifest = _why(study, group, lineup, scores) | _what(study, readings, known, files)
        write_json(json_value(manifest | {"labels": labels}), draft / "manifest.json")
    tell(*notices)
    return len(readings)


def _check(study: Study, patches: Sequence[Patch]) -> None:
    check_pictures(study, patches)
    for patch in patches:
        if (patch.width or 0) * (patch.height or 0) > MAX_PATCH_PX:
            raise ConcordError(
                f"The patch '{patch.name}' has over {MAX_PATCH_PX:,} pixels, too many for one "
                "picture. Exclude it, or export the points alone to a .csv file."
            )


def _write_images(
    study: Study, patches: Sequence[Patch], paths: dict[int, Path], progress: Progress
) -> None:
    def write(patch: Patch, slide: Slide) -> None:
        size = patch.width or slide.width, patch.height or slide.height
        paths[patch.id].parent.mkdir(exist_ok=True)
        paths[patch.id].write_bytes(png_of(slide.read(patch.x, patch.y, *size)))

    by_image = sorted(patches, key=lambda patch: patch.image.id)
    with closing(map_slides(write, ((study.image_path(p.image), p) for p in by_image))) as written:
        for _ in tracked(by_image, progress):
            next(written)


def _image_list(patches: Sequence[Patch], files: dict[int, str]) -> pd.DataFrame:
    """As `concord add` reads it. One column cannot hold the size of pixels that are not square."""
    return pd.DataFrame(
        {
            "image": files[patch.id],
            "mpp": image.mpp_x if abs(image.mpp_x / image.mpp_y - 1) < 1e-3 else None,
            "set": "train",
            "slide": image.slide,
            "patient": image.patient,
            **patch.attributes,
        }
        for patch in patches
        for image in [patch.image]
    )


def _points(
    whole: Annotations,
    readings: Sequence[Reading],
    patches: dict[int, Patch],
    files: dict[int, str],
) -> Annotations:
    table = whole.points.drop(columns="patch", errors="ignore")
    places = [(files[r.patch_id], patches[r.patch_id].x, patches[r.patch_id].y) for r in readings]
    corners = pd.DataFrame(places, columns=["image", "x", "y"]).astype({"image": "category"})
    corners = corners.loc[corners.index.repeat([max(each.cells, 1) for each in readings])]
    table[["x", "y"]] -= corners[["x", "y"]].to_numpy()
    return Annotations(table.assign(image=corners["image"].array))


def _why(study: Study, group: str, lineup: Lineup, scores: Scores) -> dict[str, Any]:
    start, stop = parse_group(group)
    raters = raters_in(lineup)
    chosen = lineup.group(group)["rater"].value_counts()
    return {
        "version": VERSION,
        "software": f"napari-concord {__version__}",
        "written_utc": datetime.now(UTC),
        "study": study.uuid,
        "group": f"p{start}-{stop}",
        "why": (
            f"The {len(lineup.readings):,} finished training readings were laid end to end, from "
            "the rater with the lowest conformity (mF1 against the anchor on the control patches) "
            "to the anchor, and by patch name within a rater. These are the readings from "
            f"{start}% to {stop}% of that line."
        ),
        "anchor": scores.anchor,
        "radius_um": scores.radius_um,
        "raters": raters.assign(chosen=chosen.reindex(raters["rater"], fill_value=0).to_numpy()),
        "unscored": lineup.unscored,
        "notices": scores.notices,
    }


def _what(
    study: Study, readings: Sequence[Reading], patches: dict[int, Patch], files: dict[int, str]
) -> dict[str, Any]:
    raters = {0: CONSENSUS} | {rater.id: rater.name for rater in study.raters()}
    classes = {each.id: each for each in study.classes()}
    return {
        "classes": [
            {"name": each.name, "trained_as": classes[each.merged_into or each.id].name}
            for each in classes.values()
        ],
        "readings": [
            {"image": files[patch.id], "rater": raters[own.rater_id], "cells": own.cells}
            | {"round": own.round, "assisted": own.assisted, "patch": patch.name}
            | {"source": patch.image.name, "x": patch.x, "y": patch.y}
            | {"mpp_x": patch.image.mpp_x, "mpp_y": patch.image.mpp_y}
            for own in readings
            for patch in [patches[own.patch_id]]
        ],
    }
