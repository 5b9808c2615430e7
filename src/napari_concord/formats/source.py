"""One file being read, and who and what it is about."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from napari_concord.formats.columns import tidy
from napari_concord.formats.delimited import head_rows, header_key, read_head
from napari_concord.formats.inputs import load_json, load_xml
from napari_concord.formats.options import ReadOptions
from napari_concord.formats.pattern import name_from_path
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, no_progress


@dataclass
class Source:
    """A file, parsed once for all the recognisers and its reader."""

    path: Path
    options: ReadOptions
    from_path: Mapping[str, str] = field(default_factory=dict)  # by a pattern that was given
    implied: Mapping[str, str] = field(default_factory=dict)  # by a folder's layout alone
    progress: Progress = no_progress
    notices: list[str] = field(default_factory=list)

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
    def _head_keys(self) -> list[set[str]]:
        return [set(map(header_key, cells)) for _, _, cells in head_rows(self.head)]

    def has_columns(self, *names: str) -> bool:
        return any(keys.issuperset(names) for keys in self._head_keys)

    def given(self, what: str) -> str | None:
        """The rater, image or round that a flag or the pattern gave."""
        flag = getattr(self.options, what)
        return (None if flag is None else tidy(str(flag))) or self.from_path.get(what) or None

    def replacement(self, what: str, own: Collection[str]) -> str | None:
        """The given value, unless the file has several of its own, which must stay apart."""
        given = self.given(what)
        if given and len(own) > 1:
            self.notices.append(f"The file has several {what}s, so '{given}' was not applied.")
            return None
        if given and own and given not in own and getattr(self.options, what) is not None:
            self.notices.append(f"The {what} '{next(iter(own))}' was read as '{given}'.")
        return given

    def fallback(self, what: str, by_file_name: bool) -> str:
        """The rater or image of points for which the file names none."""
        if name := self.given(what) or self.implied.get(what):
            return name
        if not by_file_name:
            raise ConcordError(
                f"{self.path} names no {what}. Give --{what}, a '{what}' column in a table, "
                "or a --pattern such as '{rater}/{image}.geojson'."
            )
        self.notices.append(f"The {what} was named after the file; --{what} gives another name.")
        return name_from_path(self.path.stem)
