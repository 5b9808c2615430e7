"""Reading a long JSON array one item at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, MAX_TABLE_BYTES, opening
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress

_FIRST_EVENTS = 5_000
_MAX_DEPTH = 1_000
# QuPath before 0.5 writes these for a missing measurement, though JSON has no such numbers.
_NOT_A_NUMBER = re.compile(rb'(":\s*)(?:NaN|-?Infinity)(?=\s*[,}])')
_STEP_IN = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NO_BRACKET = bytes(set(range(256)) - set(b"[{]}"))


def first_json_keys(path: Path) -> set[str]:
    """The places met at the start of a document, such as "features" or "item.geometry"."""
    import ijson

    with _parsing(path, no_progress) as stream, suppress(ijson.JSONError):
        return {prefix for prefix, _, _ in islice(ijson.parse(stream), _FIRST_EVENTS)}
    return set()  # whatever reads it whole will explain


def stream_json(path: Path, prefix: str, progress: Progress) -> Iterator[Any]:
    """The items of the array at `prefix`, as `first_json_keys` writes it, with ".item"."""
    import ijson

    with _parsing(path, progress) as stream:
        for item in ijson.items(stream, prefix, use_float=True):
            stream.item_bytes = stream.depth = 0
            yield item


class _Stream:
    """The file as the parser takes it, with the limits on one item kept."""

    def __init__(self, path: Path, file: BinaryIO, progress: Progress) -> None:
        self._path, self._file, self._progress = path, file, progress
        self._size = path.stat().st_size
        self._held = file.read(len(BOM_UTF8)).removeprefix(BOM_UTF8)
        self.item_bytes = self.depth = 0

    def read(self, size: int) -> bytes:
        if not size:  # the parser's way to ask for the type
            return b""
        # A chunk ends after a comma, so that no word is cut in two.
        fresh = self._file.read(size)
        data = self._held + fresh
        end = data.rfind(b",") + 1 if fresh else 0
        chunk, self._held = (data[:end], data[end:]) if end else (data, b"")
        self._check_limits(chunk)
        self._progress(self._file.tell(), self._size)
        if b"NaN" in chunk or b"Infinity" in chunk:
            return _NOT_A_NUMBER.sub(rb"\1null", chunk)
        return chunk

    def _check_limits(self, chunk: bytes) -> None:
        steps = np.frombuffer(chunk.translate(_STEP_IN, _NO_BRACKET), np.int8)
        depths = self.depth + steps.cumsum(dtype=np.int32)
        if depths.max(initial=0) > _MAX_DEPTH:
            raise ConcordError(f"{self._path} is nested too deeply to be an annotation file.")
        self.depth = int(depths[-1]) if len(depths) else self.depth
        self.item_bytes += len(chunk)
        if self.item_bytes > MAX_DOCUMENT_BYTES:
            raise ConcordError(
                f"{self._path} holds one object larger than the limit of "
                f"{MAX_DOCUMENT_BYTES // 2**20:,} MB. Export it without its hierarchy."
            )


@contextmanager
def _parsing(path: Path, progress: Progress) -> Iterator[_Stream]:
    import ijson

    try:
        with opening(path, MAX_TABLE_BYTES), path.open("rb") as file:
            yield _Stream(path, file, progress)
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0][:100].rstrip(".")
        raise ConcordError(f"{path} is not valid JSON: {cause}. Export it again.") from error
