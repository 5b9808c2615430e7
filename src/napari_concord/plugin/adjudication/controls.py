"""The cell in hand: its votes, what was decided, and the buttons that decide it."""

from collections.abc import Callable

from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QGridLayout, QLabel, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from napari_concord.adjudication.cases import Case, CellState
from napari_concord.adjudication.log import describe
from napari_concord.adjudication.record import Step, detail_of
from napari_concord.adjudication.room import RoomVote
from napari_concord.adjudication.session import MAX_COMMENT_LENGTH, Adjudication
from napari_concord.agreement.cells import TIED
from napari_concord.model.entities import CellClass
from napari_concord.plugin.adjudication.adjudicator import Adjudicator
from napari_concord.plugin.adjudication.keys import ActionButton, cell_actions, class_actions
from napari_concord.plugin.adjudication.votes import VoteBars
from napari_concord.plugin.widgets.text import clear_layout, ring, row, tooltip

_TIPS = {
    "accept": "Keep the cell, with the class that most of those who marked it gave.",
    "reject": "Leave the cell out of the reference.",
    "skip": "Come back to this cell after the others.",
    "example": "Put a picture of this cell in its class's guideline, which annotators see.",
}
_WHILE_VOTING = {"accept": "Reveal", "reject": "No cell", "skip": "Absent"}


class CellControls(QWidget):
    """`give_focus_back` is called when a comment is done, so that keys decide again."""

    def __init__(
        self,
        adjudicator: Adjudicator,
        give_focus_back: Callable[[], object],
        *,
        large: bool = False,
        lines: int = 2,
    ) -> None:
        super().__init__()
        self._adjudicator, self._across = adjudicator, 2 if large else 3
        self._classes: list[CellClass] = []
        self.votes = VoteBars(adjudicator.workspace, tall=large)
        self.state = _Lines(lines)
        self._actions = cell_actions(adjudicator)
        self.buttons = {
            name: ActionButton(
                adjudicator.context, action, _TIPS.get(name, ""), key_shown=name in _TIPS
            )
            for name, action in self._actions.items()
            if name != "comment"
        }
        self.class_buttons: dict[int, ActionButton] = {}
        self._grid = QGridLayout()
        self.comment = CommentBox(adjudicator, give_focus_back)
        last = row(*(self.buttons[name] for name in ("undo", "redo", "example")))
        for position, stretch in enumerate((2, 2, 6)):
            last.layout().setStretch(position, stretch)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.votes)
        layout.addWidget(self.state)
        layout.addWidget(row(*(self.buttons[name] for name in ("accept", "reject", "skip"))))
        layout.addLayout(self._grid)
        layout.addWidget(self.comment)
        layout.addWidget(last)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        adjudicator.changed.connect(self.refresh)
        adjudicator.workspace.structure_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        adjudicator = self._adjudicator
        adjudication, case = adjudicator.adjudication, adjudicator.case
        self._show_classes()
        poll = adjudicator.poll()
        if adjudication and poll:
            self.votes.show_answers(adjudication.ballot, poll.answers)
        elif adjudication and case:
            self.votes.show_votes(adjudication.ballot, case.row)
        else:
            self.votes.clear()
        state = adjudicator.masked(_state(adjudication, case)) if adjudication else ""
        self.state.say(poll.prompt if poll else state or adjudicator.why_not)
        record = adjudication.record if adjudication else None
        enabled = {
            "undo": record and record.can_undo,
            "redo": record and record.can_redo,
            "example": case and case.state == CellState.ACCEPTED,
        }
        if poll:
            enabled |= {"skip": poll.can_pass, "undo": poll.can_undo or enabled["undo"]}
            enabled["example"] = False  # or it would tell that the cell is in the reference
        for name, text in _WHILE_VOTING.items():
            self.buttons[name].say(text if poll else self._actions[name].label)
            self.buttons[name].setToolTip(tooltip("" if poll else _TIPS[name]))
        for name, widget in self.buttons.items():
            widget.setEnabled(bool(enabled.get(name, case)))
        for widget in self.class_buttons.values():
            widget.setEnabled(case is not None)
        self.comment.setEnabled(adjudication is not None)
        self.comment.setPlaceholderText(f"Comment on this {'cell' if case else 'patch'}")

    def _show_classes(self) -> None:
        if self._classes == self._adjudicator.workspace.classes:
            return
        self._classes, self.class_buttons = self._adjudicator.workspace.classes, {}
        clear_layout(self._grid)
        actions = class_actions(self._adjudicator)
        for position, each in enumerate(self._classes):
            tip = f"Accept the cell as {each.name}. {each.definition}".strip()
            widget = ActionButton(self._adjudicator.context, actions[each.id], tip)
            widget.setIcon(ring(each.colour))
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self.class_buttons[each.id] = widget
            self._grid.addWidget(widget, *divmod(position, self._across))


class CommentBox(QLineEdit):
    """Return saves and Escape gives up. Moving on saves too, so that nothing typed is lost."""

    def __init__(self, adjudicator: Adjudicator, give_focus_back: Callable[[], object]) -> None:
        super().__init__(maxLength=MAX_COMMENT_LENGTH)
        self._adjudicator, self._give_focus_back = adjudicator, give_focus_back
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        adjudicator.comment_wanted.connect(self._on_wanted)
        adjudicator.leaving.connect(self.save)

    def save(self) -> None:
        if self.text().strip():
            with self._adjudicator.workspace.reporting():
                self._adjudicator.comment(self.text())
                self.clear()
        if self.hasFocus():
            self._give_focus_back()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.save()
        else:
            super().keyPressEvent(event)

    def _on_wanted(self) -> None:
        if self.isVisible():
            self.setFocus()


class _Lines(QLabel):
    """A fixed number of lines, in whatever font it is given. Its tooltip has the whole text."""

    def __init__(self, lines: int) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._lines = lines
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setMinimumWidth(1)

    def say(self, text: str) -> None:
        self.setText(text)
        self.setToolTip(tooltip(text))

    def sizeHint(self) -> QSize:
        return QSize(100, self.minimumHeight())

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.Show):
            self.setFixedHeight(self._lines * self.fontMetrics().lineSpacing() + 6)
        return super().event(event)


def _state(adjudication: Adjudication, case: Case | None) -> str:
    ballot, record = adjudication.ballot, adjudication.record
    people = len(ballot.voters)
    if case is None:
        steps = [
            edit for edit in (record.in_force if record else []) if edit.operation == Step.COMMENT
        ]
        remarks = [detail_of(e)["comment"] for e in steps if not detail_of(e)["cells"]]
        who = "One person" if people == 1 else f"{people} people"
        text = f"{who} read this patch; the quorum is {ballot.needed}."
    else:
        remarks, text = case.remarks, _decided(adjudication, case)
        if room := RoomVote.of(case.room_vote):
            text += f" The room: {room.describe()}."
    return " ".join([text, *(f"“{remark}”" for remark in reversed(remarks))])


def _decided(adjudication: Adjudication, case: Case) -> str:
    ballot, edit = adjudication.ballot, case.decision
    if case.reopened:
        was = f"accepted as {ballot.answer_name(case.class_id)}" if case.class_id else "rejected"
        return f"It was {was}, but the consensus has changed since."
    if edit and case.ruled:
        return f"{edit.actor}: {describe(edit, ballot.classes)}."
    close = ", by a single vote" * adjudication.is_close(case)
    if case.state == CellState.ACCEPTED:
        return f"In the reference as {ballot.answer_name(case.class_id)}{close}."
    if case.state == CellState.REJECTED:
        return "Rejected with the rest that fell short of the quorum."
    if case.consensus == TIED:
        return "The class is tied. Choose one."
    if case.consensus:
        return f"At quorum, as {ballot.answer_name(case.consensus)}{close}."
    return f"Marked by {case.marked_by} of {len(ballot.voters)}; the quorum is {ballot.needed}."
