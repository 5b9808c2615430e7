"""Reading a long JSON array one item at a time.

The standard library's decoder parses each item. ijson took three times as long, and refuses the
NaN that QuPath before 0.5 writes for a missing measurement.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from napari_concord.formats.inputs import MAX_DOCUMENT_BYTES, MAX_TABLE_BYTES, opening
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress

_CHUNK_CHARACTERS = 2**20
_LONGEST_WORD = 400  # of a number or a keyword, which the end of a chunk could cut in two
_SPACE = re.compile(r"[ \t\r\n]*")


def stream_json(path: Path, key: str, progress: Progress) -> Iterator[Any]:
    """The items of a document that is an array, or that has one under `key`; or else the whole."""
    try:
        with opening(path, MAX_TABLE_BYTES), path.open(encoding="utf-8-sig", newline="") as file:
            text = _Text(path, file, progress)
            if text.peek() == "[":
                yield from (text.value() for _ in text.members("[", "]"))
            else:
                yield from _items_under(key, text)
            if text.peek():
                raise json.JSONDecodeError("Extra data", "", 0)
    except json.JSONDecodeError as error:
        raise ConcordError(f"{path} is not valid JSON: {error.msg}. Export it again.") from error
    except RecursionError:
        raise ConcordError(f"{path} is nested too deeply to be an annotation file.") from None


def _items_under(key: str, text: "_Text") -> Iterator[Any]:
    others, has_items = {}, False
    for _ in text.members("{", "}"):
        name = str(text.value())
        text.take(":")
        if name == key and text.peek() == "[":
            has_items = True
            yield from (text.value() for _ in text.members("[", "]"))
        else:
            others[name] = text.value()
    if not has_items:
        yield others


class _Text:
    """The part of a file that is being parsed."""

    def __init__(self, path: Path, file: TextIO, progress: Progress) -> None:
        self._path, self._file, self._progress = path, file, progress
        self._size, self._done = path.stat().st_size, 0
        self._text, self._at = "", 0
        self._decode = json.JSONDecoder().raw_decode

    def peek(self) -> str:
        """The next character that is no space; "" at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at + _LONGEST_WORD < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, expected: str) -> str:
        """The next character, which must be one of these."""
        if not (found := self.peek()) or found not in expected:
            raise json.JSONDecodeError(f"Expecting one of {expected}", "", 0)
        self._at += 1
        return found

    def members(self, opener: str, closer: str) -> Iterator[None]:
        """Stop before each member of an array or an object, for the caller to read it."""
        self.take(opener)
        if self.peek() == closer:
            self.take(closer)
            return
        yield
        while self._skips_comma() or self.take("," + closer) == ",":
            yield

    def _skips_comma(self) -> bool:
        """The usual case, done quickly."""
        if is_comma := self._text.startswith(",", self._at):
            self._at += 1
        return is_comma

    def value(self) -> Any:
        if not self._text.startswith("{", self._at):  # an object shows by itself if it is cut
            self.peek()
        while True:
            try:
                value, self._at = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                at_end = error.pos + _LONGEST_WORD > len(self._text) or "Unterminated" in error.msg
                if not (at_end and self._read_more()):
                    raise
            else:
                return value

    def _read_more(self) -> bool:
        """At least doubles what is left, so that a long item is parsed only a few times."""
        left = self._text[self._at :]
        if len(left) > MAX_DOCUMENT_BYTES:
            raise ConcordError(
                f"{self._path} holds one object larger than the limit of "
                f"{MAX_DOCUMENT_BYTES // 2**20:,} MB. Export it without its hierarchy."
            )
        fresh = self._file.read(max(_CHUNK_CHARACTERS, len(left)))
        self._text, self._at, self._done = left + fresh, 0, self._done + len(fresh)
        self._progress(min(self._done, self._size), self._size)
        return bool(fresh)
