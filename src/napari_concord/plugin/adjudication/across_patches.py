"""Deciding cells of several patches with one key, and taking that back with one."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from psygnal import Signal

from napari_concord.adjudication.ballot import NO_CELL, Ballot
from napari_concord.adjudication.session import Adjudication
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, tracked
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.store import Study

Places = Mapping[int, Sequence[tuple[float, float]]]
"""By patch id, where raters' points lie."""

_Opened = Mapping[int, Adjudication]
_Steps = dict[int, list[str]]  # by patch id, the uuids of the edits that one key made


class AcrossPatches:
    """Votes are counted in a worker. A key that comes meanwhile waits its turn."""

    decided = Signal(object)  # the adjudications that changed, by patch id

    def __init__(self, context: WindowContext) -> None:
        self._workspace, self._job = context.workspace, context.job()
        self._waiting: deque[tuple[Callable[[], Collection[int]], Callable[[_Opened], str]]] = (
            deque()
        )
        self._done: list[_Steps] = []
        self._undone: list[_Steps] = []
        self._job.failed.connect(self._waiting.clear)
        self._workspace.closing.connect(self._forget)

    def decide(self, places: Places, class_id: int) -> None:
        """Give the cells a class in the reference, or with `NO_CELL` leave them out of it."""
        self._queue(places.keys, partial(self._decide, places, class_id))

    def undo(self) -> None:
        self._queue(lambda: self._done[-1] if self._done else (), self._undo)

    def redo(self) -> None:
        self._queue(lambda: self._undone[-1] if self._undone else (), self._redo)

    def _queue(
        self, patch_ids: Callable[[], Collection[int]], act: Callable[[_Opened], str]
    ) -> None:
        self._waiting.append((patch_ids, act))
        if not self._job.running:
            self._start()

    def _start(self) -> None:
        if self._waiting and (study := self._workspace.study):
            patch_ids, act = self._waiting.popleft()
            self._job.start(partial(_count, study, list(patch_ids())), partial(self._act, act))

    def _act(self, act: Callable[[_Opened], str], ballots: Sequence[Ballot]) -> None:
        study = self._workspace.study
        assert study
        # Here and not in the worker, so that they have every step that was taken meanwhile.
        opened = {each.patch.id: Adjudication(study, each) for each in ballots}
        try:
            said = act(opened)
        finally:
            self.decided.emit(opened)
            self._workspace.refresh(readings=True)
        self._workspace.hint.emit(said)
        self._start()

    def _decide(self, places: Places, class_id: int, opened: _Opened) -> str:
        actions, steps = self._workspace.actions.adjudication, _Steps()
        name = next((each.name for each in self._workspace.classes if each.id == class_id), "")
        self._done.append(steps)
        self._undone = []
        for patch_id, own in opened.items():
            before = len(_in_force(own))
            found = [(xy, own.case_marked_at(xy)) for xy in places[patch_id]]
            cases = [case for _, case in found if case]
            try:
                if class_id == NO_CELL:
                    actions.reject(own, cases)
                    continue
                actions.accept(own, cases, name)
                for xy, case in found:  # such as a reference's cell that every person missed
                    if case is None and own.case_marked_at(xy) is None:
                        actions.add(own, xy, name)
            finally:
                if made := _in_force(own)[before:]:
                    steps[patch_id] = made
        cells = counted(sum(map(len, places.values())), "cell")
        done = f"Set {cells} to {name} in" if class_id else f"Left {cells} out of"
        unfinished = not all(own.finished for own in opened.values())
        return (
            f"{done} the reference." + " A patch counts once Adjudicate finishes it." * unfinished
        )

    def _undo(self, opened: _Opened) -> str:
        if not self._done:
            return "There is nothing to undo here."
        steps = self._done.pop()
        if any(_in_force(opened[id_])[-len(own) :] != own for id_, own in steps.items()):
            raise ConcordError("More has been decided there since. Undo it in the Adjudicate tab.")
        for id_, own in steps.items():
            for _ in own:
                self._workspace.actions.adjudication.undo(opened[id_])
        self._undone.append(steps)
        return "Undone."

    def _redo(self, opened: _Opened) -> str:
        steps = self._undone.pop() if self._undone else {}
        records = [(opened[id_].record, own) for id_, own in steps.items()]
        if not steps or not all(record and record.next_redo == own[0] for record, own in records):
            return "There is nothing to redo here."
        for id_, own in steps.items():
            for _ in own:
                self._workspace.actions.adjudication.redo(opened[id_])
        self._done.append(steps)
        return "Redone."

    def _forget(self) -> None:
        self._waiting.clear()
        self._done, self._undone = [], []


def _count(study: Study, patch_ids: Sequence[int], progress: Progress) -> list[Ballot]:
    return [Ballot.of(study, study.patch(each)) for each in tracked(patch_ids, progress)]


def _in_force(adjudication: Adjudication) -> list[str]:
    return [edit.uuid for edit in adjudication.record.done] if adjudication.record else []
