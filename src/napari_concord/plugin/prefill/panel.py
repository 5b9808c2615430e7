"""The pre-fill controls of the Annotate dock. They behave alike on every patch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QMenu, QSlider, QVBoxLayout, QWidget

from napari_concord.api.prefill import unmapped_classes
from napari_concord.campaign.opened_packet import is_packet_study
from napari_concord.detector.class_mapping import as_class_map, named_targets, namesakes
from napari_concord.detector.opening import classes_of
from napari_concord.detector.prefill import Proposals, is_slide, unmarked
from napari_concord.detector.regions import Box
from napari_concord.model.entities import Patch, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.dock_parts.key_list import key_text
from napari_concord.plugin.files import choose_file, home_of
from napari_concord.plugin.prefill.class_dialog import ClassDialog
from napari_concord.plugin.prefill.fields import Fields
from napari_concord.plugin.widgets.text import button, caption, confirm, row, tooltip
from napari_concord.store import Study

_SYMBOL, _SYMBOL_SIZE = "cross", 0.9
_PREFILL_TIP = (
    "Show a model's proposals as crosses. Once accepted they are diamonds, until you move or "
    "reclassify them. The reading is recorded as assisted."
)
_UNREADABLE = "This patch cannot be pre-filled, since its picture cannot be read."


class PrefillPanel(QWidget):
    """`upcoming` gives the rater's next reading, whose patch is predicted in the background."""

    def __init__(
        self, context: WindowContext, upcoming: Callable[[], Reading | None] = lambda: None
    ) -> None:
        super().__init__()
        self._context, self._workspace, self._upcoming = context, context.workspace, upcoming
        self._model: Path | None = None
        self._class_map: dict[str, str] | None = None
        self._proposals: Proposals | None = None
        self._unmarked = new_points()
        self._in_use = False  # nothing is predicted for a rater who never asks
        self._ahead = context.job(report=False)
        self._fields = fields = Fields(context)
        self.key_actions = [
            Action("prefill.run", "Pre-fill", ("P",), self.prefill),
            Action("prefill.accept", "Accept the proposals", ("A",), self.accept),
            Action("prefill.next_field", "Next field", ("F",), lambda: fields.step(1)),
            Action("prefill.last_field", "Previous field", ("Shift+F",), lambda: fields.step(-1)),
        ]
        self._build()
        self._workspace.opened.connect(self._on_opened)
        self._workspace.structure_changed.connect(self._on_structure_changed)
        self._workspace.editor_changed.connect(self._on_editor_changed)
        self._workspace.edited.connect(self._leave_out_marked)
        context.keymap.changed.connect(self._refresh)
        self._on_opened()

    def _build(self) -> None:
        guarded = self._context.guarded
        self.run_button = button("Pre-fill", guarded(self.prefill), _PREFILL_TIP)
        self.accept_button = button("Accept", guarded(self.accept), "One undo takes them back.")
        self.dismiss_button = button("Dismiss", self.dismiss)
        menu = QMenu(self)
        menu.addAction("Choose a model file…", guarded(self._choose_model))
        menu.addAction("Use the usual model", guarded(self._on_opened))
        menu.addAction("Map its classes…", guarded(self._ask_targets))
        self._options = options = button("Model", lambda: None)
        options.setMenu(menu)
        options.setMaximumWidth(80)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setToolTip(tooltip("Hide the proposals that the model is less sure of."))
        self.slider.valueChanged.connect(self._refresh)
        self._confidence = QLabel()
        self._confidence.setMinimumWidth(self.fontMetrics().horizontalAdvance("Confidence ≥ 100% "))
        self.bar = JobBar(self._context)
        self._deciding = (
            row(self._confidence, self.slider),
            row(self.accept_button, self.dismiss_button),
        )
        self._controls = QWidget()
        outer, layout = QVBoxLayout(self), QVBoxLayout(self._controls)
        for each in (outer, layout):
            each.setContentsMargins(0, 0, 0, 0)
            each.setSpacing(4)
        outer.addWidget(self._controls)
        for widget in (row(self.run_button, options), self.bar, *self._deciding):
            layout.addWidget(widget)
        # With the focus, Space, held to pan, would press a button.
        for pressed in (self.run_button, self.accept_button, self.dismiss_button, options):
            pressed.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    @property
    def offered(self) -> Points:
        """The proposals on screen. One with no score is always among them."""
        return self._unmarked[~(self._unmarked["score"] < self.slider.value() / 100)]

    def prefill(self) -> None:
        editor = self._workspace.editor
        if not (editor and self._workspace.settings.prefill):
            return
        patch, reading = editor.patch, editor.reading
        if self._context.canvas.tissue.slide is None:
            raise ConcordError(_UNREADABLE)
        try:
            if self._needs_class_map(editor.study, patch):
                self._ask_targets()
                return
        except ConcordError as error:
            self.bar.say(str(error))
            return
        question = "You finished this patch unaided. Pre-fill marks it as assisted for good."
        unaided = reading.state == State.FINISHED and not reading.assisted
        if unaided and not confirm(self, question, "Pre-fill"):
            return
        view = self._view() if is_slide(patch) else None
        propose = partial(self._proposer(), patch.name, view=view)
        self.bar.run("Finding cells…", lambda _: propose(), self._offer)

    def _proposer(self) -> Callable[..., Proposals]:
        propose = self._workspace.actions.propose
        return partial(propose, model=self._model, class_map=self._class_map)

    def _needs_class_map(self, study: Study, patch: Patch) -> bool:
        return not self._class_map and bool(unmapped_classes(study, patch.name, self._model))

    def accept(self) -> None:
        editor = self._workspace.editor
        if editor and self._proposals and len(offered := self.offered):
            editor.accept(offered, self._proposals.model_id)
            self.dismiss()
            key = key_text(self._context, self.key_actions[2])
            self._workspace.hint.emit(f"Accepted {len(offered):,}. Check each field with {key}.")

    def dismiss(self) -> None:
        self.bar.job.cancel()
        self.bar.say("")
        self._proposals = None
        self._leave_out_marked()

    def use(self, model: Path | None, class_map: dict[str, str] | None = None) -> None:
        """Pre-fill with another model file, or with its classes read another way."""
        if self._workspace.study:
            classes_of(model)  # refuses a bad file
            self._ahead.cancel()
            self._model, self._class_map = model, class_map
            self.dismiss()
            self.prefill()

    def _offer(self, proposals: Proposals) -> None:
        self._workspace.refresh()  # the model may be a new rater, or pre-fill turned off
        if (editor := self._workspace.editor) and self._workspace.settings.prefill:
            editor.mark_assisted(proposals.model_id)
            self._proposals, self._in_use = proposals, True
            self._leave_out_marked()
            if not len(self._unmarked):
                self.dismiss()
                self.bar.say("The model found no further cells here.")
            self._predict_ahead()

    def _predict_ahead(self) -> None:
        study = self._workspace.study
        if not (study and self._in_use and self._workspace.settings.prefill):
            return
        if reading := self._upcoming():
            propose = self._proposer()

            def predict(progress: Progress) -> None:
                patch = study.patch(reading.patch_id)
                if not (is_slide(patch) or self._needs_class_map(study, patch)):
                    propose(patch.name)

            self._ahead.start(predict, lambda _: None)

    def _view(self) -> Box:
        corner, far = np.ceil(self._context.canvas.view.box()).astype(int)
        return Box(*corner.tolist(), *(far - corner).tolist())

    def _ask_targets(self) -> None:
        model, renames = self._model, self._class_map
        names, classes = classes_of(model), self._workspace.classes
        targets = named_targets(names, classes, renames) if renames else namesakes(names, classes)
        dialog = ClassDialog(self, names, classes, targets)
        dialog.accepted.connect(
            self._context.guarded(lambda: self.use(model, as_class_map(names, dialog.targets)))
        )
        dialog.open()

    def _choose_model(self) -> None:
        kinds = {"Models": [".safetensors"]}
        if path := choose_file(self, "Choose a model", home_of(self._workspace), kinds):
            self.use(path)

    def _on_opened(self) -> None:
        study = self._workspace.study
        in_packet = study is not None and is_packet_study(study)
        self._model = self._class_map = None
        self._in_use = False
        self._options.setVisible(not in_packet)
        self.dismiss()

    def _on_structure_changed(self) -> None:
        if not self._workspace.settings.prefill:
            self.dismiss()
        self._refresh()

    def _on_editor_changed(self) -> None:
        self.dismiss()
        if self._workspace.editor:
            self._predict_ahead()

    def _leave_out_marked(self) -> None:
        editor, radius_um = self._workspace.editor, self._workspace.settings.radius_um
        if editor and self._proposals:
            self._unmarked = unmarked(
                self._proposals.points, editor.points, editor.patch, radius_um
            )
        else:
            self._unmarked = new_points()
        self._refresh()

    def _refresh(self, *_: object) -> None:
        workspace, offered = self._workspace, self.offered
        run_key, accept_key = (key_text(self._context, action) for action in self.key_actions[:2])
        subject = "the view" if workspace.patch and is_slide(workspace.patch) else "the patch"
        self._controls.setVisible(workspace.settings.prefill)
        self.run_button.setText(caption(f"Pre-fill {subject}  ({run_key})"))
        self.run_button.setEnabled(workspace.editor is not None)
        self.accept_button.setText(caption(f"Accept {len(offered):,}  ({accept_key})"))
        self.accept_button.setEnabled(len(offered) > 0)
        self._confidence.setText(f"Confidence ≥ {self.slider.value()}%")
        for widget in self._deciding:
            widget.setVisible(self._proposals is not None)
        self._draw(offered)

    def _draw(self, offered: Points) -> None:
        markers = self._context.canvas.markers("proposals")
        if len(offered):
            colours = {each.id: each.colour for each in self._workspace.classes}
            by_point = np.array([colours.get(i, "white") for i in offered["class_id"].tolist()])
            markers.show(xy_of(offered), by_point, _SYMBOL, _SYMBOL_SIZE)
        else:
            markers.clear()
