"""A study's readings in the form that the statistics take."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import ArrayLike, NDArray

from napari_concord.model.entities import CellClass, Patch, PatchSet, Reading, State
from napari_concord.model.points import xy_of
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingIndex, ReadingSet
from napari_concord.model.regions import CountedArea
from napari_concord.store import schema
from napari_concord.store.decisions import rejected_uuids
from napari_concord.store.history import REPLACE, gather_whole
from napari_concord.store.merged_ids import current_class_ids
from napari_concord.store.regions import counted_areas, drop_outside
from napari_concord.store.sent_back import scored_readings
from napari_concord.store.study import Study

_MEASURES = ["mpp_x", "mpp_y", "x", "y", "width", "height"]


def label_lookup(classes: Sequence[CellClass]) -> NDArray[np.int32]:
    """Index it with class ids to get rows of `ReadingIndex.classes`, after merging."""
    rows = {each.id: row for row, each in enumerate(c for c in classes if c.merged_into is None)}
    lookup = np.zeros(max((each.id for each in classes), default=0) + 1, np.int32)
    for each in classes:
        lookup[each.id] = rows[each.merged_into or each.id]
    return lookup


def labels_of(study: Study) -> NDArray[np.int32]:
    """`label_lookup`, also for the classes that are gone. A first version may still have them."""
    with study.connection():
        lookup, now = label_lookup(study.classes()), current_class_ids(study)
    wider = np.zeros(max(now, default=0) + 1, np.int32)
    wider[list(now)] = lookup[list(now.values())]
    return wider


def index_of(
    study: Study,
    readings: Sequence[Reading],
    on: Sequence[Patch],
    areas: Mapping[int, CountedArea] | None = None,
) -> ReadingIndex:
    """The frames for these readings, in their order, and the patches that they are among.

    The classes, raters and patches have the study's `id` as a further column, and the readings
    their `uuid`. Give the patches' `counted_areas` if they are at hand.
    """
    classes = pd.DataFrame(
        [(c.id, c.name, c.colour, c.scored) for c in study.classes() if c.merged_into is None],
        columns=["id", "name", "colour", "scored"],
    ).astype({"scored": bool})
    raters = pd.DataFrame(
        sorted((rater.name, rater.kind.value, rater.id) for rater in study.raters()),
        columns=["name", "kind", "id"],
    )
    patches = _patch_frame(on, counted_areas(study, on) if areas is None else areas)
    frame = reading_frame(readings, raters, patches, rejected_uuids(study))
    return ReadingIndex(classes, raters, patches, frame)


def _patch_frame(patches: Sequence[Patch], areas: Mapping[int, CountedArea]) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            (
                *(p.id, p.name, str(p.set or ""), p.image.mpp_x, p.image.mpp_y),
                *(p.x, p.y, p.width, p.height, p.image.name, p.image.slide, p.image.patient),
            )
            for p in patches
        ],
        columns=["id", "name", "set", *_MEASURES, "image", "slide", "patient"],
    ).astype(dict.fromkeys(_MEASURES, float))
    area_mm2 = np.prod([table[name] for name in ("width", "height", "mpp_x", "mpp_y")], 0) / 1e6
    for row, patch in enumerate(patches if areas else ()):
        if area := areas.get(patch.id):
            area_mm2[row] = area.area_mm2(patch.image.mpp_x, patch.image.mpp_y)
    return table.assign(area_mm2=area_mm2)


def with_outside(
    table: pd.DataFrame, readings: Sequence[Reading], counted: ArrayLike
) -> pd.DataFrame:
    """`ReadingIndex.readings` with `outside`: how many of each one's points are not `counted`."""
    return table.assign(outside=np.array([each.cells for each in readings], int) - counted)


def reading_frame(
    readings: Sequence[Reading],
    raters: pd.DataFrame,
    patches: pd.DataFrame,
    rejected: Collection[str] = (),
) -> pd.DataFrame:
    """`ReadingIndex.readings`, with `provisional` for those that are not finished."""
    rater_row = {id_: row for row, id_ in enumerate(raters["id"])}
    patch_row = {id_: row for row, id_ in enumerate(patches["id"])}
    author = {reading.uuid: rater_row[reading.rater_id] for reading in readings}
    table = pd.DataFrame(
        [
            (
                *(r.uuid, author[r.uuid], patch_row[r.patch_id], r.round, r.repeat, r.assisted),
                *(rater_row.get(r.assisted_by, -1), r.finished_at, r.active_s),
                tuple(sorted({author[seen] for seen in r.based_on or () if seen in author})),
                r.state != State.FINISHED,
            )
            for r in readings
        ],
        columns=[
            *("uuid", "rater", "patch", "round", "repeat", "assisted"),
            *("assisted_by", "finished_at", "active_s", "voters", "provisional"),
        ],
    )
    whole = dict.fromkeys(["rater", "patch", "round", "repeat", "assisted_by"], int)
    table = table.astype(whole | {"assisted": bool, "provisional": bool, "active_s": float})
    if rejected:
        table["rejected"] = table["uuid"].isin(rejected)
    return table.assign(finished_at=pd.to_datetime(table["finished_at"], utc=True))


def compared_readings(study: Study) -> list[Reading]:
    """The finished readings that can enter an agreement figure.

    Where there are controls, that leaves out the patches read only once: most of a campaign.
    """
    readings = scored_readings(study)
    controls = {patch.id for patch in study.patches(set=PatchSet.CONTROL)}
    times = Counter(reading.patch_id for reading in readings)
    return [r for r in readings if not controls or r.patch_id in controls or times[r.patch_id] > 1]


def reading_set_of(
    study: Study, readings: Sequence[Reading] | None = None, progress: Progress = no_progress
) -> ReadingSet:
    """These readings with their points; by default the `compared_readings`.

    Damaged ones are left out, with a notice. So are the points outside a patch's counted area.
    """
    with study.connection():
        readings = compared_readings(study) if readings is None else readings
        readings, points, offsets = gather_whole(study, readings, progress)
        patches = study.patches()
        areas = counted_areas(study, patches)
        points, offsets = drop_outside(areas, readings, points, offsets)
        index = index_of(study, readings, patches, areas)
        table = index.readings.assign(imported=index.readings["uuid"].isin(_imported(study)))
        table = with_outside(table, readings, np.diff(offsets)) if areas else table
        labels = labels_of(study)[points["class_id"]]
    frames = (index.classes, index.raters, index.patches, table)
    return ReadingSet(*frames, offsets, xy_of(points), labels)


def _imported(study: Study) -> list[str]:
    """The readings that were last finished by being given whole, and not by someone at work."""
    edit, reading, snapshot = schema.edit.c, schema.reading.c, schema.snapshot.c
    detail = sa.func.coalesce(sa.cast(edit.detail, sa.Text), "")  # as text, which damage leaves it
    given = sa.exists().where(
        *(snapshot.reading == reading.uuid, edit.uuid == snapshot.edit, edit.operation == REPLACE),
        *(edit.at_utc >= reading.finished_at, ~detail.contains('"repair": true')),
    )
    with study.connection() as db:
        return list(db.scalars(sa.select(reading.uuid).where(given)))
