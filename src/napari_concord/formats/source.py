"""One file being read, and who and what it is about."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element

from napari_concord.formats.columns import tidy
from napari_concord.formats.delimited import first_lines, words_of
from napari_concord.formats.inputs import MAX_TABLE_BYTES, load_json, load_xml, opening
from napari_concord.formats.options import ReadOptions
from napari_concord.formats.pattern import name_from_path
from napari_concord.formats.tables import header_key
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.progress import Progress, no_progress

T = TypeVar("T")


class Syntax(Enum):
    TABLE = auto()
    JSON = auto()
    XML = auto()
    ZIP = auto()
    BINARY = auto()


_FIRST_CHARACTERS = {"{": Syntax.JSON, "[": Syntax.JSON, "<": Syntax.XML}
_SUFFIXES = {".json": Syntax.JSON, ".geojson": Syntax.JSON, ".xml": Syntax.XML}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass
class Source:
    """A file, parsed once for all the recognisers and its reader."""

    path: Path
    options: ReadOptions
    from_path: Mapping[str, str] = field(default_factory=dict)  # the pattern's fields
    progress: Progress = no_progress
    notices: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # notices that add up over files
    unused: dict[str, None] = field(default_factory=dict)  # the names of columns and fields
    place: str = ""  # the item being read, for a message

    @cached_property
    def first_bytes(self) -> bytes:
        with opening(self.path, MAX_TABLE_BYTES), self.path.open("rb") as file:
            return file.read(1024)

    @cached_property
    def syntax(self) -> Syntax:
        suffix = self.path.suffix.lower()
        if self.first_bytes.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return Syntax.ZIP
        start = self.first_bytes.decode("utf-8-sig", "replace").lstrip()
        if "\0" in start and not self.first_bytes.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            return _SUFFIXES.get(
                suffix, Syntax.TABLE if suffix in _TABLE_SUFFIXES else Syntax.BINARY
            )
        # A table's title may start with a bracket too.
        if start[:1] in _FIRST_CHARACTERS and not (start[0] == "[" and suffix in (".csv", ".tsv")):
            return _FIRST_CHARACTERS[start[0]]
        # A document that starts wrongly is best explained by its own parser.
        return _SUFFIXES.get(suffix, Syntax.TABLE) if {*"{<"} & {*start} else Syntax.TABLE

    @cached_property
    def lines(self) -> list[str]:
        return first_lines(self.path)

    @cached_property
    def json(self) -> Any:
        return load_json(self.path)

    @cached_property
    def xml(self) -> Element:
        return load_xml(self.path)

    @cached_property
    def _head_keys(self) -> list[list[str]]:
        return [list(map(header_key, words)) for words in words_of(self.lines) if len(words) > 1]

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

    def leave_unused(self, names: Iterable[str]) -> None:
        """Note the columns or fields that say something about the points, and were not read."""
        self.unused.update(dict.fromkeys(name[:40] for name in map(tidy, names) if name))

    @property
    def class_field(self) -> str:
        """The field or column that the user named for the class, in lower case; or ""."""
        return header_key(str(self.options.columns.get("class", "")))

    def given(self, what: str) -> str | None:
        """The rater, image or round that the pattern gave, or else a flag."""
        flag = getattr(self.options, what)
        flag = None if flag is None else tidy(str(flag))
        found = self._name_in_path(what, self.from_path.get(what, ""))
        if found and flag and found != flag:
            self.notices.append(f"The path names the {what}, so '{flag}' was not applied.")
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
        if not by_file_name or not (
            name := self._name_in_path(what, name_from_path(self.path.stem))
        ):
            raise ConcordError(
                f"{self.path} names no {what}.",
                Remedy(
                    f"Give --{what}, a column '{what}' in a table, "
                    "or a --pattern such as '{rater}/{image}.geojson'.",
                    f"Give “{what.title()}”, or a “Pattern” that takes it from the path.",
                    what,
                ),
            )
        other = Remedy(f"--{what} gives another name.", f"“{what.title()}” gives another name.")
        self.notices.append(Message(f"The {what} was named after the file.", other))
        return name

    def _name_in_path(self, what: str, name: str) -> str:
        """QuPath saves the points on "a.png" as "a.png-points.tsv"."""
        shorter = name.removesuffix("-points")
        if what != "image" or shorter == name or self.path.suffix.lower() != ".tsv":
            return name
        return name if self.options.image_info and self.options.image_info(name) else shorter
