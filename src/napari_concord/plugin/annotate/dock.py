"""The Annotate dock. It shows nothing of other raters, and names no patch to one of a team."""

from contextlib import suppress

from napari import Viewer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QInputDialog, QProgressBar, QPushButton, QWidget

from napari_concord.model.entities import Kind, Rater
from napari_concord.model.errors import ConcordError
from napari_concord.plugin import launch
from napari_concord.plugin.annotate.classes import ClassButtons, Guideline
from napari_concord.plugin.annotate.clock import ActiveClock
from napari_concord.plugin.annotate.doubts import AnnotatorDoubts
from napari_concord.plugin.annotate.marking import Marking
from napari_concord.plugin.annotate.navigator import QueueNavigator, patch_list, state_name
from napari_concord.plugin.annotate.own_gallery import OwnGallery
from napari_concord.plugin.annotate.practice import Practice
from napari_concord.plugin.annotate.rater_choice import RaterChoice
from napari_concord.plugin.annotate.readers import Readers
from napari_concord.plugin.annotate.results import SaveResults
from napari_concord.plugin.annotate.sent_back import SentBackNote
from napari_concord.plugin.canvas.modes import Action, Mode
from napari_concord.plugin.counting.count_lines import CountLines
from napari_concord.plugin.counting.slide_note import SlideNote
from napari_concord.plugin.counting.tools import CountingTools
from napari_concord.plugin.dock_parts.dock import Dock, section
from napari_concord.plugin.dock_parts.key_list import KeyList, key_text
from napari_concord.plugin.dock_parts.seen_area import COUNTING_MAGNIFICATION, SeenArea
from napari_concord.plugin.dock_parts.slots import Slots
from napari_concord.plugin.dock_parts.view_bar import ViewBar
from napari_concord.plugin.open_buttons import OpenButtons
from napari_concord.plugin.prefill.offer import Offer
from napari_concord.plugin.prefill.panel import PrefillPanel
from napari_concord.plugin.stain.panel import StainPanel
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import (
    MAIN_BUTTON_STYLE,
    button,
    caption,
    label,
    path_label,
    row,
    stack_in,
    tooltip,
)

_MOUSE = {
    "Click": "Add a point, or relabel one",
    "Right click": "Remove a point or a cross",
    "Drag": "Move a point, or pan",
    "Shift+drag": "Lasso several",
    "Scroll": "Zoom",
}
_FIRST_STEPS = "Click marks a cell, and a right click removes it. Drag to pan; scroll to zoom."
_LOOK_AHEAD_MS = 250  # once the patch in hand is on screen
_UNSEEN_SHARE = 0.01  # less is a sliver along an edge
_GO_ON = "Finish again to go on all the same."
_REASONS = ("Out of focus", "Folded or torn", "No tissue", "Poor staining", "Wrong tissue")


class AnnotateDock(Dock):
    lead_only, is_narrow = False, True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._offer = Offer(self.context)
        self.marking = Marking(self.context, self._offer)
        self.navigator = QueueNavigator(self.workspace)
        self._clock = ActiveClock(self.workspace)
        self._actions = {each.name: each for each in self._fixed_actions()}
        self.mode = self._mode()
        self.slots, self.view_bar = Slots(), ViewBar.of(self.context)
        self._seen = SeenArea.of(self.context)
        self._build()
        self.slots.doubt(self._unseen)
        self.slots.doubt(self.prefill.doubt)
        self.slots.keys_changed.connect(self._list_keys)
        self._add_features()
        self.fronted.connect(self.counting.set_in_front)
        self.counting.edits.changed.connect(self._show_history)
        self.fronted.connect(self._claim_input)
        self.navigator.moved.connect(self.context.guarded(self._show_place))
        self.navigator.finished.connect(self.prefill.learn_after_finish)
        self.navigator.stayed.connect(self._on_stayed)
        self._offer.changed.connect(self._show_history)
        self.context.keymap.changed.connect(self._show_finish_key)
        self.context.mouse.hovered.connect(self._clock.tick)
        self.context.canvas.view.settled.connect(self._clock.tick)
        self.workspace.opened.connect(self._on_opened)
        self.workspace.structure_changed.connect(self._rebuild)
        self.workspace.structure_changed.connect(self.navigator.resume)
        self.workspace.readings_changed.connect(self.navigator.resume)
        self.workspace.editor_changed.connect(self._claim_input)
        self.workspace.editor_changed.connect(self._show_history)
        self.workspace.edited.connect(self._show_history)
        self._idle = QTimer(self, singleShot=True, interval=_LOOK_AHEAD_MS)
        self._idle.timeout.connect(self._look_ahead)
        self._on_opened()

    def _fixed_actions(self) -> list[Action]:
        marking, navigator = self.marking, self.navigator
        return [
            Action("annotate.remove", "Remove", ("X", "Del", "Backspace"), marking.remove),
            Action("annotate.reclassify", "Give the chosen class", ("C",), marking.reclassify),
            Action("annotate.deselect", "Drop the lasso", ("Esc",), self._let_go),
            Action("annotate.undo", "Undo", ("Ctrl+Z",), self._undo, repeats=True),
            Action("annotate.redo", "Redo", ("Ctrl+Y", "Ctrl+Shift+Z"), self._redo, repeats=True),
            Action("annotate.finish", "Finish and next", ("Return",), self._finish),
            Action("annotate.previous", "Previous", ("PgUp",), navigator.previous),
            Action("annotate.skip", "Skip", ("S",), navigator.skip),
            Action("annotate.flag", "Unusable…", ("U",), self._flag),
        ]

    def _add_features(self) -> None:
        """Each puts itself into the slots."""
        parts = self.context, self.slots, self.marking, self.navigator
        self.stain, self.doubts = StainPanel.of(self.context), AnnotatorDoubts(*parts)
        self.sent_back = SentBackNote(self.context, self.slots)
        self.gallery = OwnGallery(self.context, self.slots)
        self.practice = Practice(*parts)

    def _mode(self) -> Mode:
        mode = Mode("Annotate")
        mode.on_click, mode.on_right_click = self.marking.add, self.marking.remove
        mode.on_grab, mode.on_lasso = self.marking.grab, self.marking.lasso
        return mode

    def _build(self) -> None:
        context = self.context
        self.prefill, self.results = (
            PrefillPanel(context, self._offer, self.navigator.upcoming),
            SaveResults(context),
        )
        self.rater_choice = RaterChoice(context)
        self.rater_choice.chosen.connect(context.guarded(self.edit_as))
        self.beside = button("Scores beside", self._arrange, "See the scores follow each click.")
        self.beside.setCheckable(True)
        self.beside.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._lead_row, self.readers = row(self.rater_choice, self.beside), Readers(context)
        self._lead_row.layout().setStretch(0, 1)
        self.place, self.patch_name = label(bold=True), path_label()
        self._progress = QProgressBar(format="%v of %m done")
        self._progress.setMaximumHeight(self.fontMetrics().height() + 4)
        self.classes, self.guideline = (
            ClassButtons(context, self.marking),
            Guideline(context, self.marking),
        )
        self.counting, self.count_lines = CountingTools(context), CountLines(context)
        self.slide_note = SlideNote(context, self.counting.take_view)
        self.buttons = {
            name: self._button(self._actions[f"annotate.{name}"])
            for name in ("undo", "redo", "finish", "previous", "skip", "flag")
        }
        self.buttons["finish"].setStyleSheet(f"QPushButton:enabled {{ {MAIN_BUTTON_STYLE} }}")
        self.patches = FrameTable()
        self.patches.setFixedHeight(170)
        self.patches.chosen.connect(context.guarded(self.navigator.jump))
        self.patch_section = section("My patches", self.patches)
        self.patch_section.heading.toggled.connect(context.guarded(lambda _: self._show_place()))
        self._guideline_section = section("Guideline", self.guideline, expanded=True)
        self.keys = KeyList(context, self.mode, _MOUSE)
        self._steps = row(self.buttons["previous"], self.buttons["skip"], self.buttons["flag"])
        self.key_section = section("Mouse and keys", self.keys)
        self._work = QWidget()
        stack_in(
            self._work,
            self.place,
            self.patch_name,
            self._progress,
            self.slots.notes,
            self.classes,
            self.count_lines,
            self.slide_note,
            row(self.buttons["undo"], self.buttons["redo"]),
            self.buttons["finish"],
            self._steps,
            self.slots.tools,
            self.results,
            self.prefill,  # which grows and shrinks, and so must not move Finish under the cursor
            self._guideline_section,
            self.slots.sections,
            self.patch_section,
            self.key_section,
            label(_FIRST_STEPS),
        ).setSpacing(5)
        for widget in (
            OpenButtons(context),
            self._lead_row,
            self.readers,
            self.counting,
            self._work,
        ):
            self.body.addWidget(widget)
        self.body.addStretch()
        self._show_finish_key()

    def _button(self, action: Action) -> QPushButton:
        widget = button(action.label, self.context.guarded(action.run))
        widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        return widget

    def edit_as(self, rater: Rater | None) -> None:
        """The lead edits as a rater."""
        self.workspace.edit_as(rater)
        self.navigator.start()

    def _arrange(self) -> None:
        """Two docks leave a laptop half its width, so the scores come only when asked for."""
        beside = self.beside.isChecked()
        (launch.annotate_beside_review if beside else launch.annotate_among_tabs)(self.context)

    def _on_stayed(self) -> None:
        self.workspace.hint.emit(self.readers.after_finish())

    def _on_opened(self) -> None:
        self.beside.setChecked(False)
        with self.workspace.reporting():
            self._rebuild()
            self.navigator.start()
        self._claim_input()
        self._show_history()

    def _rebuild(self) -> None:
        workspace = self.workspace
        leads = workspace.study is not None and workspace.is_lead and not workspace.is_informal
        self._lead_row.setVisible(leads)
        self.beside.setVisible(sum(r.kind != Kind.MODEL for r in workspace.raters.values()) > 1)
        for widget in (self.rater_choice, self.classes, self.guideline):
            widget.rebuild()
        self._guideline_section.setVisible(not self.guideline.is_empty)
        self._list_keys()

    def _list_keys(self) -> None:
        own = [*self._actions.values(), *self.prefill.key_actions, *self.slots.actions]
        classes = self.classes.class_actions
        # First claim goes to a letter that the lead gave a class: S for stroma must not skip.
        lettered = [each for each in classes if "".join(each.keys).isalpha()]
        others = [each for each in classes if each not in lettered]
        self.mode.actions = [*lettered, *own, *others]
        self.keys.refresh()

    def _claim_input(self, *_: object) -> None:
        wanted = self.in_front and self.workspace.editing is not None
        if wanted != self.context.modes.is_active(self.mode):
            self.context.modes.set_active(self.mode, wanted)

    def _show_place(self) -> None:
        editor, editing = self.workspace.editor, self.workspace.editing
        self._work.setVisible(editing is not None)
        self._idle.start()
        done, total = self.navigator.counts()
        has_queue = total > 1 or not self.workspace.is_informal
        for widget in (self._steps, self.patch_section):
            widget.setVisible(has_queue)
        self._progress.setVisible(total > 0 and has_queue)
        self._show_name()
        self._show_finish_key()
        self._progress.setRange(0, max(total, 1))
        self._progress.setValue(done)
        number = self.navigator.number()
        if editor:
            note = f": {editor.reading.note}" if editor.reading.note else ""
            kind = "Image" if self.workspace.is_informal else "Patch"
            where = f"{kind} {number}" if number else "Not in the queue"
            self.place.setText(f"{where} · {state_name(editor.reading)}{note}")
        else:
            thanks = "Save the results, and send them." if self.results.in_packet else "Thank you!"
            done_text = f"All done. {thanks}" if total else "There are no patches for you."
            self.place.setText(self.navigator.obstacle() or done_text)
        for name in ("finish", "skip", "flag"):
            self.buttons[name].setEnabled(editor is not None)
        if self.patch_section.heading.isChecked():
            self.patches.set_frame(patch_list(self.navigator.readings()))
            self.patches.select(number - 1 if number else None)

    def _show_name(self) -> None:
        workspace = self.workspace
        may_know = workspace.is_lead or workspace.is_informal
        name = workspace.patch.name if workspace.patch and may_know else ""
        self.patch_name.setVisible(bool(name))
        if name != self.patch_name.text():
            self.patch_name.setText(name)
            self.patch_name.setToolTip(tooltip(name))

    def _look_ahead(self) -> None:
        study = self.workspace.study
        with suppress(ConcordError):  # Finish and next will meet it again, and say so
            if study and (reading := self.navigator.upcoming()):
                self.context.canvas.prepare(study.patch(reading.patch_id))

    def _show_history(self) -> None:
        editor, offer, regions = self.workspace.editor, self._offer, self.counting.edits
        can_undo = offer.can_undo or regions.undo_is_next or (editor and editor.can_undo)
        can_redo = offer.can_redo or regions.redo_is_next or (editor and editor.can_redo)
        self.buttons["undo"].setEnabled(bool(can_undo))
        self.buttons["redo"].setEnabled(bool(can_redo))

    def _show_finish_key(self) -> None:
        action = self._actions["annotate.finish"]
        text = "Finish" if self._steps.isHidden() else action.label
        self.buttons["finish"].setText(caption(f"{text}  ({key_text(self.context, action)})"))

    def _let_go(self) -> None:
        self.marking.deselect()
        self.prefill.fields.drop_doubted()

    def _undo(self) -> None:
        if self._offer.can_undo:
            self._offer.undo()
        elif self.counting.edits.undo_is_next:
            self.counting.edits.undo()
        elif self.workspace.editor:
            self.workspace.editor.undo()

    def _redo(self) -> None:
        if self._offer.can_redo:
            self._offer.redo()
        elif self.counting.edits.redo_is_next:
            self.counting.edits.redo()
        elif self.workspace.editor:
            self.workspace.editor.redo()

    def _finish(self) -> None:
        self._clock.tick()
        if self.workspace.editor and self.context.canvas.tissue.slide is None:
            self.workspace.hint.emit("A patch without its picture cannot be finished. Skip it.")
        else:
            doubts = self.slots.doubts()
            self.navigator.finish(" ".join([*doubts, _GO_ON]) if doubts else "")

    def _unseen(self) -> str:
        self._seen.look()
        if (share := self._seen.unseen_share()) < _UNSEEN_SHARE:
            return ""
        percent = 100 if share == 1 else min(round(100 * share), 99)
        advice = "; or count in a Region" * (self.workspace.is_in_charge and share > 0.5)
        return (
            f"{percent}% of the counted area was never on screen at {COUNTING_MAGNIFICATION}× or "
            f"more. {self.prefill.field_key} goes through it field by field{advice}."
        )

    def _flag(self) -> None:
        if self.workspace.editor:
            question = "Why can this patch not be read? Choose a reason, or type one."
            reason, accepted = QInputDialog.getItem(self, "Unusable patch", question, _REASONS)
            if accepted:
                self.navigator.flag(reason)
