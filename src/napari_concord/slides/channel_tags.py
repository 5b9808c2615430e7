"""The names and colours that a TIFF's dialect gives its channels."""

import re
from contextlib import suppress

import numpy as np
from defusedxml import ElementTree
from tifffile import TiffFile, TiffPage, TiffPageSeries

Stated = list[tuple[object, object]]

# Bio-Formats labels a slice with its place in the stack and the file's name, which names no stain.
_SLICE_LABEL = re.compile(r"\b[czt]:\d+")


def stated_channels(file: TiffFile, series: TiffPageSeries, pages: list[int]) -> Stated:
    """`pages` are where each channel first comes in the series."""
    if file.ome_metadata:
        return _ome(file.ome_metadata, series.keyframe)
    if series.kind == "qpi":
        return [_qptiff(page.aspage()) for page in map(series.__getitem__, pages) if page]
    if file.imagej_metadata:
        return _imagej(file.imagej_metadata, pages)
    return []


def _ome(xml: str, page: TiffPage) -> Stated:
    size = str(page.imagewidth), str(page.imagelength)
    for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels"):
        if (pixels.get("SizeX"), pixels.get("SizeY")) == size:
            return [
                (each.get("Name") or each.get("Fluor"), _rgba(each.get("Color")))
                for each in pixels.iterfind("{*}Channel")
            ]
    return []


def _rgba(number: str | None) -> str | None:
    """OME packs red, green, blue and opacity into a signed 32-bit number."""
    with suppress(ValueError):
        return f"{int(number or '') % 2**32 >> 8:06x}"
    return None


def _qptiff(page: TiffPage) -> tuple[object, object]:
    with suppress(ElementTree.ParseError):
        # Its declaration says UTF-16, which the tag is not.
        about = ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", page.description))
        colour = None
        with suppress(ValueError):
            colour = bytes(map(int, about.findtext("Color", "").split(","))).hex()
        return about.findtext("Biomarker", "").strip() or about.findtext("Name"), colour
    return None, None


def _imagej(metadata: dict[str, object], pages: list[int]) -> Stated:
    labels, tables = (_as_list(metadata.get(key)) for key in ("Labels", "LUTs"))
    stated: Stated = []
    for channel, page in enumerate(pages):
        label = str(labels[page]).partition("\n")[0] if page < len(labels) else ""
        table = np.asarray(tables[channel] if channel < len(tables) else ())
        colour = table[:, -1].astype(np.uint8).tobytes().hex() if table.shape == (3, 256) else None
        is_name = len(pages) > 1 and not _SLICE_LABEL.search(label)
        stated.append((label if is_name else None, colour))
    return stated


def _as_list(value: object) -> list[object]:
    """tifffile unwraps a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]
