"""The versions that a reading's tree of edits ends in. Clocks never decide between them."""

from collections.abc import Mapping
from dataclasses import dataclass

from napari_concord.store.handouts import DONE
from napari_concord.store.history import Edit, lineage

RESOLVE = "resolve"  # the lead's choice; its detail names the work `kept` and that `dropped`
SENT = "sent"  # in the detail of every edit that came in a results file
_NO_WORK = {"repair", "sent_back"}  # in the detail of an edit that only the lead's action made


@dataclass(frozen=True)
class Branch:
    line: list[Edit]
    work: Edit  # the last edit that did more than bookkeeping

    @property
    def head(self) -> Edit:
        return self.line[-1]


def branches(edits: Mapping[str, Edit], head: str | None) -> list[Branch]:
    """The versions that really differ, the one that should count first.

    The lead's work and choices come before any file's. Among files, only the edits themselves
    decide, so the order in which they arrived does not.
    """
    parents = {edit.parent for edit in edits.values()}
    lines = [lineage(edits, uuid) for uuid in edits if uuid not in parents]
    choices = [edit.detail or {} for edit in edits.values() if edit.operation == RESOLVE]
    dropped = {uuid for choice in choices for uuid in choice["dropped"]}
    kept = {choice["kept"] for choice in choices}

    by_work: dict[str, Branch] = {}
    for line in sorted(lines, key=lambda line: _idle_rank(line[-1], head)):
        work = next((edit for edit in reversed(line) if not _is_bookkeeping(edit)), line[0])
        by_work[work.uuid] = Branch(line, work)
    overtaken = {
        edit.uuid for each in by_work.values() for edit in lineage(edits, each.work.parent)
    }
    live = [each for uuid, each in by_work.items() if uuid not in overtaken]
    live = [each for each in live if each.work.uuid not in dropped] or live
    return sorted(live, key=lambda each: _rank(each, head, kept), reverse=True)


def _is_sent(edit: Edit) -> bool:
    return SENT in (edit.detail or {})


def _is_bookkeeping(edit: Edit) -> bool:
    return edit.operation in ("time", RESOLVE) or not _NO_WORK.isdisjoint(edit.detail or {})


def _idle_rank(edit: Edit, head: str | None) -> tuple[bool, bool, float, str]:
    at_home = not _is_sent(edit)
    return at_home, at_home and edit.uuid == head, edit.active_s, edit.uuid


def _rank(branch: Branch, head: str | None, kept: set[str]) -> tuple[bool, bool, bool, int, str]:
    at_home = not _is_sent(branch.work) or any(edit.uuid in kept for edit in branch.line)
    in_force = at_home and any(edit.uuid == head for edit in branch.line)
    return at_home, in_force, branch.head.state in DONE, len(branch.line), branch.work.uuid
