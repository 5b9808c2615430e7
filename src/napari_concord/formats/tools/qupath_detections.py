"""QuPath's table of detection measurements."""

import re
from dataclasses import replace

from napari_concord.formats.columns import refuse_rows, renamed
from napari_concord.formats.delimited import read_delimited
from napari_concord.formats.drawing import DEPTH_DROPPED, Drawing
from napari_concord.formats.geometry import QUPATH
from napari_concord.formats.points_table import check_positions
from napari_concord.formats.source import Source
from napari_concord.formats.tables import Columns
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError

# "âµm" is what is left of "µm" once a spreadsheet has opened the file in another encoding.
_UNITS_UM = {"µm": 1.0, "um": 1.0, "âµm": 1.0, "px": None}
_PROBABILITY = "detection probability"
_PLANE = ("z index", "time index")
_TYPE_NAME = re.compile(r"^(Path\w+Object|Cell|Detection)$")  # shown for an object with no name


def recognises(source: Source) -> bool:
    return not source.header_with("x", "y") and _unit(source) is not None


def _unit(source: Source) -> str | None:
    return next((unit for unit in _UNITS_UM if source.header_with(f"centroid x {unit}")), None)


def read(source: Source) -> Annotations:
    if (unit := _unit(source)) is None:
        raise ConcordError(
            f"{source.path} does not declare the units of its centroids. "
            "Name the columns 'Centroid X µm' and 'Centroid Y µm', or end both with 'px'."
        )
    x, y = f"centroid x {unit}", f"centroid y {unit}"
    header = source.header_with(x)
    if "object type" not in header and {"num detections", "num points"}.intersection(header):
        raise ConcordError(
            f"{source.path} measures annotations, not cells. In QuPath, export the detections' "
            "measurements, or use File > Export objects as GeoJSON."
        )
    label = source.class_field or ("classification" if "classification" in header else "class")
    optional = ("image", label, "name", "object type", "roi", _PROBABILITY, *_PLANE)
    required = (x, y, label) if source.class_field else (x, y)
    columns = Columns(required, optional, numbers=(x, y, _PROBABILITY, *_PLANE), ragged=True)
    table = read_delimited(source.path, columns, source.progress)
    table = table.rename(columns={x: "x", y: "y", label: "class", _PROBABILITY: "score"})
    if "object type" in table:
        cells = renamed(table["object type"], str.lower).isin(["cell", "detection"])
        source.counts["Rows of annotations and tiles were skipped"] += int((~cells).sum())
        table = table[cells]
    check_positions(table, source.path)
    if "roi" in table and table["roi"].notna().any():
        problem = "the row has no ROI, so it is not a cell. Remove it."
        refuse_rows(table["roi"].isna(), table["roi"], source.path, problem)
    source.counts[DEPTH_DROPPED] += int((table.filter(_PLANE) > 0).any(axis=1).sum())
    if "name" in table:
        table["name"] = renamed(table["name"], lambda name: _TYPE_NAME.sub("", name))
    drawing = Drawing(source, replace(QUPATH, unit_um=_UNITS_UM[unit]))
    drawing.add_table(table)
    return drawing.annotations()
