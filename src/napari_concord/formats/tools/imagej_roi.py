"""ImageJ's selections: one in a .roi file, or many in the ROI Manager's RoiSet.zip."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from napari_concord.formats.drawing import (
    DEPTH_DROPPED,
    NOT_A_CELL,
    Drawing,
    Name,
    position,
    text,
)
from napari_concord.formats.geometry import (
    CENTRE,
    XY,
    Outline,
    box,
    ellipse,
    nested,
    with_holes,
)
from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, decoding, opening
from napari_concord.formats.pages import Page
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError

if TYPE_CHECKING:
    from roifile import ImagejRoi

MAX_ROIS = 1_000_000
_START = b"Iout"
_SECOND_HEADER_AT, _SECOND_HEADER_BYTES = slice(60, 64), 52
_MAX_COUNTERS = 100  # ImageJ's own limit
_CLASSES = "concord classes: "  # a property of our own, which names the counters
_BY_POSITION = re.compile(r"\d+(-\d+)*")  # the names that the ROI Manager gives
# A point is at a pixel's centre, but an area is drawn along the pixels' edges.
_AREA_SHIFT = 0.5

logging.getLogger("roifile").addHandler(logging.NullHandler())


def recognises(source: Source) -> bool:
    if source.first_bytes.startswith(_START):
        return True
    try:
        with ZipFile(source.path) as archive:
            names = archive.namelist()
    except (BadZipFile, NotImplementedError, OSError, ValueError):
        return False
    return not names or any(map(_is_roi, names))


def _is_roi(name: str) -> bool:
    return name.lower().endswith(".roi") and not name.rpartition("/")[2].startswith("._")


def read(source: Source) -> Annotations:
    from roifile import ROI_SUBTYPE, ROI_TYPE

    drawing = Drawing(source, CENTRE)
    sheet, is_set = drawing.sheet(), not source.first_bytes.startswith(_START)
    areas = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
    for roi, rings in source.each("selection", _selections(source, is_set)):
        # A lone selection is named after its file, which says nothing of its class.
        name = text(roi.name) if is_set and not _BY_POSITION.fullmatch(roi.name) else ""
        group = f"Group {roi.group}" if roi.group else ""
        planes = (roi.position, roi.c_position, roi.z_position, roi.t_position)
        if roi.roitype == ROI_TYPE.POINT:
            _add_points(source, drawing, roi, rings[0], {"name": name, "group": group})
            stack = (
                np.zeros(len(rings[0])) if roi.counter_positions is None else roi.counter_positions
            )
            source.counts[DEPTH_DROPPED] += int((np.maximum(stack, max(planes)) > 1).sum())
        elif roi.roitype in areas and roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
            label = drawing.class_among("group", {"group": group or Name(name)})
            is_region = _CLASSES in roi.props
            sheet.shape(_area(roi, rings), label, name, is_region)
            source.counts[DEPTH_DROPPED] += max(planes) > 1
        else:
            source.counts[NOT_A_CELL] += 1
    return drawing.annotations()


def _selections(source: Source, is_set: bool) -> Iterator[tuple["ImagejRoi", list[list[XY]]]]:
    from roifile import ImagejRoi

    with opening(source.path, MAX_DOCUMENT_BYTES), decoding(source.path, "ImageJ selections"):
        for content in _members(source) if is_set else [source.path.read_bytes()]:
            # roifile would pass over the lost end of a file, and the classes with it.
            if int.from_bytes(content[_SECOND_HEADER_AT]) + _SECOND_HEADER_BYTES > len(content):
                raise ValueError("it is cut short")
            roi = ImagejRoi.frombytes(content)
            yield roi, [list(map(position, ring.tolist())) for ring in roi.coordinates(multi=True)]


def _members(source: Source) -> Iterator[bytes]:
    """Nothing is unpacked to disk, so a member's name leads nowhere."""
    with ZipFile(source.path) as archive:
        members = [each for each in archive.infolist() if _is_roi(each.filename)]
        if len(members) > MAX_ROIS or sum(each.file_size for each in members) > MAX_DOCUMENT_BYTES:
            raise ConcordError(
                f"{source.path} holds more than {MAX_ROIS:,} selections, or unpacks to more than "
                f"{MAX_DOCUMENT_BYTES // 2**20:,} MB. Split it."
            )
        if len({each.filename.rpartition("/")[0] for each in members}) > 1:
            raise ConcordError(
                f"{source.path} has selections in several folders, which may be several raters' "
                "or images'. Unpack it, and give the files in it."
            )
        for done, member in enumerate(members):
            source.progress(done, len(members))
            yield archive.read(member)


def _add_points(
    source: Source, drawing: Drawing, roi: "ImagejRoi", points: list[XY], about: dict[str, str]
) -> None:
    """ImageJ saves the counters only if several are in use, so without them it is the first."""
    counters = [0] * len(points) if roi.counters is None else roi.counters.tolist()
    ours = next((line for line in roi.props.split("\n") if line.startswith(_CLASSES)), None)
    names = dict(enumerate(json.loads(ours.removeprefix(_CLASSES)))) if ours else {}
    labels = {}
    for counter in set(counters):
        numbered = f"Counter {counter}"
        if roi.counters is None:
            first = "" if source.options.cell_class else numbered
            numbered = about["group"] or Name(about["name"]) or first
        fields = {"counter": names[counter]} if ours else about | {"counter": numbered}
        labels[counter] = drawing.class_among("counter", fields)
    for xy, counter in zip(points, counters, strict=True):
        drawing.sheet().point(xy, labels[counter])


def _area(roi: "ImagejRoi", rings: list[list[XY]]) -> Outline:
    from roifile import ROI_TYPE

    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL) and not roi.composite:
        corners: list[list[float]] = [[roi.left, roi.top], [roi.right, roi.bottom]]
        if roi.subpixelrect:
            corners = [[roi.xd, roi.yd], [roi.xd + roi.widthd, roi.yd + roi.heightd]]
        low, high = map(position, np.subtract(corners, _AREA_SHIFT).tolist())
        return (box if roi.roitype == ROI_TYPE.RECT else ellipse)(low, high)
    return with_holes(nested([[(x - _AREA_SHIFT, y - _AREA_SHIFT) for x, y in r] for r in rings]))


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """A set has a selection for each class. A lone .roi has a counter for each, and no region."""
    (page,) = pages
    classes = list(page.colours)
    if len(classes) > _MAX_COUNTERS:
        raise ConcordError(f"ImageJ has only {_MAX_COUNTERS} counters. Merge some classes.")
    props = f"{_CLASSES}{json.dumps(classes)}\n"
    counters = np.array([classes.index(label) for label in page.labels], np.uint8)
    if path.suffix.lower() == ".roi":
        path.write_bytes(_selection("points", page.xy, props, counters))
        return ["A .roi file holds no regions beside its points."] if page.rectangles else []
    selections = [
        _selection(name, np.add(corners, _AREA_SHIFT), props) for name, corners in page.rectangles
    ]
    for label, xy in page.by_class():
        selections.append(_selection(label, xy, props, counters[page.labels == label]))
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for place, content in enumerate(selections, start=1):
            archive.writestr(f"{place:04}.roi", content)
    return []


def _selection(name: str, xy: np.ndarray, props: str, counters: np.ndarray | None = None) -> bytes:
    """Points or, with no counters, a polygon."""
    from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

    # The whole numbers have 16 bits and may overflow. ImageJ reads the fractional ones if it can.
    low, high = (np.floor(xy.min(axis=0)), np.ceil(xy.max(axis=0))) if len(xy) else np.zeros((2, 2))
    (left, top), (right, bottom) = np.array([low, high], int).astype(np.int16).tolist()
    return ImagejRoi(
        roitype=ROI_TYPE.POLYGON if counters is None else ROI_TYPE.POINT,
        options=ROI_OPTIONS.SUB_PIXEL_RESOLUTION,
        version=228,
        name=name,
        props=props,
        left=left,
        top=top,
        right=right,
        bottom=bottom,
        n_coordinates=len(xy),
        integer_coordinates=np.rint(xy - low).astype(np.int32),
        subpixel_coordinates=xy.astype(np.float32),
        counters=counters,
    ).tobytes()
