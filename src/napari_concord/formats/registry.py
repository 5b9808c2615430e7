"""The table of formats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from napari_concord.formats import any_table
from napari_concord.formats.geometry import CENTRE, CORNER, QUPATH, Axes
from napari_concord.formats.pages import Page
from napari_concord.formats.source import Source, Syntax
from napari_concord.formats.tables import Table
from napari_concord.formats.tools import (
    aperio,
    asap,
    cell_counter,
    coco,
    cvat,
    dicom_ann,
    excel,
    grand_challenge,
    imagej_roi,
    label_studio,
    labelme,
    masks,
    multiple_points,
    napari_csv,
    parquet,
    qupath_detections,
    qupath_geojson,
    qupath_points,
    sliderunner,
)
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed


@dataclass(frozen=True)
class Writer:
    """Writes one rater's pages to one file, and returns notices."""

    write: Callable[[Sequence[Page], Path], list[str]]
    axes: Axes
    holds_regions: bool = False
    holds_many_images: bool = False
    holds_areas: bool = False  # regions of any outline
    holds_notes: bool = False  # a cell's unsure mark and comment


@dataclass(frozen=True)
class Format:
    name: str
    label: str
    suffixes: tuple[str, ...]  # the first is the one written
    syntax: Syntax | tuple[Syntax, ...]
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Annotations]
    writer: Writer | None = None
    open_table: Callable[[Source], Table] | None = None  # for those read as any table
    takes_units: bool = False
    extra: str = ""  # the optional install that it needs

    def has(self, syntax: Syntax) -> bool:
        return syntax in self.syntax if isinstance(self.syntax, tuple) else syntax is self.syntax

    @property
    def writable(self) -> bool:
        return self is TABLE or self.writer is not None


TABLE = Format(
    *("table", "points table", (".csv", ".tsv"), Syntax.TABLE, lambda _: True, any_table.read_text),
    open_table=any_table.open_text,
    takes_units=True,
)

MASK_SUFFIXES = (".png", ".tif", ".tiff", ".npy")

# A file is offered to the formats of its syntax in this order.
# fmt: off
FORMATS = (
    Format("qupath-geojson", "QuPath GeoJSON", (".geojson", ".json"), Syntax.JSON,
           qupath_geojson.recognises, qupath_geojson.read,
           Writer(qupath_geojson.write, QUPATH, holds_regions=True, holds_areas=True,
                  holds_notes=True)),
    Format("qupath-points", "QuPath points TSV", (".tsv",), Syntax.TABLE,
           qupath_points.recognises, qupath_points.read, Writer(qupath_points.write, QUPATH)),
    Format("qupath-detections", "QuPath detection table", (".tsv", ".csv", ".txt"), Syntax.TABLE,
           qupath_detections.recognises, qupath_detections.read),
    Format("asap", "ASAP XML", (".xml",), Syntax.XML, asap.recognises, asap.read,
           Writer(asap.write, CORNER, holds_regions=True)),
    Format("aperio", "Aperio XML", (".xml",), Syntax.XML, aperio.recognises, aperio.read),
    Format("cell-counter", "ImageJ Cell Counter XML", (".xml",), Syntax.XML,
           cell_counter.recognises, cell_counter.read, Writer(cell_counter.write, CENTRE)),
    Format("napari", "napari CSV", (".csv",), Syntax.TABLE, napari_csv.recognises, napari_csv.read,
           Writer(napari_csv.write, CENTRE)),
    Format("cvat", "CVAT XML", (".xml",), Syntax.XML, cvat.recognises, cvat.read,
           Writer(cvat.write, CORNER, holds_regions=True, holds_many_images=True)),
    Format("label-studio", "Label Studio JSON", (".json",), Syntax.JSON,
           label_studio.recognises, label_studio.read),
    Format("ocelot", "OCELOT JSON", (".json",), Syntax.JSON,
           grand_challenge.recognises_ocelot, grand_challenge.read_ocelot,
           Writer(grand_challenge.write_ocelot, CENTRE, holds_many_images=True)),
    Format("midog", "MIDOG JSON", (".json",), Syntax.JSON,
           grand_challenge.recognises_midog, grand_challenge.read_midog),
    Format("tiger", "TIGER JSON", (".json",), Syntax.JSON,
           lambda _: False, grand_challenge.read_tiger),
    Format("multiple-points", "Grand Challenge points in pixels", (".json",), Syntax.JSON,
           multiple_points.recognises, multiple_points.read,
           Writer(multiple_points.write, CENTRE, holds_regions=True, holds_areas=True),
           takes_units=True),
    Format("multiple-points-mm", "Grand Challenge points in mm", (".json",), Syntax.JSON,
           lambda _: False, multiple_points.read_millimetres,
           Writer(multiple_points.write_millimetres, multiple_points.MILLIMETRES,
                  holds_regions=True, holds_areas=True)),
    Format("midog-coco", "MIDOG's COCO JSON", (".json",), Syntax.JSON,
           coco.recognises_midog, coco.read_midog),
    Format("coco", "COCO JSON", (".json",), Syntax.JSON, coco.recognises, coco.read,
           Writer(coco.write, CORNER, holds_many_images=True)),
    Format("labelme", "LabelMe JSON", (".json",), Syntax.JSON, labelme.recognises, labelme.read,
           Writer(labelme.write, CORNER, holds_regions=True, holds_areas=True)),
    Format("sliderunner", "SlideRunner database", (".sqlite", ".db"), Syntax.BINARY,
           sliderunner.recognises, sliderunner.read),
    Format("dicom", "DICOM annotations", (".dcm",), Syntax.BINARY, dicom_ann.recognises,
           dicom_ann.read, Writer(dicom_ann.write, CORNER), extra="dicom"),
    Format("imagej", "ImageJ ROI", (".zip", ".roi"), (Syntax.BINARY, Syntax.ZIP),
           imagej_roi.recognises, imagej_roi.read,
           Writer(imagej_roi.write, CENTRE, holds_regions=True)),
    Format("label-mask", "label mask", MASK_SUFFIXES, Syntax.BINARY,
           masks.recognises, masks.read_instances),
    Format("dot-map", "dot map or mask of classes", MASK_SUFFIXES, Syntax.BINARY,
           lambda _: False, masks.read_dots),
    Format("parquet", "Parquet table", (".parquet",), Syntax.BINARY, parquet.recognises,
           parquet.read, open_table=parquet.open_table, takes_units=True),
    Format("excel", "Excel workbook", (".xlsx", ".xlsm"), Syntax.ZIP, excel.recognises, excel.read,
           open_table=partial(excel.open_table, must_be_clear=False), takes_units=True),
    TABLE,
)
# fmt: on
SUFFIXES = tuple(dict.fromkeys(suffix for entry in FORMATS for suffix in entry.suffixes))

_FROM_QUPATH = (
    "Open each image in QuPath, choose File > Export objects as GeoJSON, "
    "and import the files that it saves."
)


def named(name: str) -> Format:
    for entry in FORMATS:
        if entry.name == name.strip().lower():
            return entry
    names = listed((entry.name for entry in FORMATS), most=len(FORMATS))
    raise ConcordError(f"There is no format '{name}'. Choose from {names}.")


def for_reading(source: Source) -> Format:
    """The format that was named, or else the one that the content shows."""
    if source.path.suffix.lower() in (".qpproj", ".qpdata") or _is_qupath_data(source):
        raise ConcordError(f"{source.path} is part of a QuPath project. {_FROM_QUPATH}")
    if source.first_bytes.startswith(b"\xd0\xcf\x11\xe0"):
        raise ConcordError(
            f"{source.path} is an old or locked Office file. Save it as plain .xlsx."
        )
    if source.path.suffix.lower() == ".jsonl":
        advice = Remedy("Use `concord text`.", "Those are compared by the command `concord text`.")
        raise ConcordError(f"{source.path} holds text spans, not points.", advice)
    if source.options.format:
        return named(source.options.format)
    if source.syntax is Syntax.TABLE and (
        source.options.columns.keys() - {"class"} or source.options.units
    ):
        return TABLE
    for entry in FORMATS:
        if entry.has(source.syntax) and entry.recognises(source):
            return entry
    if source.syntax is Syntax.JSON and grand_challenge.recognises(source):
        raise ConcordError(
            f"{source.path} is Grand Challenge JSON, which does not declare its units.",
            Remedy(
                "Name its format: 'ocelot' (pixels), 'midog' or 'tiger' (mm), with --format, "
                "or --from in `concord convert`. For another challenge, give --units px or mm.",
                "Choose its “Format”, or its “Units”.",
                "format",
            ),
        )
    if source.syntax is Syntax.ZIP:
        raise ConcordError(f"{source.path} is a ZIP archive. Unpack it, and give the files in it.")
    if source.syntax is Syntax.BINARY:
        raise ConcordError(
            f"{source.path} is in no known format of annotations.",
            Remedy("`concord convert --list` names those that can be read.", "", "format"),
        )
    labels = ", ".join(entry.label for entry in FORMATS if entry.has(source.syntax))
    raise ConcordError(
        f"{source.path} is {source.syntax.name} of an unknown kind. Export one of: {labels}."
    )


def _is_qupath_data(source: Source) -> bool:
    is_serialised_java = source.first_bytes.startswith(b"\xac\xed")
    return is_serialised_java or b'"createTimestamp"' in source.first_bytes


def for_writing(path: Path, name: str | None) -> Format:
    """The format that was named, or else the only one that the suffix can mean."""
    writable = [entry for entry in FORMATS if entry.writable]
    if name:
        if not named(name).writable:
            names = listed(entry.name for entry in writable)
            raise ConcordError(f"The format '{name}' can only be read. Write one of {names}.")
        return named(name)
    fitting = [entry for entry in writable if path.suffix.lower() in entry.suffixes]
    if TABLE in fitting or len(fitting) == 1:
        return fitting[-1]
    names = listed(entry.name for entry in fitting or writable)
    raise ConcordError(
        f"The name {path} does not say which format to write.",
        Remedy(f"Give --format: {names}.", "Choose a “Format”.", "format"),
    )
