"""An adjudication's steps, which are the edits of the adjudicated rater's reading."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from napari_concord.model.entities import State
from napari_concord.model.errors import ConcordError
from napari_concord.store import history
from napari_concord.store.changes import Change
from napari_concord.store.editor import Editor
from napari_concord.store.history import Edit

VERSION = 2
"""Of a step's detail: `cells` (each a `Place`), their `votes`, and where they apply comment,
meeting and room. Version 1 had no room, and `votes` only for a single cell, as one text.
"""


class Step(StrEnum):
    """The values are stored, as the operations of edits."""

    ACCEPT_QUORUM = "accept at quorum"
    ACCEPT = "accept cell"
    SET_CLASS = "set class"
    REJECT = "reject cell"
    REJECT_REST = "reject the rest"
    ADD = "add missed cell"
    SKIP = "skip cell"
    COMMENT = "comment"
    ROOM_VOTE = "room vote"


_STEPS = frozenset(Step)


class Place(NamedTuple):
    """A cell as a step saw it. New readings regroup the cells, so it is found again by position."""

    key: int  # also the id of its point, while it is in the reference
    x: float
    y: float
    consensus: int  # as in `Ballot.consensus`


def detail_of(edit: Edit) -> Mapping[str, Any]:
    """Empty for an edit that is no step, such as a correction made in the Annotate dock."""
    if edit.operation not in _STEPS or not edit.detail:
        return {}
    if edit.detail["version"] > VERSION:
        raise ConcordError("This adjudication is from a newer version. Upgrade napari-concord.")
    return edit.detail


def places_of(edit: Edit) -> list[Place]:
    return [Place(*each) for each in detail_of(edit).get("cells", ())]


def votes_of(edit: Edit) -> list[str]:
    """The tally of each of `places_of` when the step was taken; empty where none was stored."""
    votes = detail_of(edit).get("votes", "")
    return [votes] * len(places_of(edit)) if isinstance(votes, str) else votes


class Record(Editor):
    """An editor that keeps the whole log in view, and knows which steps a finish sealed."""

    @property
    def in_force(self) -> list[Edit]:
        """Oldest first. Unlike `done`, it reaches back past a repair such as merging classes."""
        return [*self._before_repair, *self.done]

    @property
    def next_redo(self) -> str | None:
        """The uuid of the edit that `redo` would bring back."""
        return self._undone[-1].uuid if self._undone else None

    def undo(self) -> None:
        """Taking back what was finished reopens the patch, so half a reference scores nobody."""
        if 0 < len(self.done) <= self._sealed:
            self._save("undo", Change.unpack(self.done[-1].payload).inverse(), state=State.OPEN)
        else:
            super().undo()

    def reopen(self) -> None:
        self._save("reopen", Change(), state=State.OPEN)

    def _load(self) -> None:
        self.log: list[Edit] = []
        self.taken_back: set[str] = set()  # the uuids of the edits that stand undone
        self._before_repair: list[Edit] = []
        self._sealed = 0
        super()._load()

    def _stack(self, edit: Edit) -> None:
        if edit.operation == history.REPLACE:
            self._before_repair = self.in_force if (edit.detail or {}).get("repair") else []
            self._sealed = 0
        elif edit.operation == "undo":
            self.taken_back.add(self.done[-1].uuid)
        super()._stack(edit)
        self.log.append(edit)
        if edit.operation == "redo":
            self.taken_back.remove(self.done[-1].uuid)
        elif edit.operation == "finish":
            self._sealed = len(self.done)
