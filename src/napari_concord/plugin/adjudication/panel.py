"""The Adjudicate tab: from the consensus to a reference, patch by patch."""

from functools import partial

import pandas as pd
from qtpy.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.progress import AdjudicationState, status_summary
from napari_concord.api.adjudication import StudyAdjudication
from napari_concord.model.entities import Kind
from napari_concord.model.rater_names import likely_kind
from napari_concord.model.words import counted, listed
from napari_concord.plugin import napari_private
from napari_concord.plugin.adjudication.adjudicator import Adjudicator
from napari_concord.plugin.adjudication.case_gallery import CaseGallery
from napari_concord.plugin.adjudication.controls import CellControls
from napari_concord.plugin.adjudication.finish_all import FinishAll
from napari_concord.plugin.adjudication.history import LogView
from napari_concord.plugin.adjudication.keys import ActionButton, AdjudicatorKeys, by_verb, stepper
from napari_concord.plugin.adjudication.markers import LEGEND
from napari_concord.plugin.adjudication.table import ShortTable
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.dock import section
from napari_concord.plugin.dock_parts.key_list import key_text
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.widgets.notices import WARNING_STYLE
from napari_concord.plugin.widgets.text import confirm, label, row

_FLAG = "⚑ "


class AdjudicatePanel(QScrollArea):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._context, self._workspace = context, context.workspace
        self.adjudicator = adjudicator = Adjudicator(context)
        self._listing = context.job()
        self.gallery, self.finish_all = CaseGallery(adjudicator), FinishAll(context)
        self._on_close_votes = False  # the lead is going through them
        self._at_end: object = None  # the cell and direction of a step that found no more
        self._own = self._own_actions()
        self._keys = AdjudicatorKeys(adjudicator, "Adjudicate", self._own.values())
        self.summary, self.patches = label(), ShortTable()
        self.patches.chosen.connect(context.guarded(self._go_to))
        self.notice, self.place = label(), label(bold=True)
        self.notice.setStyleSheet(WARNING_STYLE)
        self.quorum, self.close_votes, self.finish = (
            ActionButton(context, self._own[n]) for n in ("quorum", "close", "finish")
        )
        self.show_gallery = ActionButton(context, self._own["gallery"], key_shown=False)
        self.controls = CellControls(
            adjudicator, napari_private.canvas_widget(context.viewer).setFocus
        )
        self.log = LogView(adjudicator)
        self.setWidget(self._laid_out())
        adjudicator.changed.connect(self._refresh)
        adjudicator.arrived.connect(self._resume)
        adjudicator.settled.connect(self._on_settled)
        adjudicator.passed.connect(self._on_passed)
        for signal in (self._workspace.opened, self._workspace.structure_changed):
            signal.connect(self._on_structure_changed)
        self._workspace.readings_changed.connect(self._list_patches)
        LiveScores.of(context).changed.connect(self._list_patches)
        self._on_structure_changed()

    def set_active(self, active: bool) -> None:
        """Take the canvas and the keys, or leave them to others."""
        if active != self.adjudicator.active:
            self._context.modes.set_active(self._keys.mode, active)
            self.adjudicator.set_active(active)
            self._list_patches()
            if not active:
                GalleryDock.withdraw(self._context, self.gallery)

    def _laid_out(self) -> QWidget:
        steps = stepper(self._context, self._own["back"], self.place, self._own["next"])
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        top = row(self.summary, self.show_gallery, self.finish_all.button)
        top.layout().setStretch(0, 1)
        self.show_gallery.setMinimumWidth(0)
        layout.addWidget(top)
        layout.addWidget(self.finish_all.bar)
        layout.addWidget(self.patches, 1)
        at_quorum = row(self.quorum, self.close_votes)
        for widget in (self.notice, at_quorum, steps, self.controls, self.finish, label(LEGEND)):
            layout.addWidget(widget)
        layout.addWidget(section("Log", self.log))
        layout.addWidget(section("Keys", self._keys))
        return content

    def _own_actions(self) -> dict[str, Action]:
        actions = [
            Action("adjudicate.quorum", "Accept the cells at quorum", ("Q",), self._accept_quorum),
            Action("adjudicate.close", "Next close vote", ("V",), self._next_close_vote),
            Action(
                "adjudicate.gallery",
                "Gallery",
                ("Shift+G",),
                partial(GalleryDock.toggle, self._context, self.gallery),
            ),
            Action(
                "adjudicate.next",
                "Next contested cell",
                ("N", "Right"),
                partial(self._step, 1),
                True,
            ),
            Action(
                "adjudicate.back",
                "Previous contested cell",
                ("B", "Left"),
                partial(self._step, -1),
                True,
            ),
            Action("adjudicate.finish", "Finish and next", ("Return",), self._finish),
            Action("adjudicate.next_patch", "Next patch", ("P",), partial(self._step_patch, 1)),
            Action(
                "adjudicate.back_patch",
                "Previous patch",
                ("Shift+P",),
                partial(self._step_patch, -1),
            ),
        ]
        return by_verb(actions)

    def _on_structure_changed(self) -> None:
        self._list_patches()
        self._refresh()

    def _list_patches(self) -> None:
        if self.adjudicator.active and self._workspace.study:
            actions = self._workspace.actions.adjudication
            self._listing.start(lambda _: actions.status(), self._on_listed)

    def _on_listed(self, table: pd.DataFrame) -> None:
        self.summary.setText(status_summary(table))
        status = table["status"].replace(
            AdjudicationState.STALE.value, _FLAG + AdjudicationState.STALE
        )
        shown = table.assign(status=status)[["patch", "status", "people", "cells"]]
        self.patches.set_frame(shown.rename(columns=str.capitalize))
        self.patches.fit_columns(0)
        if self._workspace.patch is None:
            self._go_to(self._next_to_do())
        self._mark_patch()

    def _mark_patch(self) -> None:
        patch = self._workspace.patch
        if self.patches.current != (patch.id if patch else None):
            self.patches.select(patch.id if patch else None)

    def _refresh(self) -> None:
        adjudication, case = self.adjudicator.adjudication, self.adjudicator.case
        waiting = len(adjudication.at_quorum()) if adjudication else 0
        self.quorum.setEnabled(waiting > 0)
        self.quorum.say(f"Accept {waiting:,} at quorum" if waiting else "None left at quorum")
        close = len(adjudication.close_votes()) if adjudication else 0
        self.close_votes.setEnabled(close > 0)
        self.close_votes.say(f"See {counted(close, 'close vote')}" if close else "No close votes")
        self.finish.setEnabled(adjudication is not None)
        self.place.setText(_left_text(adjudication.to_decide(), case) if adjudication else "")
        self.notice.setText(notice := self._notice())
        self.notice.setVisible(bool(notice))
        self._mark_patch()

    def _notice(self) -> str:
        workspace, adjudication = self._workspace, self.adjudicator.adjudication
        if news := self.adjudicator.news:
            names = sorted(workspace.rater_name(r) for r in news if r in workspace.raters)
            return (
                f"{_FLAG}Readings have changed since this was adjudicated"
                f"{': ' + listed(names, 3) if names else ''}. Check it, and finish it again."
            )
        voters = {each.rater_id for each in adjudication.ballot.voters} if adjudication else set()
        for rater in workspace.raters.values() if not workspace.masked else ():
            if rater.id in voters and (kind := likely_kind(rater.name)) != Kind.PERSON:
                return f"'{rater.name}' votes here. If it is a {kind}, say so under Study > Raters."
        return ""

    def _resume(self) -> None:
        """The consensus comes first, seen whole. Once that is accepted, the next open cell."""
        adjudication, self._on_close_votes = self.adjudicator.adjudication, False
        if adjudication and not adjudication.at_quorum() and adjudication.to_decide():
            self._advance()

    def _advance(self) -> None:
        adjudication, self._on_close_votes = self.adjudicator.adjudication, False
        assert adjudication
        case = next(iter(adjudication.to_decide()), None)
        self.adjudicator.show(case)
        if case is None:
            close = len(adjudication.close_votes())
            offer = f"{counted(close, 'cell')} won by a single vote: {self._key('close')} to see. "
            self.adjudicator.tell(
                f"None is contested. {offer * bool(close)}"
                f"Click any cell that all missed; {self._key('finish')} finishes."
            )

    def _key(self, verb: str) -> str:
        return key_text(self._context, self._own[verb])

    def _next_close_vote(self) -> None:
        """From left to right, after the one in hand. A decision then brings the next."""
        if (adjudication := self.adjudicator.adjudication) is None:
            return
        held = self.adjudicator.case if self._on_close_votes else None
        after = held.row if held and held.row is not None else -1
        ahead = [c for c in adjudication.close_votes() if c.row is not None and c.row > after]
        if ahead:
            self.adjudicator.show(ahead[0])
            self._on_close_votes = True
        else:
            self._advance()

    def _on_passed(self) -> None:
        if self._on_close_votes:
            self._next_close_vote()
        else:
            self._advance()

    def _on_settled(self, case: Case) -> None:
        """After a second look at a cell the view stays, since its neighbours may need one too."""
        adjudication = self.adjudicator.adjudication
        if case.needs_decision:
            self._advance()
        elif self._on_close_votes and adjudication and adjudication.is_close(case):
            self._next_close_vote()

    def _accept_quorum(self) -> None:
        if self.adjudicator.adjudication:
            count = self.adjudicator.write(StudyAdjudication.accept_quorum)
            self.adjudicator.telling(f"Accepted {count:,} at quorum." * bool(count), self._advance)

    def _step(self, by: int) -> None:
        """Through the cells that were ever contested, decided or not, in one steady order."""
        if (adjudication := self.adjudicator.adjudication) is None:
            return
        cases = [
            c for c in adjudication.cases.values() if c.consensus <= 0 or c.ruled or c.reopened
        ]
        cases.sort(key=lambda case: -case.marked_by)
        keys, held = [case.key for case in cases], self.adjudicator.case
        here = keys.index(held.key) if held and held.key in keys else -1 if by > 0 else len(keys)
        asked, self._at_end = self._at_end, (adjudication.patch.id, held and held.key, by)
        self._on_close_votes = False
        left, following = adjudication.to_decide(), self._next_to_do()
        if 0 <= here + by < len(cases):
            self.adjudicator.show(cases[here + by])
        elif by < 0:
            self.adjudicator.tell("There is no contested cell before this.")
        elif asked != self._at_end:
            goes = f"back to the {counted(len(left), 'cell')} left" if left else "to the next patch"
            offer = f" Press {self._key('next')} again to go {goes}." * bool(left or following)
            self.adjudicator.tell(f"There is no contested cell after this.{offer}")
        else:
            self._at_end = None
            if left:
                self._advance()
            else:
                self._go_to(following)

    def _finish(self) -> None:
        if (adjudication := self.adjudicator.adjudication) is None:
            return
        self.controls.comment.save()
        waiting, left = len(adjudication.at_quorum()), len(adjudication.to_decide())
        if ties := adjudication.must_decide():
            self.adjudicator.show(ties[0])
        elif waiting or left:
            steps = [f"accept {waiting:,} at quorum"] * bool(waiting)
            steps += [f"reject {left:,} short of the quorum"] * bool(left)
            question = f"Some cells are undecided. Finishing will {' and '.join(steps)}."
            if close := len(adjudication.close_votes()):
                question += (
                    f" {counted(close, 'cell')} that you have not seen won by a single vote."
                )
            if not confirm(self, question, "Finish"):
                return
            if adjudication is not self.adjudicator.adjudication:
                self.adjudicator.tell("The votes changed meanwhile, so the patch was not finished.")
                return
        self.adjudicator.write(partial(StudyAdjudication.finish, rest_by_consensus=True))
        if (following := self._next_to_do()) is not None:
            self._go_to(following)
        else:
            self.adjudicator.show(None)
            self.adjudicator.tell("Every patch is adjudicated.")

    def _next_to_do(self) -> int | None:
        """The next other patch in the list that is not done, going round."""
        frame, patch = self.patches.frame, self._workspace.patch
        ids = frame.index.tolist()
        start = ids.index(patch.id) + 1 if patch and patch.id in ids else 0
        done = set(frame.index[frame["Status"] == AdjudicationState.DONE]) if ids else set()
        done |= {patch.id} if patch else set()
        return next((id_ for id_ in ids[start:] + ids[:start] if id_ not in done), None)

    def _step_patch(self, by: int) -> None:
        ids, patch = self.patches.frame.index.tolist(), self._workspace.patch
        if ids:
            here = ids.index(patch.id) if patch and patch.id in ids else -(by > 0)
            self._go_to(ids[(here + by) % len(ids)])

    def _go_to(self, patch_id: int | None) -> None:
        if self._workspace.study and patch_id is not None:
            self._workspace.show(self._workspace.study.patch(patch_id))


def _left_text(left: list[Case], in_hand: Case | None) -> str:
    reopened = sum(case.reopened for case in left)
    if in_hand and in_hand.needs_decision:
        number = [case.key for case in left].index(in_hand.key) + 1
        return f"{'To decide' if reopened else 'Contested'}: {number:,} of {len(left):,} left"
    contested = f"{len(left) - reopened:,} contested"
    return f"{contested} and {reopened:,} reopened" if reopened else f"{contested} left"
