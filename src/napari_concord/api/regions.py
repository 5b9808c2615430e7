"""A patch's regions: where to count, and what to leave out. Positions are its image's pixels."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import shapely
from numpy.typing import ArrayLike

from napari_concord.adjudication.progress import adjudicated_readings, peoples_readings
from napari_concord.adjudication.session import Adjudication
from napari_concord.api.arguments import Names, Paths, name_list, path_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.blindness import region_notices
from napari_concord.campaign.opened_packet import is_packet_study
from napari_concord.campaign.plan import campaign_of
from napari_concord.formats import ReadOptions, WriteOptions
from napari_concord.formats.region_files import drawn_regions, write_regions
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import checked_name
from napari_concord.model.outputs import check_output
from napari_concord.model.progress import tracked
from napari_concord.model.regions import CountedArea, Region, checked_shape, circle, polygon
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import listed
from napari_concord.store import Study
from napari_concord.store import regions as stored
from napari_concord.store.database import Damaged
from napari_concord.store.history import stream_whole
from napari_concord.store.image_names import names_in
from napari_concord.store.importing import read_for
from napari_concord.store.patches import patches_named
from napari_concord.store.region_exchange import image_ids, regions_by_image, shares_by_patch

_COLUMNS = ["id", "patch", "name", "leave_out", "area_mm2", "counted_mm2", "shape"]


class RegionActions(StudyBase):
    def regions(self, patches: Names = ()) -> pd.DataFrame:
        """One row a region: id, patch, name, leave_out, area_mm2, counted_mm2, shape.

        `counted_mm2` is what all of its patch's regions leave to count, and `shape` a shapely
        geometry. By default, every patch's are listed.
        """
        store, names = self._store, name_list(patches)
        with store.connection():
            chosen = patches_named(store, names) if names else store.patches(with_excluded=True)
            areas = stored.counted_areas(store, chosen)
        rows = []
        for patch in (each for each in chosen if each.id in areas):
            mpp = patch.image.mpp_x, patch.image.mpp_y
            counted_mm2 = areas[patch.id].area_mm2(*mpp)
            for each in areas[patch.id].regions:
                own_mm2 = each.shape.area * math.prod(mpp) / 1e6
                rows.append(
                    (
                        each.id,
                        patch.name,
                        each.name,
                        each.leave_out,
                        own_mm2,
                        counted_mm2,
                        each.shape,
                    )
                )
        return pd.DataFrame(rows, columns=_COLUMNS)

    def add_regions(
        self,
        patch: str,
        shapes: Iterable[shapely.Geometry | ArrayLike],
        *,
        leave_out: bool = False,
        name: str = "",
        replacing: Iterable[int] = (),
    ) -> list[int]:
        """Add regions to count in, or to `leave_out`, as one step to undo. Returns their ids.

        A shape is an outline, as a list of (x, y), or a shapely polygon, which can have holes:
        `shapely.box(...)` is a rectangle. The regions whose ids are in `replacing` give way.
        """
        store, name = self._store, name.strip() and checked_name(name, "region")
        regions = [Region(_as_shape(shape), leave_out, name) for shape in shapes]
        if not regions:
            raise ConcordError("There is no shape to make a region of.")
        with _changing(store, [own := store.patch(patch)]):
            if not all(CountedArea.of(own).touches(region.shape) for region in regions):
                raise ConcordError(f"The region lies outside the patch '{own.name}'.")
            return stored.change_regions(store, own.id, regions, _own_ids(store, own, replacing))

    def add_circle_region(
        self,
        patch: str,
        x: float,
        y: float,
        area_mm2: float,
        *,
        leave_out: bool = False,
        name: str = "",
        replacing: Iterable[int] = (),
    ) -> int:
        """Add a circle of that area around (x, y), as `add_regions` would. Returns its id."""
        own = self._store.patch(patch)
        mpp = own.image.mpp_x, own.image.mpp_y
        shape = circle((x, y), area_mm2, *mpp)
        (added,) = self.add_regions(
            patch, [shape], leave_out=leave_out, name=name, replacing=replacing
        )
        on_patch_mm2 = CountedArea.of(own, [Region(shape)]).area_mm2(*mpp)
        if not leave_out and on_patch_mm2 < 0.999 * area_mm2:
            tell(f"Only {on_patch_mm2:.3g} of the circle's {area_mm2:g} mm² lie on '{own.name}'.")
        return added

    def remove_regions(self, patch: str, ids: Iterable[int] | None = None) -> int:
        """Remove some of a patch's regions, or all, as one step to undo. Returns how many."""
        store = self._store
        with _changing(store, [own := store.patch(patch)]):
            going = stored.region_ids(store, own.id) if ids is None else _own_ids(store, own, ids)
            stored.change_regions(store, own.id, remove=going)
        return len(going)

    def undo_regions(self, patch: str) -> bool:
        """Take back the last change to a patch's regions. Returns whether there was one."""
        with _changing(self._store, [own := self._store.patch(patch)]):
            return stored.undo_regions(self._store, own.id)

    def redo_regions(self, patch: str) -> bool:
        """Make again the change that was last undone. Returns whether there was one."""
        with _changing(self._store, [own := self._store.patch(patch)]):
            return stored.redo_regions(self._store, own.id)

    def import_regions(
        self,
        files: Paths,
        *,
        image: str | None = None,
        count_in: Names = (),
        leave_out: Names = (),
        replace: bool = False,
    ) -> int:
        """Take the outlines in QuPath, ASAP or other files as regions.

        A file is named after its image, unless `image` is given. `count_in` and `leave_out` name
        classes. Those such as "Ignore*" and "Necrosis" are left out anyway, and with no `count_in`
        all the others count. Regions that the patches have give way only with `replace`.
        Returns the number of patches that changed.
        """
        store, paths = self._store, path_list(files)
        if image is None and len(paths) == 1 and len(only := store.images()) == 1:
            image = only[0].name if Path(paths[0]).is_file() else None
        options = ReadOptions(rater="anyone", image=image, allow_empty=True)
        annotations = read_for(store, paths, options, current_progress())
        ids = image_ids(
            store, sorted({*annotations.points["image"], *annotations.polygons["image"]})
        )
        drawn, notices = drawn_regions(annotations, ids, name_list(count_in), name_list(leave_out))
        shares = shares_by_patch(store, drawn)
        with _changing(store, list(shares)):
            had = stored.regions_by_patch(store, [patch.id for patch in shares])
            new = {p: own for p, own in shares.items() if not _alike(own, had.get(p.id, ()))}
            if not replace and (taken := [patch.name for patch in new if patch.id in had]):
                raise ConcordError(
                    f"There are other regions on {listed(taken, 3)}.",
                    Remedy("To replace them, add --replace.", "Tick “Replace”.", about="replace"),
                )
            for patch, own in tracked(new.items(), current_progress()):
                stored.change_regions(store, patch.id, own, [r.id for r in had.get(patch.id, ())])
            tell(*notices)
        return len(new)

    def export_regions(self, path: str | os.PathLike[str], *, format: str | None = None) -> int:
        """Write the regions as "qupath-geojson" or "asap", and return how many.

        Those of several images become a folder, with a file for each.
        """
        store = self._store
        check_output(path)
        if not (regions := regions_by_image(store)):
            raise ConcordError(f"{store.label} has no regions to write.")
        options = WriteOptions(format=format, image_info=names_in(store).info)
        tell(*write_regions(regions, Path(path), options))
        return sum(map(len, regions.values()))


def _alike(some: Iterable[Region], others: Iterable[Region]) -> bool:
    first, second = ({(r.shape, r.leave_out, r.name) for r in own} for own in (some, others))
    return first == second


def _as_shape(shape: shapely.Geometry | ArrayLike) -> shapely.Geometry:
    return checked_shape(shape) if isinstance(shape, shapely.Geometry) else polygon(shape)


def _own_ids(store: Study, patch: Patch, ids: Iterable[int]) -> Sequence[int]:
    wanted = sorted({int(each) for each in ids})
    if unknown := wanted and set(wanted) - set(stored.region_ids(store, patch.id)):
        raise ConcordError(f"The patch '{patch.name}' has no region {min(unknown)}.")
    return wanted


@contextmanager
def _changing(store: Study, patches: Sequence[Patch]) -> Iterator[None]:
    """All or nothing, with what must follow when the counted area of patches changes."""
    if is_packet_study(store):
        raise ConcordError("A packet's regions are set by the study's lead, and bind every rater.")
    with all_or_nothing(store):
        before = _areas(store, patches)
        yield
        after = _areas(store, patches)
        grown = [
            (patch, then, gained)
            for patch, then, now in zip(patches, before, after, strict=True)
            if (gained := now.gained_since(then))
        ]
        unread = [patch.name for patch, _, gained in grown if _is_unmarked(store, patch, gained)]
        begun = adjudicated_readings(store) if grown else {}
        reopened = [
            patch.name
            for patch, then, _ in grown
            if patch.id in begun and Adjudication(store, patch).reopen_beyond(then)
        ]
    stored.tell_of_empty(after, patches)
    if unread:
        tell(
            f"More of {listed(unread, 3)} now counts, and no finished reading has a point there. "
            "If its raters kept to the old area, the new part must be marked too."
        )
    if reopened:
        tell(f"The adjudication of {listed(reopened, 3)} is open again, with new cells.")
    with suppress(Damaged):
        tell(*region_notices(store) if campaign_of(store.settings) else ())


def _areas(store: Study, patches: Sequence[Patch]) -> list[CountedArea]:
    """Damaged regions are taken as none, so that they can be removed."""
    areas = []
    for patch in patches:
        try:
            areas.append(stored.counted_area(store, patch))
        except Damaged:
            areas.append(CountedArea.of(patch))
    return areas


def _is_unmarked(store: Study, patch: Patch, part: shapely.Geometry) -> bool:
    """Whether people have finished the patch, and none has a point in this part of it."""
    readings, area = (
        peoples_readings(store, [patch.id])[patch.id],
        CountedArea.of(patch, [Region(part)]),
    )
    whole = (points for points in stream_whole(store, readings) if points is not None)
    return bool(readings) and not any(len(area.counted(points)) for points in whole)
