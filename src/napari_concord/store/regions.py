"""A patch's regions, with undo, and the counted area that they leave."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
import sqlalchemy as sa
from numpy.typing import NDArray

from napari_concord.model import events
from napari_concord.model.entities import Patch, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points, xy_of
from napari_concord.model.regions import MAX_REGIONS, CountedArea, Region
from napari_concord.model.reporting import tell
from napari_concord.model.words import listed
from napari_concord.store import schema
from napari_concord.store.changes import CHECKSUM_BYTES, is_whole, sealed
from napari_concord.store.damage import damaged_regions_text
from napari_concord.store.database import RESTORE_IT, Damaged
from napari_concord.store.events import record
from napari_concord.store.records import Records, batches

_PACKING_VERSION = b"\1"  # followed by WKB and a checksum
_ACTIVE, _REMOVED, _UNDONE = "active", "removed", "undone"
_TABLE, _COLUMN = schema.region, schema.region.c


class Steps(NamedTuple):
    """How many changes to a patch's regions can be undone, and redone."""

    undo: int
    redo: int


def regions_by_patch(
    study: Records, patch_ids: Collection[int] | None = None
) -> dict[int, list[Region]]:
    """By patch id, oldest first, for those that have any. By default all patches are asked."""
    query = sa.select(_COLUMN.patch_id, _COLUMN.shape, _COLUMN.leave_out, _COLUMN.name, _COLUMN.id)
    query = query.where(_COLUMN.state == _ACTIVE).order_by(_COLUMN.id)
    found = defaultdict(list)
    with study.connection() as db:
        if patch_ids is None or len(patch_ids) > 1:  # one question, where there are no regions
            having = patches_with_regions(study)
            patch_ids = having if patch_ids is None else having.intersection(patch_ids)
        for ids in batches(sorted(patch_ids)):
            for patch_id, packed, *rest in db.execute(query.where(_COLUMN.patch_id.in_(ids))).all():
                if not (isinstance(packed, bytes) and is_whole(packed)):
                    raise Damaged(damaged_regions_text(db, patch_id), RESTORE_IT)
                found[patch_id].append(Region(shapely.from_wkb(packed[1:-CHECKSUM_BYTES]), *rest))
    return dict(found)


def patches_with_regions(study: Records) -> set[int]:
    query = sa.select(_COLUMN.patch_id).where(_COLUMN.state == _ACTIVE).distinct()
    with study.connection() as db:
        return set(db.scalars(query))


def counted_area(study: Records, patch: Patch) -> CountedArea:
    """All of the patch, if it has no regions."""
    return CountedArea.of(patch, regions_by_patch(study, [patch.id]).get(patch.id, ()))


def counted_areas(study: Records, patches: Iterable[Patch]) -> dict[int, CountedArea]:
    """By patch id, for only those of the patches that have regions."""
    by_id = {patch.id: patch for patch in patches}
    found = regions_by_patch(study, by_id)
    return {id_: CountedArea.of(by_id[id_], regions) for id_, regions in found.items()}


def drop_outside(
    areas: Mapping[int, CountedArea],
    readings: Sequence[Reading],
    points: Points,
    offsets: NDArray[np.int64],
) -> tuple[Points, NDArray[np.int64]]:
    """Of readings' points end to end, those that count, and their offsets."""
    if not areas:
        return points, offsets
    counts, counted = np.diff(offsets), np.ones(len(points), bool)
    for row, reading in enumerate(readings):
        if area := areas.get(reading.patch_id):
            own = slice(offsets[row], offsets[row + 1])
            counted[own] = area.holds(xy_of(points[own]))
            counts[row] = np.count_nonzero(counted[own])
    # As bytes, since numpy copies a packed record field by field.
    kept = points.view(f"V{points.itemsize}")[counted].view(points.dtype)
    return kept, np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def region_ids(study: Records, patch_id: int) -> list[int]:
    """Without reading their shapes, so that damaged ones can still be removed."""
    query = sa.select(_COLUMN.id).filter_by(patch_id=patch_id, state=_ACTIVE).order_by(_COLUMN.id)
    with study.connection() as db:
        return list(db.scalars(query))


def change_regions(
    study: Records, patch_id: int, add: Sequence[Region] = (), remove: Collection[int] = ()
) -> list[int]:
    """One step, which ends what could be redone. Returns the ids of the added regions."""
    if not add and not remove:
        return []
    own = _COLUMN.patch_id == patch_id
    with study.transaction() as db:
        step = _locked_steps(study, patch_id).undo + 1
        if len(set(region_ids(study, patch_id)) - set(remove)) + len(add) > MAX_REGIONS:
            raise ConcordError(f"A patch can have at most {MAX_REGIONS:,} regions.")
        db.execute(_TABLE.delete().where(own, _COLUMN.state == _UNDONE))
        in_force = _TABLE.update().where(own, _COLUMN.state == _ACTIVE)
        db.execute(in_force.where(_COLUMN.removed_step >= step).values(removed_step=None))
        for ids in batches(list(remove)):
            db.execute(
                in_force.where(_COLUMN.id.in_(ids)).values(state=_REMOVED, removed_step=step)
            )
        rows = [_row(patch_id, region, step) for region in add]
        added = sorted(db.scalars(_TABLE.insert().returning(_COLUMN.id), rows)) if rows else []
        record(study, events.ChangeRegions([patch_id], "edit"))
    return added


def put_regions(study: Records, regions: Mapping[int, Sequence[Region]]) -> None:
    """Give patches, by id, just these regions, and forget their earlier steps."""
    rows = [_row(patch_id, region, 1) for patch_id, own in regions.items() for region in own]
    if regions:
        with study.transaction() as db:
            for ids in batches(list(regions)):
                db.execute(_TABLE.delete().where(_COLUMN.patch_id.in_(ids)))
            if rows:
                db.execute(_TABLE.insert(), rows)
            record(study, events.ChangeRegions(list(regions), "edit"))


def pass_on_regions(study: Records, wholes: Sequence[Patch], parts: Sequence[Patch]) -> None:
    """Give new patches their share of the regions of the patch that is their whole image."""
    if found := regions_by_patch(study, [whole.id for whole in wholes]):
        by_image = {whole.image.id: found.get(whole.id, []) for whole in wholes}
        shares = {p.id: CountedArea.of(p).share_of(by_image.get(p.image.id, [])) for p in parts}
        put_regions(study, shares)
        tell_of_empty([CountedArea.of(p, shares[p.id]) for p in parts], parts)


def tell_of_empty(areas: Sequence[CountedArea], patches: Sequence[Patch]) -> None:
    """Name those of the patches whose area holds nothing."""
    pairs = zip(areas, patches, strict=True)
    if empty := [p.name for area, p in pairs if area.shape is not None and not area.shape.area]:
        tell(f"The regions leave nothing of {listed(empty, 3)} to count.")


def region_steps(study: Records, patch_id: int) -> Steps:
    query = sa.select(_COLUMN.state, _COLUMN.added_step, _COLUMN.removed_step)
    with study.connection() as db:
        rows = db.execute(query.filter_by(patch_id=patch_id).distinct()).all()
    done = (removed if state == _REMOVED else added for state, added, removed in rows
            if state != _UNDONE)  # fmt: skip
    now = max(done, default=0)
    return Steps(now, max((removed or added for _, added, removed in rows), default=0) - now)


def undo_regions(study: Records, patch_id: int) -> bool:
    """Whether there was a step to undo."""
    with study.transaction():
        step = _locked_steps(study, patch_id).undo
        if step:
            _set_states(study, patch_id, step, added=_UNDONE, removed=_ACTIVE)
            record(study, events.ChangeRegions([patch_id], "undo"))
    return bool(step)


def redo_regions(study: Records, patch_id: int) -> bool:
    """Whether there was a step to redo."""
    with study.transaction():
        steps = _locked_steps(study, patch_id)
        if steps.redo:
            _set_states(study, patch_id, steps.undo + 1, added=_ACTIVE, removed=_REMOVED)
            record(study, events.ChangeRegions([patch_id], "redo"))
    return bool(steps.redo)


def _locked_steps(study: Records, patch_id: int) -> Steps:
    """On PostgreSQL, another client that changes this patch's regions finishes first."""
    with study.transaction() as db:
        db.execute(
            sa.select(schema.patch.c.id).filter_by(id=patch_id).with_for_update(key_share=True)
        )
        return region_steps(study, patch_id)


def _set_states(study: Records, patch_id: int, step: int, *, added: str, removed: str) -> None:
    update = _TABLE.update().filter_by(patch_id=patch_id)
    with study.transaction() as db:
        db.execute(update.filter_by(added_step=step).values(state=added))
        db.execute(update.filter_by(removed_step=step).values(state=removed))


def _row(patch_id: int, region: Region, step: int) -> dict[str, Any]:
    return {
        "patch_id": patch_id,
        "name": region.name,
        "leave_out": region.leave_out,
        "state": _ACTIVE,
        "added_step": step,
        "shape": sealed(_PACKING_VERSION + shapely.to_wkb(region.shape, output_dimension=2)),
    }
