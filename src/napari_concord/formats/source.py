"""One file being read, and who and what it is about."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element

from napari_concord.formats.columns import tidy
from napari_concord.formats.delimited import head_rows, header_key, read_head
from napari_concord.formats.inputs import MAX_TABLE_BYTES, load_json, load_xml, opening
from napari_concord.formats.options import ReadOptions
from napari_concord.formats.pattern import name_from_path
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress

T = TypeVar("T")


class Syntax(Enum):
    TABLE = auto()
    JSON = auto()
    XML = auto()
    ZIP = auto()


_SUFFIXES = {".json": Syntax.JSON, ".geojson": Syntax.JSON, ".xml": Syntax.XML}
_OPENINGS = {
    Syntax.ZIP: re.compile(rb"PK\x03\x04"),
    Syntax.XML: re.compile(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]"),
    Syntax.JSON: re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])'),
}


@dataclass
class Source:
    """A file, parsed once for all the recognisers and its reader."""

    path: Path
    options: ReadOptions
    from_path: Mapping[str, str] = field(default_factory=dict)  # the pattern's fields
    progress: Progress = no_progress
    notices: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # notices that add up over files
    place: str = ""  # the item being read, for a message

    @cached_property
    def first_bytes(self) -> bytes:
        with opening(self.path, MAX_TABLE_BYTES), self.path.open("rb") as file:
            return file.read(1024)

    @cached_property
    def syntax(self) -> Syntax:
        fitting = (kind for kind, start in _OPENINGS.items() if start.match(self.first_bytes))
        if syntax := next(fitting, None):
            return syntax
        # A document that starts wrongly is best explained by its own parser.
        claimed = _SUFFIXES.get(self.path.suffix.lower())
        return claimed if claimed and re.search(rb"[{<]", self.first_bytes) else Syntax.TABLE

    @cached_property
    def head(self) -> str:
        return read_head(self.path)

    @cached_property
    def json(self) -> Any:
        return load_json(self.path)

    @cached_property
    def xml(self) -> Element:
        return load_xml(self.path)

    @cached_property
    def _head_keys(self) -> list[list[str]]:
        rows = head_rows(self.head)
        return [list(map(header_key, cells)) for _, _, cells in rows if len(cells) > 1]

    def header_with(self, *names: str) -> list[str]:
        """The first of a table's rows that has all these names, in lower case; or none."""
        return next((keys for keys in self._head_keys if all(n in keys for n in names)), [])

    def each(self, noun: str, items: Iterable[T]) -> Iterator[T]:
        """Yield the items, keeping `place` up to date."""
        outer = self.place
        for number, item in enumerate(items, start=1):
            self.place = f"{outer}, {noun} {number}"
            yield item
        self.place = outer

    def given(self, what: str) -> str | None:
        """The rater, image or round that the pattern gave, or else a flag."""
        flag = getattr(self.options, what)
        flag = None if flag is None else tidy(str(flag))
        found = self.from_path.get(what)
        if found and flag and found != flag:
            self.notices.append(f"The path names the {what}, so --{what} was not applied.")
        return found or flag or None

    def replacement(self, what: str, own: Collection[str]) -> str | None:
        """The given value, unless the file has several of its own, which must stay apart."""
        given = self.given(what)
        if given and len(own) > 1:
            self.notices.append(f"The file has several {what}s, so '{given}' was not applied.")
            return None
        if given and len(own) and given not in own and getattr(self.options, what) is not None:
            self.notices.append(f"The {what} '{next(iter(own))}' was read as '{given}'.")
        return given

    def fallback(self, what: str, by_file_name: bool) -> str:
        """The rater or image of points for which the file names none."""
        if name := self.given(what):
            return name
        if not by_file_name or not (name := name_from_path(self.path.stem)):
            raise ConcordError(
                f"{self.path} names no {what}. Give --{what}, a column '{what}' in a table, "
                "or a --pattern such as '{rater}/{image}.geojson'."
            )
        self.notices.append(f"The {what} was named after the file; --{what} gives another name.")
        return name
