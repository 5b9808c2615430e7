"""A data set's tables and COCO files, which are written as the rows come."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from napari_concord.agreement.crowd import Floats, Labels
from napari_concord.formats.geometry import CORNER
from napari_concord.formats.options import ImageInfo
from napari_concord.formats.spreadsheet import neutralised
from napari_concord.formats.tools import coco

_GROUP_ROWS = 20_000  # in memory at once, and in one row group
_GROUP_PARTS = 500


class Table:
    """One table as both CSV and Parquet. Only the CSV guards its text against spreadsheets."""

    def __init__(self, stem: Path, columns: Mapping[str, pa.DataType], closer: ExitStack) -> None:
        self._schema = pa.schema(columns.items())
        csv, parquet = (
            closer.enter_context(stem.with_suffix(suffix).open("wb"))
            for suffix in (".csv", ".parquet")
        )
        self._csv = closer.enter_context(pyarrow.csv.CSVWriter(csv, self._schema))
        self._parquet = closer.enter_context(pyarrow.parquet.ParquetWriter(parquet, self._schema))
        self._parts: list[tuple[int, Mapping[str, Any]]] = []
        self._rows = 0

    def add(self, columns: Mapping[str, Any], rows: int = 1) -> None:
        """A value that is no array stands for every row, and a missing column is empty."""
        self._parts.append((rows, columns))
        self._rows += rows
        if self._rows >= _GROUP_ROWS or len(self._parts) >= _GROUP_PARTS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            columns = [self._column(field) for field in self._schema]
            self._parquet.write_table(pa.table(columns, self._schema))
            self._csv.write_table(pa.table(list(map(_guarded, columns)), self._schema))
        self._parts, self._rows = [], 0

    def _column(self, field: pa.Field) -> pa.Array:
        values: list[Any] = []
        for rows, columns in self._parts:
            value = columns.get(field.name)
            values += value.tolist() if isinstance(value, np.ndarray) else [value] * rows
        return pa.array(values, field.type)


def _guarded(column: pa.Array) -> pa.Array:
    if column.type != pa.string():
        return column
    coded = column.dictionary_encode()
    texts = pa.array([neutralised(text) for text in coded.dictionary.to_pylist()], pa.string())
    return texts.take(coded.indices)


class CocoFile:
    """The entries of the `coco` format, for more cells than would fit in memory."""

    def __init__(self, path: Path, classes: Sequence[str], closer: ExitStack) -> None:
        path.parent.mkdir(exist_ok=True)
        self._file = closer.enter_context(path.open("w", encoding="ascii", newline="\n"))
        self._images = closer.enter_context(tempfile.TemporaryFile("w+", dir=path.parent))  # noqa: SIM115
        self._pictures = self._cells = 0
        categories = json.dumps(coco.category_entries(classes))
        self._file.write(f'{{"info": {{}}, "categories": {categories}, "annotations": [')

    def add(self, example: Mapping[str, Any], xy: Floats, labels: Labels) -> None:
        self._pictures += 1
        size = example["width"], example["height"]
        image = coco.image_entry(self._pictures, example["image"], *size, not len(xy))
        masks = {key: example[key] for key in ("mask", "ignore") if key in example}
        self._images.write(f"{', ' * (self._pictures > 1)}{json.dumps(image | masks)}")
        side = coco.box_side_px(example["mpp_x"])
        marks = zip(CORNER.from_pixels(xy, ImageInfo()).tolist(), labels.tolist(), strict=True)
        entries = [
            coco.cell_entry(number, self._pictures, label + 1, x, y, side)
            for number, ((x, y), label) in enumerate(marks, self._cells + 1)
        ]
        if entries:
            self._file.write(f"{', ' * bool(self._cells)}{json.dumps(entries)[1:-1]}")
            self._cells += len(entries)

    def finish(self) -> None:
        self._file.write('], "images": [')
        self._images.seek(0)
        shutil.copyfileobj(self._images, self._file)
        self._file.write("]}\n")
