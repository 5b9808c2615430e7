"""The Annotate dock. It shows nothing of other raters, and nothing that names a patch."""

from contextlib import suppress

from napari import Viewer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QInputDialog, QProgressBar, QPushButton, QWidget

from napari_concord.model.entities import Rater
from napari_concord.model.errors import ConcordError
from napari_concord.plugin import launch
from napari_concord.plugin.annotate.classes import ClassButtons, Guideline
from napari_concord.plugin.annotate.clock import ActiveClock
from napari_concord.plugin.annotate.marking import Marking
from napari_concord.plugin.annotate.rater_choice import RaterChoice
from napari_concord.plugin.annotate.results import SaveResults
from napari_concord.plugin.annotate.walk import STATE_NAMES, Walk, patch_list
from napari_concord.plugin.canvas.modes import Action, Mode
from napari_concord.plugin.prefill.panel import PrefillPanel
from napari_concord.plugin.widgets.dock import Dock, section
from napari_concord.plugin.widgets.key_list import KeyList, key_text
from napari_concord.plugin.widgets.open_buttons import OpenButtons
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, caption, label, row, stack_in

_MOUSE = {
    "Click": "Add a point",
    "Right click": "Remove a point",
    "Drag": "Move a point, or pan",
    "Shift+drag": "Lasso several",
    "Scroll": "Zoom",
}
_LOOK_AHEAD_MS = 250  # once the patch in hand is on screen
_REASONS = ("Out of focus", "Folded or torn", "No tissue", "Poor staining", "Wrong tissue")


class AnnotateDock(Dock):
    lead_only = False

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.marking, self.walk = Marking(self.desk), Walk(self.workspace)
        self._clock = ActiveClock(self.workspace)
        self._actions = {each.name: each for each in self._fixed_actions()}
        self.mode = self._mode()
        self._build()
        self.fronted.connect(self._claim_input)
        self.walk.moved.connect(self.desk.guarded(self._show_place))
        self.desk.keymap.changed.connect(self._show_finish_key)
        self.desk.mouse.hovered.connect(self._clock.tick)
        self.desk.canvas.view.settled.connect(self._clock.tick)
        self.workspace.opened.connect(self._on_opened)
        self.workspace.structure_changed.connect(self._rebuild)
        self.workspace.structure_changed.connect(self.walk.resume)
        self.workspace.readings_changed.connect(self.walk.resume)
        self.workspace.editor_changed.connect(self._claim_input)
        self.workspace.editor_changed.connect(self._show_history)
        self.workspace.edited.connect(self._show_history)
        self._idle = QTimer(self, singleShot=True, interval=_LOOK_AHEAD_MS)
        self._idle.timeout.connect(self._look_ahead)
        self._on_opened()

    def _fixed_actions(self) -> list[Action]:
        marking, walk = self.marking, self.walk
        return [
            Action("annotate.remove", "Remove", ("X", "Del", "Backspace"), marking.remove),
            Action("annotate.reclassify", "Give the chosen class", ("C",), marking.reclassify),
            Action("annotate.deselect", "Drop the lasso", ("Esc",), marking.deselect),
            Action("annotate.undo", "Undo", ("Ctrl+Z",), self._undo, repeats=True),
            Action("annotate.redo", "Redo", ("Ctrl+Y", "Ctrl+Shift+Z"), self._redo, repeats=True),
            Action("annotate.finish", "Finish and next", ("Return",), self._finish),
            Action("annotate.previous", "Previous", ("PgUp",), walk.previous),
            Action("annotate.skip", "Skip", ("S",), walk.skip),
            Action("annotate.flag", "Unusable…", ("U",), self._flag),
        ]

    def _mode(self) -> Mode:
        mode = Mode("Annotate")
        mode.on_click, mode.on_right_click = self.marking.add, self.marking.remove
        mode.on_grab, mode.on_lasso = self.marking.grab, self.marking.lasso
        return mode

    def _build(self) -> None:
        desk = self.desk
        self.prefill, self.results = PrefillPanel(desk, self.walk.upcoming), SaveResults(desk)
        self.rater_choice = RaterChoice(desk)
        self.rater_choice.chosen.connect(desk.guarded(self.edit_as))
        self.place = label(bold=True)
        self._progress = QProgressBar(format="%v of %m done")
        self._progress.setMaximumHeight(self.fontMetrics().height() + 4)
        self.classes, self.guideline = (
            ClassButtons(desk, self.marking),
            Guideline(desk, self.marking),
        )
        self.buttons = {
            name: self._button(self._actions[f"annotate.{name}"])
            for name in ("undo", "redo", "finish", "previous", "skip", "flag")
        }
        self.buttons["finish"].setStyleSheet("font-weight: bold; padding: 8px")
        self.patches = FrameTable()
        self.patches.setFixedHeight(170)
        self.patches.chosen.connect(desk.guarded(self.walk.jump))
        self.patch_section = section("My patches", self.patches)
        self.patch_section.heading.toggled.connect(desk.guarded(lambda _: self._show_place()))
        self._guideline_section = section("Guideline", self.guideline, expanded=True)
        self.keys = KeyList(desk, self.mode, _MOUSE)
        self._work = QWidget()
        stack_in(
            self._work,
            self.place,
            self._progress,
            self.classes,
            row(self.buttons["undo"], self.buttons["redo"]),
            self.buttons["finish"],
            row(self.buttons["previous"], self.buttons["skip"], self.buttons["flag"]),
            self.results,
            self.prefill,  # which grows and shrinks, and so must not move Finish under the cursor
            self._guideline_section,
            self.patch_section,
            section("Mouse and keys", self.keys, expanded=True),
        ).setSpacing(5)
        for widget in (OpenButtons(desk), self.rater_choice, self._work):
            self.body.addWidget(widget)
        self.body.addStretch()
        self._show_finish_key()

    def _button(self, action: Action) -> QPushButton:
        widget = button(action.label, self.desk.guarded(action.run))
        widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        return widget

    def edit_as(self, rater: Rater | None) -> None:
        """The lead edits as a rater, with this dock on the left and the scores on the right."""
        self.workspace.edit_as(rater)
        self.walk.start()
        if rater:
            launch.annotate_beside_review(self.desk)

    def _on_opened(self) -> None:
        with self.workspace.reporting():
            self._rebuild()
            self.walk.start()
        self._claim_input()
        self._show_history()

    def _rebuild(self) -> None:
        workspace = self.workspace
        self.rater_choice.setVisible(workspace.study is not None and workspace.is_lead)
        for widget in (self.rater_choice, self.classes, self.guideline):
            widget.rebuild()
        self._guideline_section.setVisible(not self.guideline.is_empty)
        prefill_keys = self.prefill.key_actions if workspace.settings.prefill else []
        classes = self.classes.class_actions
        # First claim goes to a letter that the lead gave a class: S for stroma must not skip.
        lettered = [each for each in classes if "".join(each.keys).isalpha()]
        others = [each for each in classes if each not in lettered]
        self.mode.actions = [*lettered, *self._actions.values(), *prefill_keys, *others]
        self.keys.refresh()

    def _claim_input(self, *_: object) -> None:
        wanted = self.in_front and self.workspace.editing is not None
        if wanted != self.desk.modes.is_active(self.mode):
            self.desk.modes.set_active(self.mode, wanted)

    def _show_place(self) -> None:
        editor, editing = self.workspace.editor, self.workspace.editing
        self._work.setVisible(editing is not None)
        self._idle.start()
        done, total = self.walk.counts()
        self._progress.setVisible(total > 0)
        self._progress.setRange(0, max(total, 1))
        self._progress.setValue(done)
        number = self.walk.number()
        if editor:
            note = f": {editor.reading.note}" if editor.reading.note else ""
            where = f"Patch {number}" if number else "Not in the queue"
            self.place.setText(f"{where} · {STATE_NAMES[editor.reading.state]}{note}")
        else:
            thanks = "Save the results, and send them." if self.results.in_packet else "Thank you!"
            done_text = f"All done. {thanks}" if total else "There are no patches for you."
            self.place.setText(self.walk.obstacle() or done_text)
        for name in ("finish", "skip", "flag"):
            self.buttons[name].setEnabled(editor is not None)
        if self.patch_section.heading.isChecked():
            self.patches.set_frame(patch_list(self.walk.readings()))
            self.patches.select(number - 1 if number else None)

    def _look_ahead(self) -> None:
        study = self.workspace.study
        with suppress(ConcordError):  # Finish and next will meet it again, and say so
            if study and (reading := self.walk.upcoming()):
                self.desk.canvas.prepare(study.patch(reading.patch_id))

    def _show_history(self) -> None:
        editor = self.workspace.editor
        self.buttons["undo"].setEnabled(bool(editor and editor.can_undo))
        self.buttons["redo"].setEnabled(bool(editor and editor.can_redo))

    def _show_finish_key(self) -> None:
        action = self._actions["annotate.finish"]
        self.buttons["finish"].setText(caption(f"{action.label}  ({key_text(self.desk, action)})"))

    def _undo(self) -> None:
        if self.workspace.editor:
            self.workspace.editor.undo()

    def _redo(self) -> None:
        if self.workspace.editor:
            self.workspace.editor.redo()

    def _finish(self) -> None:
        self._clock.tick()
        if self.workspace.editor and self.desk.canvas.tissue.slide is None:
            self.workspace.hint.emit("A patch without its picture cannot be finished. Skip it.")
        elif offered := len(self.prefill.offered):
            self.walk.finish(
                f"Proposals not accepted: {offered:,}. Finish again to leave them out."
            )
        else:
            self.walk.finish()

    def _flag(self) -> None:
        if self.workspace.editor:
            question = "Why can this patch not be read? Choose a reason, or type one."
            reason, accepted = QInputDialog.getItem(self, "Unusable patch", question, _REASONS)
            if accepted:
                self.walk.flag(reason)
