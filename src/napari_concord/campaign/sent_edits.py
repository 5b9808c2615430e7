"""One reading's edits as a results file holds them, checked and put in the study's terms."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from napari_concord.campaign import records
from napari_concord.campaign.archive import Reader
from napari_concord.campaign.branches import RESOLVE, SENT
from napari_concord.campaign.conflicts import with_classes
from napari_concord.model.doubts import DOUBT, is_sound
from napari_concord.model.entities import Patch, State
from napari_concord.store import history
from napari_concord.store.changes import Change
from napari_concord.store.history import Edit

_LEADS_OPERATIONS = {history.REPLACE, RESOLVE}
_LEADS_DETAILS = {"based_on", "restores", "repair"}
_MAX_DETAIL_LENGTH = 1_000_000
_YEARS = range(1900, 3000)  # a wrong clock is no reason to refuse work

_Ids = tuple[list[int], list[int]]  # those removed, and those added


@dataclass(frozen=True)
class Destination:
    """Where a file's reading belongs in the study."""

    reading: str
    patch: Patch
    actor: str
    model_id: int | None  # the model behind the packet's pre-fill
    classes: Mapping[int, int]  # every class id that the study had → the id now


def read_edits(
    reader: Reader, uuid: str, sent: records.SentReading, to: Destination, base_ids: Collection[int]
) -> list[Edit]:
    """`base_ids` are those of the points that the edits start from."""
    patch, name = to.patch, f"readings/{uuid}"
    size_px = patch.width or 0, patch.height or 0
    points = records.read_points(reader, f"{name}.points", size_px, to.classes.keys())
    if sum(each.removed + each.added for each in sent.edits) != len(points):
        raise reader.damaged(f"{name} has other points than its edits say")
    points = with_classes(records.shifted(points, patch.x, patch.y), to.classes)
    points["model_id"] *= to.model_id or 0
    ids, rehearsal = points["id"].tolist(), _Rehearsal(base_ids)
    edits, parent, start = [], sent.base, 0
    for number, each in enumerate(sent.edits, 1):
        middle, end = start + each.removed, start + each.removed + each.added
        fault = _fault(each) or rehearsal.apply(each.operation, ids[start:middle], ids[middle:end])
        if fault:
            raise reader.damaged(f"edit {number} of {name} {fault}")
        payload = Change(points[start:middle], points[middle:end]).pack()
        edits.append(
            Edit(
                to.reading, parent, to.actor, each.operation, State(each.state), each.active_s,
                payload, _detail(each, to.model_id), each.uuid, each.at_utc.astimezone(UTC),
            )
        )  # fmt: skip
        parent, start = each.uuid, end
    return edits


def _detail(edit: records.SentEdit, model_id: int | None) -> dict[str, Any]:
    detail: dict[str, Any] = {**(edit.detail or {}), SENT: True}
    if "assisted_by" in detail:
        detail["assisted_by"] = model_id if detail["assisted_by"] == records.PREFILLED else None
    return detail


def _fault(edit: records.SentEdit) -> str:
    detail = edit.detail or {}
    if edit.operation in _LEADS_OPERATIONS or not _LEADS_DETAILS.isdisjoint(detail):
        return "is not one that an annotator can make"
    if edit.at_utc.year not in _YEARS:
        return "has an impossible date"
    if edit.operation == DOUBT and (edit.removed or edit.added or not is_sound(detail)):
        return "is no unsure mark or comment"
    if not detail:
        return ""
    note = detail.get("note", "")
    # PostgreSQL stores neither NaN in JSON nor NUL in text.
    storable = isinstance(note, str) and "\0" not in note and detail.get("assisted", True) is True
    try:
        storable = storable and len(json.dumps(detail, allow_nan=False)) <= _MAX_DETAIL_LENGTH
    except ValueError:
        storable = False
    return "" if storable else "has impossible details"


class _Rehearsal:
    """Follows edits by their points' ids alone, as an editor would have made them."""

    def __init__(self, ids: Collection[int]) -> None:
        self._ids = set(ids)
        self._done: list[_Ids] = []
        self._undone: list[_Ids] = []

    def apply(self, operation: str, removed: list[int], added: list[int]) -> str:
        """Returns what is wrong with the edit, or ""."""
        expected = len(self._ids) - len(removed)
        self._ids.difference_update(removed)
        if len(self._ids) != expected:
            return "removes a point that is not there"
        self._ids.update(added)
        if len(self._ids) != expected + len(added):
            return "adds a point that is already there"
        if operation == "undo":
            if self._done[-1:] != [(added, removed)]:
                return "undoes what was not done"
            self._undone.append(self._done.pop())
        elif operation == "redo":
            if self._undone[-1:] != [(removed, added)]:
                return "redoes what was not undone"
            self._done.append(self._undone.pop())
        elif operation not in history.NOT_UNDONE:
            self._done.append((removed, added))
            self._undone = []
        elif removed or added:
            return "changes points where it should not"
        return ""
