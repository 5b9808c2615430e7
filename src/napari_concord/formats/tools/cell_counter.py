"""The XML of ImageJ's Cell Counter: whole pixels, with a marker type for each class."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, SubElement

from napari_concord.formats.drawing import DEPTH_DROPPED, Drawing, number, text
from napari_concord.formats.geometry import CENTRE, whole_pixels
from napari_concord.formats.pages import Page, write_xml
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations

_ROOT = "CellCounter_Marker_File"


def recognises(source: Source) -> bool:
    return source.xml.tag == _ROOT


def read(source: Source) -> Annotations:
    drawing = Drawing(source, CENTRE)
    sheet = drawing.sheet(image=text(source.xml.findtext("Image_Properties/Image_Filename")))
    for kind in source.each("marker type", source.xml.findall("Marker_Data/Marker_Type")):
        label = text(kind.findtext("Name")) or f"Type {text(kind.findtext('Type'))}".strip()
        for marker in source.each("marker", kind.findall("Marker")):
            x, y = number(marker.findtext("MarkerX")), number(marker.findtext("MarkerY"))
            sheet.point((x, y), label)
            source.counts[DEPTH_DROPPED] += number(marker.findtext("MarkerZ") or 1) > 1
    return drawing.annotations()


def write(pages: Sequence[Page], path: Path) -> list[str]:
    """Every file lists every class, so that a type's number means the same in all."""
    from napari_concord.slides import is_image  # which loads the image decoders

    (page,) = pages
    # The plugin refuses a file unless this is its window's title: a file's name, with no folder.
    title = page.info.path.name if page.info.path else PureWindowsPath(page.image).name
    root = Element(_ROOT)
    _add(SubElement(root, "Image_Properties"), Image_Filename=title)
    data = _add(SubElement(root, "Marker_Data"), Current_Type=0)
    for position, label in enumerate(page.colours, start=1):
        kind = _add(SubElement(data, "Marker_Type"), Type=position, Name=label)
        for x, y in whole_pixels(page.xy[page.labels == label]).tolist():
            _add(SubElement(kind, "Marker"), MarkerX=x, MarkerY=y, MarkerZ=1)
    write_xml(root, path)
    notices = ["Positions were rounded to whole pixels."] if (page.xy % 1).any() else []
    if not is_image(title):
        notices.append(
            "Cell Counter only loads a file whose image name is its window's title, suffix "
            "included. Rename the window in Fiji if they differ."
        )
    return notices


def _add(parent: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
    return parent
