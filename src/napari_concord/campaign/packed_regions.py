"""Counted areas in packets: as one shape each, from the patch's first pixel, and with no name.

Whole regions would show where on its slide a patch lies, and their names might name a patient.
"""

from collections.abc import Mapping, Sequence

import shapely
from shapely.affinity import translate

from napari_concord.campaign import records
from napari_concord.campaign.archive import Reader, Writer
from napari_concord.model.entities import Patch, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.regions import CountedArea, Region, checked_shape, polygon, polygons_in
from napari_concord.store import Study
from napari_concord.store.regions import counted_areas, put_regions, regions_by_patch

_GRID_PX = 2**-10  # positions on it stay exact when shifted by whole pixels


def packed_areas(study: Study, patches: Sequence[Patch]) -> dict[int, bytes]:
    """By patch id, each area that is less than its patch, as a packet holds it."""
    by_id, packed = {patch.id: patch for patch in patches}, {}
    for id_, area in counted_areas(study, patches).items():
        if not area.is_whole:
            patch = by_id[id_]
            shape = shapely.set_precision(translate(area.shape, -patch.x, -patch.y), _GRID_PX)
            if shapely.get_num_coordinates(shape) > records.MAX_AREA_VERTICES:
                raise ConcordError(
                    f"The regions of '{patch.name}' have over {records.MAX_AREA_VERTICES:,} "
                    "corners, which is the limit in a packet. Simplify them."
                )
            polygons = [
                [list(ring.coords) for ring in (part.exterior, *part.interiors)]
                for part in shapely.get_parts(polygons_in(shape))
            ]
            packed[id_] = records.Area(polygons=polygons).model_dump_json().encode()
    return packed


def add_areas(writer: Writer, readings: Sequence[Reading], areas: Mapping[int, bytes]) -> list[str]:
    """Returns the uuids of the readings that have one."""
    limited = {each.uuid: areas[each.patch_id] for each in readings if each.patch_id in areas}
    for uuid in sorted(limited):
        writer.add(f"areas/{uuid}.json", limited[uuid])
    return sorted(limited)


def read_area(reader: Reader, reading: str, size_px: tuple[int, int]) -> shapely.MultiPolygon:
    """It must lie on a patch of that (width, height). It is empty if nothing counts."""
    name = f"areas/{reading}.json"
    polygons = reader.load(name, records.Area).polygons
    if sum(len(ring) for rings in polygons for ring in rings) > records.MAX_AREA_VERTICES:
        raise reader.damaged(f"{name} is past the limit of {records.MAX_AREA_VERTICES:,} corners")
    try:
        shape = shapely.MultiPolygon([polygon(outline, holes) for outline, *holes in polygons])
        if polygons and (
            checked_shape(shape).bounds[2] > size_px[0] or shape.bounds[3] > size_px[1]
        ):
            raise ConcordError("It reaches outside its patch.")
    except ConcordError as error:
        raise reader.damaged(f"{name} does not hold an area of its patch") from error
    return shape


def take_areas(
    study: Study, readings: Sequence[Reading], areas: Mapping[str, shapely.MultiPolygon]
) -> None:
    """Give these readings' patches their areas, by reading. One that is not listed is whole."""
    patches = {patch.id: patch for patch in study.patches(with_excluded=True)}
    had, changed = regions_by_patch(study), {}
    for reading in readings:
        patch = patches[reading.patch_id]
        new = _as_regions(patch, areas[reading.uuid]) if reading.uuid in areas else []
        old = [Region(each.shape, each.leave_out) for each in had.get(patch.id, ())]
        if new != old:
            changed[patch.id] = new
    put_regions(study, changed)


def _as_regions(patch: Patch, area: shapely.MultiPolygon) -> list[Region]:
    if area.is_empty:
        return [Region(CountedArea.of(patch).shape, leave_out=True)]
    return [Region(translate(area, patch.x, patch.y))]
