"""What a study's log records: every change to anything but points.

An event is stored as its `action` and a JSON object of its fields, so neither may be renamed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from napari_concord.model.errors import ConcordError


@dataclass(frozen=True)
class Event:
    """The entries of a field called `changes` are stored beside the other fields."""

    action: ClassVar[str]
    newest_version: ClassVar[int] = 1  # for an event that has a field `version`

    def detail(self) -> dict[str, Any]:
        own = dict(vars(self))
        changes = own.pop("changes", {})
        return {**own, **changes}

    @classmethod
    def from_detail(cls, detail: Mapping[str, Any]) -> Self:
        if detail.get("version", 0) > cls.newest_version:
            raise ConcordError(
                f"The study's {cls.action} is from a newer version. Upgrade napari-concord."
            )
        names = {each.name for each in fields(cls)}
        own = {name: value for name, value in detail.items() if name in names}
        if "changes" in names:
            own["changes"] = {name: value for name, value in detail.items() if name not in names}
        return cls(**own)


@dataclass(frozen=True)
class Configure(Event):
    action = "configure"
    changes: Mapping[str, Any]


@dataclass(frozen=True)
class AddRater(Event):
    action = "add rater"
    name: str
    kind: str


@dataclass(frozen=True)
class ChangeRater(Event):
    action = "change rater"
    id: int
    changes: Mapping[str, Any]


@dataclass(frozen=True)
class MergeRaters(Event):
    action = "merge raters"
    id: int
    into: int
    name: str


@dataclass(frozen=True)
class AddClass(Event):
    action = "add class"
    name: str


@dataclass(frozen=True)
class ChangeClass(Event):
    action = "change class"
    id: int
    changes: Mapping[str, Any]


@dataclass(frozen=True)
class MergeClasses(Event):
    action = "merge classes"
    id: int
    into: int
    name: str


@dataclass(frozen=True)
class AddExample(Event):
    action = "add example"
    class_id: int


@dataclass(frozen=True)
class RemoveExample(Event):
    action = "remove example"
    id: int


@dataclass(frozen=True)
class AddImages(Event):
    action = "add images"
    count: int


@dataclass(frozen=True)
class AddPicture(Event):
    """An image that had only points gained its file."""

    action = "add picture"
    name: str


@dataclass(frozen=True)
class RemoveImages(Event):
    action = "remove images"
    count: int


@dataclass(frozen=True)
class RelinkImages(Event):
    action = "relink images"
    count: int


@dataclass(frozen=True)
class SetPixelSize(Event):
    action = "set pixel size"
    ids: Sequence[int]
    mpp: float


@dataclass(frozen=True)
class AddPatches(Event):
    action = "add patches"
    count: int


@dataclass(frozen=True)
class ChangePatches(Event):
    action = "change patches"
    ids: Sequence[int]
    changes: Mapping[str, Any]


@dataclass(frozen=True)
class RemovePatches(Event):
    action = "remove patches"
    names: Sequence[str]


@dataclass(frozen=True)
class ChangeRegions(Event):
    action = "change regions"
    patch_ids: Sequence[int]
    how: str  # "edit", "undo" or "redo"


@dataclass(frozen=True)
class Import(Event):
    action = "import"
    files: Sequence[str]
    edits: Sequence[str]
    created: Mapping[str, Sequence[int]]  # by table, the first and the last id that it added


@dataclass(frozen=True)
class UndoImport(Event):
    action = "undo import"
    id: int  # the import's event


@dataclass(frozen=True)
class WritePacket(Event):
    action = "write packet"
    uuid: str
    digest: str
    rater_id: int


@dataclass(frozen=True)
class MergeResults(Event):
    action = "merge results"
    files: Sequence[str]
    readings: int


@dataclass(frozen=True)
class ResolveConflict(Event):
    action = "resolve conflict"
    reading: str
    head: str
