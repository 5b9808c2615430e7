"""DICOM's bulk annotations of a slide (ANN). A group is a class."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_concord.formats.drawing import (
    DEPTH_DROPPED,
    NOT_A_CELL,
    PROPOSED,
    Drawing,
    Sheet,
    position,
    text,
)
from napari_concord.formats.geometry import (
    CORNER,
    XY,
    ellipse,
    outline,
)
from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, decoding, opening
from napari_concord.formats.options import ImageInfo
from napari_concord.formats.pages import Page
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations, Caveat
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.version import __version__
from napari_concord.model.words import listed

_SLIDE_CLASS = "1.2.840.10008.5.1.4.1.1.77.1.6"
_STRUCTURE = ("91723000", "SCT", "Anatomical Structure")
_CELL = ("4421005", "SCT", "Cell")
_MAX_LABEL = 64
_NEEDS_SLIDE = Remedy(
    "Import it into a study that has the slide, or give the slide's file as --image in "
    "`concord convert`.",
    "Add the slide to the study, and name it under “Image”.",
    "image",
)


def recognises(source: Source) -> bool:
    from napari_concord.slides.opening import is_dicom_annotations  # which loads image decoders

    return is_dicom_annotations(source.path)


def read(source: Source) -> Annotations:
    import highdicom

    drawing = Drawing(source, CORNER)
    with opening(source.path, MAX_DOCUMENT_BYTES), decoding(source.path, "DICOM annotations"):
        content = highdicom.ann.annread(source.path)
        # It is the last to be stored, and pydicom reads a file that is cut short without a word.
        if "ContentLabel" not in content:
            raise ValueError("it is cut short")
        sheet = drawing.sheet(rater=text(content.get("ContentCreatorName") or ""))
        to_pixels = _placing(source, content)
        for group in content.AnnotationGroupSequence:
            label, kind = _class(source, drawing, group), group.graphic_type.value
            shapes = group.get_graphic_data(content.AnnotationCoordinateType)
            if len(shapes) != group.NumberOfAnnotations:
                raise ValueError("a group has not as many annotations as it states")
            vertices = np.concatenate(shapes)
            off_plane = vertices.shape[1] > 2 and vertices[:, 2].any()
            source.counts[DEPTH_DROPPED] += len(shapes) * bool(off_plane)
            source.counts[PROPOSED] += len(shapes) * (group.algorithm_type.value != "MANUAL")
            xy = iter(to_pixels(vertices).tolist())
            for shape in shapes:
                _add(source, sheet, kind, [position(next(xy)) for _ in shape], label)
    return drawing.annotations()


def _add(source: Source, sheet: Sheet, kind: str, vertices: list[XY], label: str) -> None:
    if kind == "POINT":
        sheet.point(vertices[0], label)
    elif kind == "ELLIPSE":  # the ends of its two axes
        (x, y), (dx, dy) = np.mean(vertices, axis=0), np.subtract(vertices[1], vertices[0]) / 2
        rx, ry = math.hypot(dx, dy), math.dist(*vertices[2:]) / 2
        sheet.shape(
            ellipse((x - rx, y - ry), (x + rx, y + ry), math.degrees(math.atan2(dy, dx))), label
        )
    elif kind in ("POLYGON", "RECTANGLE"):
        sheet.shape(outline(vertices), label)
    else:
        source.counts[NOT_A_CELL] += 1


def _class(source: Source, drawing: Drawing, group: Any) -> str:
    """The study's class with the group's code, or else the group's label."""
    kind = group.annotated_property_type
    code = kind.value if ":" in kind.value else f"{kind.scheme_designator}:{kind.value}"
    label = source.options.classes_by_code.get(code) or text(group.label)
    meaning = "" if kind.value == _CELL[0] or label != text(group.label) else text(kind.meaning)
    return drawing.class_among("label", {"label": label, "type": meaning})


def _placing(source: Source, content: Any) -> Callable[[np.ndarray], np.ndarray]:
    """From the file's coordinates to those of the slide's finest level, from its corner."""
    from highdicom.spatial import ReferenceToImageTransformer

    levels = _levels(source.options.info(source.fallback("image", by_file_name=True)))
    if content.AnnotationCoordinateType == "3D":
        if not levels or levels[0].FrameOfReferenceUID != content.FrameOfReferenceUID:
            raise ConcordError(
                f"{source.path} is in slide coordinates, which only the DICOM slide that it was "
                "drawn on can place.",
                _NEEDS_SLIDE,
            )
        transform = ReferenceToImageTransformer.for_image(levels[0], for_total_pixel_matrix=True)
        return lambda xyz: transform(xyz)[:, :2]
    if content.get("PixelOriginInterpretation") == "FRAME":
        raise ConcordError(
            f"{source.path} measures from the corner of one tile. Export it for the whole image."
        )
    drawn_on = content.ReferencedImageSequence[0].ReferencedSOPInstanceUID
    for level in levels:
        if level.SOPInstanceUID == drawn_on:
            return partial(np.multiply, np.divide(_size(levels[0]), _size(level)))
    source.notices.append(
        Caveat(
            "The DICOM image that the annotations refer to was not at hand, so they were taken to "
            "be at full resolution."
        )
    )
    return np.asarray


def _size(level: Any) -> tuple[int, int]:
    return level.TotalPixelMatrixColumns, level.TotalPixelMatrixRows


def _levels(info: ImageInfo) -> list[Any]:
    """The headers of a DICOM slide's files, the finest first; none for any other image."""
    from pydicom import dcmread
    from pydicom.errors import InvalidDicomError

    if info.path is None or info.path.suffix.lower() != ".dcm":
        return []
    headers = {}
    for path in info.path.parent.glob("*.[dD][cC][mM]"):
        with suppress(InvalidDicomError, OSError):
            headers[path] = dcmread(path, stop_before_pixels=True, defer_size="64 KB")
    series = headers[info.path].SeriesInstanceUID if info.path in headers else None
    levels = [
        each
        for each in headers.values()
        if each.get("SeriesInstanceUID") == series and "VOLUME" in each.get("ImageType", ())
    ]
    return sorted(levels, key=_size, reverse=True)


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """In the pixels of the finest level. A class with a Cell Ontology code is written with it."""
    from highdicom import UID, ann
    from pydicom.sr.coding import Code

    (page,) = pages
    if wrong := [name for name in page.colours if len(name) > _MAX_LABEL or "\\" in name]:
        raise ConcordError(
            f"DICOM cannot hold the class {listed(wrong)}: a label has at most {_MAX_LABEL} "
            "characters and no backslash. Rename it."
        )
    groups = []
    for place, (label, xy) in enumerate(page.by_class(), start=1):
        code = page.codes.get(label)
        kind = Code(code, code.partition(":")[0], label) if code else Code(*_CELL)
        about = (UID(), label, Code(*_STRUCTURE), kind)
        groups.append(ann.AnnotationGroup(place, *about, "POINT", list(xy[:, None]), "MANUAL"))
    levels = _levels(page.info)
    ann.MicroscopyBulkSimpleAnnotations(
        source_images=levels[:1] or [_stand_in()],
        annotation_coordinate_type="2D",
        annotation_groups=groups,
        series_instance_uid=UID(),
        series_number=1,
        sop_instance_uid=UID(),
        instance_number=1,
        manufacturer="napari-concord",
        manufacturer_model_name="napari-concord",
        software_versions=__version__,
        device_serial_number="none",
        specific_character_set="ISO_IR 192",
    ).save_as(path)
    notices = (
        [] if groups else ["DICOM has no form for an empty reading, so a viewer may refuse it."]
    )
    if not levels:
        notices.append("Where the image is no DICOM slide, a DICOM viewer will not find it.")
    return notices


def _stand_in() -> Any:
    """Annotations must refer to an image, even if none is stored as DICOM."""
    from highdicom import UID
    from pydicom import Dataset

    image = Dataset()
    image.SOPClassUID, image.Modality = _SLIDE_CLASS, "SM"
    for name in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID"):
        setattr(image, name, UID())
    for name in ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"):
        setattr(image, name, None)
    image.StudyID = image.StudyDate = image.StudyTime = None
    return image
