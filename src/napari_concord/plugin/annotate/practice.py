"""A qualification in the Annotate dock: practice with its feedback, the test, and the verdict."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_concord.campaign.practice import (
    PracticeFeedback,
    Slip,
    practice_feedback,
    verdict_text,
)
from napari_concord.model.entities import TRIAL_ROUND
from napari_concord.model.points import xy_of
from napari_concord.plugin.annotate.marking import Marking
from napari_concord.plugin.annotate.navigator import QueueNavigator
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.slots import Slots
from napari_concord.plugin.widgets.text import button, label, row, stack_in
from napari_concord.store.qualification import Standing, candidates, is_practice

_LAYER = "practice"
_CLOSE_UP_UM = 80
_PRACTICE = "Practice: Finish shows the reference."
_TEST = "Test: you will not be shown the reference."
_KEY = "Squares are the reference's cells. The large marks are where you differ."
_HANDED_IN = "Your test is done. The study's lead will give the verdict."


class Practice(QWidget):
    """Hidden from anyone who is not being qualified."""

    def __init__(
        self, context: WindowContext, slots: Slots, marking: Marking, navigator: QueueNavigator
    ) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._marking, self._navigator = marking, navigator
        self.feedback: PracticeFeedback | None = None
        self._at: int | None = None  # the slip in view
        self._is_practice = False
        self.heading, self.detail = label(bold=True), label()
        back, on = (context.guarded(lambda by=by: self.step(by)) for by in (-1, 1))
        self.back_button, self.next_button = button("Back", back), button("Next difference", on)
        self._buttons = row(self.back_button, self.next_button)
        for each in (self.back_button, self.next_button):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        stack_in(self, self.heading, self._buttons, self.detail).setSpacing(3)
        slots.note(self)
        slots.keys(
            Action("practice.next", "Next difference, in practice", ("N",), on),
            Action("practice.back", "Previous difference", ("Shift+N",), back),
        )
        navigator.moved.connect(context.guarded(self._on_moved))
        self._workspace.edited.connect(self._on_edited)
        self.hide()

    def step(self, by: int) -> None:
        """Show the next or the previous difference, with the guideline for its class."""
        if not (self.feedback and (slips := self.feedback.slips)):
            return
        self._at = ((-1 if by > 0 else 0) if self._at is None else self._at) + by
        self._at %= len(slips)
        slip = slips[self._at]
        self._context.canvas.view.centre_on(slip.xy, _CLOSE_UP_UM)
        self._marking.deselect()  # or the lassoed points would take the class
        self._marking.choose(slip.true or slip.given or 0)
        self.detail.setText(f"{self._at + 1:,} of {len(slips):,}. {self._words(slip)}")

    def _words(self, slip: Slip) -> str:
        classes = {each.id: each for each in self._workspace.classes}
        true, given = classes.get(slip.true or 0), classes.get(slip.given or 0)
        what = (
            f"You: {given.name if given else 'no mark'}. "
            f"Reference: {true.name if true else 'no mark'}."
        )
        meanings = (f"{c.name}: {c.definition}" for c in (true, given) if c and c.definition)
        return "\n".join([what, *meanings])

    def _on_moved(self) -> None:
        study, editor = self._workspace.study, self._workspace.editor
        self._is_practice = bool(study and editor and is_practice(study, editor.reading))
        self._show()

    def _on_edited(self) -> None:
        if self._is_practice:
            self._show()

    def _show(self) -> None:
        editor, had = self._workspace.editor, self.feedback
        self.feedback, self._at = None, None
        if editor and self._is_practice:
            own = editor.study, editor.reading, editor.patch, editor.points
            self.feedback = practice_feedback(*own)
        heading = str(self.feedback or self._standing())
        self.heading.setText(heading)
        self.detail.setText(_KEY)
        self.detail.setVisible(self.feedback is not None)
        self._buttons.setVisible(bool(self.feedback and self.feedback.slips))
        self.setVisible(bool(heading))
        if self.feedback:
            self._draw(self.feedback)
        elif had:
            self._context.canvas.markers(_LAYER).clear()

    def _standing(self) -> str:
        workspace = self._workspace
        if workspace.editor:
            in_trial = workspace.editor.reading.round == TRIAL_ROUND
            if in_trial:
                return _PRACTICE if self._is_practice else _TEST
            if self._navigator.counts()[0]:  # they are at work, and know the verdict
                return ""
        if not (workspace.study and workspace.editing):
            return ""
        own = candidates(workspace.study).get(workspace.editing.id)
        if own and own.standing == Standing.TESTING:
            return _HANDED_IN
        return verdict_text(own) if own else ""

    def _draw(self, feedback: PracticeFeedback) -> None:
        """A small square on each of the reference's cells, and a large mark on each difference."""
        colours = {each.id: each.colour for each in self._workspace.classes}
        reference = zip(xy_of(feedback.reference), feedback.reference["class_id"], strict=True)
        marks = [
            (tuple(xy), colours.get(int(id_), "white"), "square", 0.5) for xy, id_ in reference
        ]
        for slip in feedback.slips:
            colour = colours.get(slip.true or 0, "black")
            marks.append((tuple(slip.xy), colour, "square" if slip.true else "x", 1.7))
        markers = self._context.canvas.markers(_LAYER)
        if marks:
            markers.show(*map(list, zip(*marks, strict=True)))
        else:
            markers.clear()
