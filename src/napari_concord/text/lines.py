"""Files that hold one record on each line."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from napari_concord.formats.inputs import MAX_TABLE_BYTES, opening
from napari_concord.model.errors import ConcordError
from napari_concord.text.offsets import BadLine

_BYTES_PER_REPORT = 2**16


def numbered_lines(
    path: Path, reached: Callable[[int], None], max_bytes: int, advice: str
) -> Iterator[tuple[int, bytes]]:
    """`reached` is told how many bytes have been read. `advice` is for an overlong line."""
    # Latin-1 passes each byte through, so that any line end is found and a bad line is named.
    with opening(path, MAX_TABLE_BYTES), path.open(encoding="latin-1", newline="") as stream:
        lines = iter(partial(stream.readline, max_bytes + 1), "")
        done = reported = 0
        for line, raw in enumerate(lines, start=1):
            if len(raw) > max_bytes:
                raise ConcordError(
                    f"{path}, line {line} is longer than the limit of "
                    f"{max_bytes // 2**20} MB. {advice}"
                )
            yield line, raw.encode("latin-1")
            if (done := done + len(raw)) - reported >= _BYTES_PER_REPORT:
                reached(reported := done)


def decoded(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeError:
        raise BadLine("this is not UTF-8 text. Save the file as UTF-8.") from None
