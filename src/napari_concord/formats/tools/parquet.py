"""A Parquet file, read as any table."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from napari_concord.formats import any_table
from napari_concord.formats.delimited import MAX_ROWS
from napari_concord.formats.inputs import MAX_TABLE_BYTES, decoding, opening
from napari_concord.formats.numbers import NumberReader
from napari_concord.formats.source import Source
from napari_concord.formats.tables import (
    HEADER_LINES,
    MAX_COLUMNS,
    Columns,
    Head,
    Positions,
    Table,
    as_text,
    typed_table,
)
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError

_BATCH_ROWS = 500_000


def recognises(source: Source) -> bool:
    return source.first_bytes.startswith(b"PAR1")


def read(source: Source) -> Annotations:
    return any_table.read(source, open_table(source))


def open_table(source: Source) -> Table:
    with _parquet(source.path) as file:
        sizes = file.metadata
        unpacked = sum(sizes.row_group(n).total_byte_size for n in range(sizes.num_row_groups))
        if (
            sizes.num_rows > MAX_ROWS
            or sizes.num_columns > MAX_COLUMNS
            or unpacked > MAX_TABLE_BYTES
        ):
            raise ConcordError(
                f"{source.path} has more than {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
                f"{MAX_TABLE_BYTES // 2**20:,} MB of values. Split it by image."
            )
        if not sizes.num_rows:
            raise ConcordError(f"{source.path} holds no points.")
        first = next(file.iter_batches(HEADER_LINES))
        rows = zip(*(column.to_pylist() for column in first.columns), strict=True)
        head = Head(first.schema.names, as_text(rows))
    return Table(head, partial(_read_rows, source, head))


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with opening(path, MAX_TABLE_BYTES), decoding(path, "Parquet"), ParquetFile(path) as file:
        yield file


def _read_rows(source: Source, head: Head, positions: Positions, columns: Columns) -> pd.DataFrame:
    """Messages give a row's number, from 1, as its line."""
    places = {head.names[place]: place for place in positions.values()}

    def chunks(file: Any) -> Iterator[pd.DataFrame]:
        done = 0
        for batch in file.iter_batches(_BATCH_ROWS, columns=list(places)):
            chunk = batch.to_pandas(ignore_metadata=True).rename(columns=places)
            yield chunk.set_axis(pd.RangeIndex(done + 1, done + 1 + len(chunk)))
            source.progress(done := done + len(chunk), file.metadata.num_rows)

    with _parquet(source.path) as file:
        return typed_table(chunks(file), head, positions, columns, NumberReader(source.path))
