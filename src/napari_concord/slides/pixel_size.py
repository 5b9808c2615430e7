"""The pixel size that a file states, in µm."""

import re
from typing import Any

from defusedxml import ElementTree
from tifffile import RESUNIT, TiffFile, TiffPage

Mpp = tuple[float, float] | None

_UM_PER_UNIT = {
    unit: um
    for um, units in {
        1e-4: "å angstrom",
        1e-3: "nm nanometer",
        1.0: "µm μm um \\u00b5m micron microns micrometer",
        1e3: "mm millimeter",
        1e4: "cm centimeter",
        1e6: "m meter",
    }.items()
    for unit in units.split()
}
_UM_PER_INCH = 25_400
_UM_PER_TIFF_UNIT: dict[int, float] = {
    RESUNIT.INCH: _UM_PER_INCH,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1.0,
}
# What programs write when they know nothing of the microscope.
_PRINT_DPI = (1, 72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200, 2400)


def in_um(x: Any, y: Any, unit_x: str | None, unit_y: str | None) -> Mpp:
    """Convert stated sizes; None if one is absent, or its unit is no length."""
    try:
        return (
            float(x) * _UM_PER_UNIT[str(unit_x).lower()],
            float(y) * _UM_PER_UNIT[str(unit_y).lower()],
        )
    except (KeyError, TypeError, ValueError):
        return None


def tiff_mpp(file: TiffFile, page: TiffPage) -> Mpp:
    """The vendor's own statement where there is one, and otherwise the resolution tags."""
    if file.is_svs and (found := re.search(r"\|\s*MPP\s*=\s*([^|\s]+)", page.description)):
        size = found[1].replace(",", ".")
        return in_um(size, size, "um", "um")
    if file.ome_metadata and (stated := _ome_mpp(file.ome_metadata, page)):
        return stated
    per_unit_x, per_unit_y = page.resolution
    if "XResolution" not in page.tags or not (per_unit_x > 0 and per_unit_y > 0):
        return None
    if file.imagej_metadata and page.resolutionunit == RESUNIT.NONE:
        unit = file.imagej_metadata.get("unit")
        return in_um(1 / per_unit_x, 1 / per_unit_y, unit, file.imagej_metadata.get("yunit", unit))
    um = _UM_PER_TIFF_UNIT.get(page.resolutionunit)
    if um is None or any(abs(per_unit_x * _UM_PER_INCH / um - dpi) < 0.1 for dpi in _PRINT_DPI):
        return None
    return um / per_unit_x, um / per_unit_y


def _ome_mpp(xml: str, page: TiffPage) -> Mpp:
    size = str(page.imagewidth), str(page.imagelength)
    for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels"):
        if (pixels.get("SizeX"), pixels.get("SizeY")) == size:
            return in_um(
                pixels.get("PhysicalSizeX"),
                pixels.get("PhysicalSizeY"),
                pixels.get("PhysicalSizeXUnit", "µm"),
                pixels.get("PhysicalSizeYUnit", "µm"),
            )
    return None
