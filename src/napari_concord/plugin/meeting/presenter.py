"""Runs a meeting: which item of the agenda is shown, and which controls that has exposed."""

from functools import partial

from psygnal import Signal

from napari_concord.adjudication.agenda import (
    Agenda,
    Item,
    blind_controls,
    case_at,
    outcomes,
    verdict,
)
from napari_concord.model.progress import Progress
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.meeting.voting import MeetingAdjudicator
from napari_concord.plugin.widgets.text import confirm
from napari_concord.store import Study


class Presenter:
    """The adjudicator shows answers only on a patch opened through here, and so exposed."""

    changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        self._context, self._workspace = context, context.workspace
        self.adjudicator = MeetingAdjudicator(context)
        self.agenda: Agenda | None = None
        self.verdicts: list[str] = []  # of each item
        self.revealed: set[int] = set()  # the items whose earlier votes the room has been shown
        self.position: int | None = None
        self._active = False
        self._open_id: int | None = None  # the patch whose answers may be shown
        self._agreed: set[int] = set()  # the controls that the lead has agreed to expose
        self._noted: dict[int, str] = {}  # verdicts that are newer than those being read
        self._job = context.job()
        self.adjudicator.arrived.connect(self._centre)
        self.adjudicator.changed.connect(self._note_verdicts)
        self.adjudicator.passed.connect(partial(self.step, 1))
        # Ahead of the adjudicator, which would otherwise start on a patch that is not open.
        self._workspace.patch_shown.connect(self._share_adjudicator, priority=1)
        self._workspace.opened.connect(self._on_opened)

    @property
    def item(self) -> Item | None:
        return (
            self.agenda.items[self.position] if self.agenda and self.position is not None else None
        )

    def set_active(self, active: bool) -> None:
        if active != self._active:
            self._active = active
            self._share_adjudicator()
            self._read_verdicts()

    def take(self, agenda: Agenda | None) -> None:
        """Another agenda. Nothing of it is shown yet."""
        self.agenda, self.position, self._open_id = agenda, None, None
        self.verdicts, self.revealed = [""] * len(agenda.items) if agenda else [], set()
        self._share_adjudicator()
        self._read_verdicts()
        self.changed.emit()

    def place(self) -> str:
        if self.agenda is None or not self.agenda.items:
            return ""
        count = len(self.agenda.items)
        here = f"{count} cells" if self.position is None else f"Cell {self.position + 1} of {count}"
        return f"{here} · {sum(map(bool, self.verdicts))} decided"

    def step(self, by: int) -> None:
        """The first step goes to the first item that is still open."""
        if not (self.agenda and self.agenda.items):
            return
        if self.position is None:
            self.go_to(self.verdicts.index("") if "" in self.verdicts else 0)
        elif 0 <= self.position + by < len(self.agenda.items):
            self.go_to(self.position + by)
        else:
            self.adjudicator.tell(
                f"That was the {'last' if by > 0 else 'first'} cell of the agenda."
            )

    def go_to(self, position: int) -> None:
        if self._workspace.study and self.agenda and self.may_show_agenda():
            self._workspace.actions.adjudication.keep_agenda(self.agenda)
            self.position = position
            self._open(self.agenda.items[position].patch_id)
        self.changed.emit()

    def begin(self) -> bool:
        """Show the agenda or, with none, the patch at hand. False if nothing may be shown."""
        patch = self._workspace.patch
        if self.agenda and self.agenda.items:
            self.step(0)
        elif patch and self._may_show([patch.id]):
            self._open(patch.id)
        return self.adjudicator.active

    def may_show_agenda(self) -> bool:
        return self._may_show([item.patch_id for item in self.agenda.items] if self.agenda else [])

    def _may_show(self, patch_ids: list[int]) -> bool:
        assert self._workspace.study
        blind = {patch.id for patch in blind_controls(self._workspace.study, patch_ids)}
        question = (
            f"This includes {counted(len(blind), 'control')} still blind. Each one that "
            "is shown or exported is marked as exposed, and is never served blind again."
        )
        if blind <= self._agreed or confirm(self._context.window, question, "Go on"):
            self._agreed |= blind
            return True
        return False

    def _open(self, patch_id: int) -> None:
        study, shown = self._workspace.study, self._workspace.patch
        assert study
        self._workspace.actions.adjudication.expose(study.patch(patch_id).name)
        self._open_id = patch_id
        if shown is None or shown.id != patch_id:
            self._workspace.show(study.patch(patch_id))
        self._share_adjudicator()
        self._centre()
        self._workspace.refresh()

    def _share_adjudicator(self) -> None:
        patch = self._workspace.patch
        self.adjudicator.set_active(
            self._active and patch is not None and patch.id == self._open_id
        )

    def _centre(self) -> None:
        if (adjudication := self.adjudicator.adjudication) is None:
            return
        case = case_at(adjudication, self.item) if self.item else None
        self.adjudicator.show(case)
        if self.item and case is None:
            self.adjudicator.tell("Nobody marks this cell any more.")

    def _note_verdicts(self) -> None:
        if (adjudication := self.adjudicator.adjudication) and self.agenda:
            for position, item in enumerate(self.agenda.items):
                if item.patch_id == adjudication.patch.id:
                    case = case_at(adjudication, item)
                    self.verdicts[position] = self._noted[position] = verdict(adjudication, case)
                    if self.adjudicator.votes_first and not self.adjudicator.hides(case):
                        self.revealed.add(position)
        self.changed.emit()

    def _read_verdicts(self) -> None:
        self._job.cancel()
        self._noted = {}
        if self._active and self.agenda and (study := self._workspace.study):
            self._job.start(partial(_verdicts, study, self.agenda), self._on_verdicts)

    def _on_verdicts(self, verdicts: list[str]) -> None:
        self.verdicts = [self._noted.get(at, said) for at, said in enumerate(verdicts)]
        self.changed.emit()

    def _on_opened(self) -> None:
        self._agreed = set()
        self.take(None)


def _verdicts(study: Study, agenda: Agenda, progress: Progress) -> list[str]:
    return [verdict(own, case) for _, own, case in outcomes(study, agenda, progress)]
