"""Where a reading's cells are densest, and making that the region to count in."""

import math
from dataclasses import dataclass, field

import numpy as np
import shapely

from napari_concord.agreement.hotspot import hotspot_centre
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.regions import RegionActions
from napari_concord.api.transaction import all_or_nothing
from napari_concord.model.entities import Kind, Patch, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.points import Points, xy_of
from napari_concord.model.regions import CountedArea, circle
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted, listed
from napari_concord.store import Study
from napari_concord.store.history import points_of
from napari_concord.store.regions import counted_area

# The region's name, by whether a model chose the place. A later search looks beyond it.
_NAMES = {False: "Hotspot", True: "Hotspot found by a model"}


@dataclass(frozen=True)
class Hotspot:
    """Positions are pixels of the patch's image."""

    patch: str
    rater: str
    x: float
    y: float
    cells: int
    area_mm2: float  # what is counted of the circle
    shape: shapely.Geometry = field(repr=False)  # the circle, within the regions to count in
    points: Points = field(repr=False, compare=False)  # all that were searched

    def __str__(self) -> str:
        density = self.cells / self.area_mm2
        return (
            f"{counted(self.cells, 'cell')} in {self.area_mm2:.3g} mm², "
            f"or {density:,.{int(density < 100)}f} per mm²"
        )


class HotspotActions(RegionActions):
    def find_hotspot(
        self, patch: str, area_mm2: float, *, rater: str | None = None, classes: Names = ()
    ) -> Hotspot:
        """The circle of that area, wholly on the patch, that holds the most cells of the classes.

        By default they are all the cells of the newest model that has read the patch. Cells that
        the regions leave out are not searched; an earlier hotspot does not narrow the search.
        """
        store = self._store
        own = store.patch(patch)
        mpp = np.array([own.image.mpp_x, own.image.mpp_y])
        radius_um = _radius_um(area_mm2)
        box_um = _box_um(own, radius_um, area_mm2)
        reader, reading = _chosen_reading(store, own, rater)
        regions = [r for r in counted_area(store, own).regions if r.name not in _NAMES.values()]
        area = CountedArea.of(own, regions)
        points = area.counted(_of_classes(store, points_of(store, reading), name_list(classes)))
        if not len(points):
            raise ConcordError(f"'{reader.name}' has no such cell in what is counted of '{patch}'.")
        x, y = hotspot_centre(xy_of(points) * mpp, radius_um, box_um, current_progress()) / mpp
        shape = circle((x, y), area_mm2, *mpp)
        if inside := [each.shape for each in regions if not each.leave_out]:
            parts = shapely.get_parts(shape.intersection(shapely.union_all(inside)))
            shape = shapely.union_all(parts[shapely.area(parts) > 0])
        counted_px = (shape if area.shape is None else shape.intersection(area.shape)).area
        cells = int(shapely.intersects_xy(shape, points["x"], points["y"]).sum())
        if not (cells and counted_px):
            raise ConcordError(f"No circle of {area_mm2:g} mm² on '{patch}' holds such a cell.")
        counted_mm2 = float(counted_px * mpp.prod() / 1e6)
        if counted_mm2 < 0.999 * area_mm2:
            tell(f"The regions leave {counted_mm2:.3g} of the hotspot's {area_mm2:g} mm² to count.")
        return Hotspot(own.name, reader.name, float(x), float(y), cells, counted_mm2, shape, points)

    def count_in_hotspot(self, hotspot: Hotspot) -> None:
        """Make it its patch's one region to count in, as one step to undo."""
        store = self._store
        with all_or_nothing(store):
            regions = counted_area(store, store.patch(hotspot.patch)).regions
            earlier = [each.id for each in regions if not each.leave_out]
            name = _NAMES[store.rater(hotspot.rater).kind == Kind.MODEL]
            self.add_regions(hotspot.patch, [hotspot.shape], name=name, replacing=earlier)


def searchable_readings(store: Study, patch: Patch) -> dict[Rater, Reading]:
    """Each rater's latest reading that has cells. Models come first, from the newest."""
    found = store.readings(patch_id=patch.id, repeat=0)
    latest = {each.rater_id: each for each in found if each.cells and each.state != State.UNUSABLE}
    raters = sorted(store.raters(), key=lambda each: (each.kind != Kind.MODEL, -each.id))
    return {each: latest[each.id] for each in raters if each.id in latest}


def _chosen_reading(store: Study, patch: Patch, name: str | None) -> tuple[Rater, Reading]:
    readings, wanted = searchable_readings(store, patch), name and store.rater(name)
    for rater, reading in readings.items():
        if rater == wanted if wanted else rater.kind == Kind.MODEL:
            return rater, reading
    if wanted:
        raise ConcordError(f"'{wanted.name}' has marked no cell on '{patch.name}'.")
    others = f", or name one of {listed(each.name for each in readings)} with --rater"
    raise ConcordError(
        f"No model has found cells on '{patch.name}'.",
        Remedy(f"Run 'concord detect'{others * bool(readings)}.", "", about="rater"),
    )


def _of_classes(store: Study, points: Points, names: list[str]) -> Points:
    """With the cells of any class that is scored as one of them."""
    wanted = {store.cell_class(name).id for name in names}
    ids = [each.id for each in store.classes() if wanted & {each.id, each.merged_into}]
    return points[np.isin(points["class_id"], ids)] if names else points


def _radius_um(area_mm2: float) -> float:
    """A region's circle has straight sides. This one lies within them."""
    return circle((0, 0), area_mm2, 1, 1).exterior.distance(shapely.Point(0, 0))


def _box_um(patch: Patch, radius_um: float, area_mm2: float) -> np.ndarray:
    mpp = np.array([patch.image.mpp_x, patch.image.mpp_y])
    corner = (np.array([patch.x, patch.y]) - 0.5) * mpp
    size = np.array([patch.width or math.inf, patch.height or math.inf]) * mpp
    if size.min() < 2 * radius_um:
        raise ConcordError(
            f"A circle of {area_mm2:g} mm² is {2 * radius_um:,.0f} µm across, and '{patch.name}' "
            f"only {size.min():,.0f} µm. Choose a smaller area."
        )
    return np.array([corner, corner + size])
