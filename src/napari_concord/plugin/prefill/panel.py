"""The pre-fill controls of the Annotate dock. They behave alike on every patch."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAction, QLabel, QSlider, QWidget

from napari_concord.api.prefill import unmapped_classes
from napari_concord.detector.class_mapping import as_class_map, named_targets, namesakes
from napari_concord.detector.lessons import box_of
from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.detector.opening import classes_of
from napari_concord.detector.platforms import require_torch
from napari_concord.detector.prefill import Proposals, is_slide
from napari_concord.detector.regions import Box
from napari_concord.model.entities import Kind, Patch, Reading, State
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress
from napari_concord.model.words import counted
from napari_concord.plugin.canvas.modes import XY, Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.dock import section
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.dock_parts.key_list import key_text
from napari_concord.plugin.dock_parts.seen_area import COUNTING_MAGNIFICATION
from napari_concord.plugin.files import choose_file, home_of
from napari_concord.plugin.prefill.class_dialog import ClassDialog
from napari_concord.plugin.prefill.close_looks import CloseLooks
from napari_concord.plugin.prefill.fields import Fields, view_box
from napari_concord.plugin.prefill.layer_dialog import LayerDialog
from napari_concord.plugin.prefill.learner import Learner
from napari_concord.plugin.prefill.learning_view import LearningDetails, LearningLine
from napari_concord.plugin.prefill.offer import Offer
from napari_concord.plugin.prefill.seen_answers import SeenAnswers
from napari_concord.plugin.prefill.sources import (
    MODEL_FILES,
    SHIPPED,
    Source,
    model_text,
    named_sources,
)
from napari_concord.plugin.prefill.tissue_spot import tissue_spot
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.notices import WARNING_STYLE
from napari_concord.plugin.widgets.text import (
    button,
    caption,
    confirm,
    label,
    row,
    stack_in,
    tooltip,
)
from napari_concord.store import Study
from napari_concord.store.qualification import is_trial

_PREFILL_TIP = (
    "Show a model's proposals as crosses. Unless the study has another, it is the shipped model, "
    "for breast H&E. The reading is recorded as assisted."
)
_ACCEPT_TIP = (
    "Accept the crosses that are on screen, or in the lasso. They are diamonds until you move or "
    "reclassify them, and one undo takes them back."
)
_LEARN_TIP = "Learn from the finished patches, and from the fields that you have fully marked."
_WIDEST_FIELD_UM = 1000.0
_UNREADABLE = "This patch cannot be pre-filled, since its picture cannot be read."


class PrefillPanel(QWidget):
    """`upcoming` gives the rater's next reading, whose patch is predicted in the background."""

    def __init__(
        self, context: WindowContext, offer: Offer, upcoming: Callable[[], Reading | None]
    ) -> None:
        super().__init__()
        self._context, self._workspace, self._upcoming = context, context.workspace, upcoming
        self.offer, self.learner, self.fields = offer, Learner.of(context), Fields(context)
        self._looks = CloseLooks(context, offer)
        SeenAnswers.of(context)
        self._source = Source()
        self._warning = ""
        self._in_use = False  # nothing is predicted for a rater who never asks
        self._awaited: str | None = None  # the action whose proposals wait for the learning
        self._ahead = context.job(report=False)
        step = self.fields.step
        self._actions = {
            name: Action(f"prefill.{name}", text, (key,), run)
            for name, text, key, run in (
                ("run", "Pre-fill", "P", self.prefill),
                ("accept", "Accept the proposals on screen", "A", self.accept),
                ("next_field", "Next field", "F", lambda: step(1)),
                ("last_field", "Previous field", "Shift+F", lambda: step(-1)),
                ("learn", "Learn from my marks", "Shift+L", self.learn),
            )
        }
        self._build()
        self._workspace.opened.connect(self._on_opened)
        self._workspace.structure_changed.connect(self._on_structure_changed)
        self._workspace.editor_changed.connect(self._on_editor_changed)
        self.learner.changed.connect(self._refresh)
        self.learner.tier_ended.connect(self._on_tier_ended)
        offer.changed.connect(self._show_offer)
        context.canvas.view.settled.connect(self._show_offer)
        context.keymap.changed.connect(self._refresh)
        self._on_opened()

    def _build(self) -> None:
        context, guarded = self._context, self._context.guarded
        self.run_button = button("", guarded(self.prefill), _PREFILL_TIP)
        self.learn_button = button("", guarded(self.learn), _LEARN_TIP)
        self.accept_button = button("", guarded(self.accept), _ACCEPT_TIP)
        self.dismiss_button = button("Dismiss", self.dismiss, "Drop all the crosses.")
        self.options = menu_button("Model", {})
        self.options.menu().aboutToShow.connect(guarded(self._fill_menu))
        self.after_finish = QAction("Learn after each Finish", self, checkable=True, checked=True)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setToolTip(tooltip("Hide the proposals that the model is less sure of."))
        self.slider.valueChanged.connect(lambda percent: self.offer.hide_below(percent / 100))
        self._confidence, self.count, self.warning = QLabel(), label(), label()
        self._confidence.setMinimumWidth(self.fontMetrics().horizontalAdvance("Confidence ≥ 100% "))
        self.warning.setStyleSheet(WARNING_STYLE)
        self.bar, self.line, self.details = (
            JobBar(context),
            LearningLine(context),
            LearningDetails(context),
        )
        self.learning_section = section("Learning", self.details)
        self._deciding, self._learning = QWidget(), QWidget()
        stack_in(
            self._deciding,
            row(self.accept_button, self.dismiss_button),
            row(self._confidence, self.slider),
            self.count,
        ).setSpacing(4)
        stack_in(self._learning, self.line, self.learning_section).setSpacing(2)
        buttons = self.run_button, self.learn_button, self.options
        below = self.bar, self._deciding, self.warning, self._learning
        stack_in(self, row(*buttons), *below).setSpacing(4)
        # With the focus, Space, held to pan, would press a button.
        for pressed in (*buttons, self.accept_button, self.dismiss_button):
            pressed.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    @property
    def key_actions(self) -> list[Action]:
        if not self._workspace.settings.prefill:
            return [self._actions["next_field"], self._actions["last_field"]]
        return [
            own for name, own in self._actions.items() if name != "learn" or self.learner.allowed
        ]

    @property
    def offered(self) -> Points:
        return self.offer.shown

    def doubt(self) -> str:
        """Why Finish should be pressed twice, if the proposals give a reason."""
        doubts = []
        if unseen := self._looks.unseen():
            doubts.append(
                f"{counted(unseen, 'accepted proposal was', 'accepted proposals were')} never on "
                f"screen close up: check each field with {self._key('next_field')}."
            )
        if left := len(self.offered):
            doubts.append(f"Proposals not accepted: {left:,}. They would be left out.")
        return " ".join(doubts)

    def prefill(self) -> None:
        """While the quick tier runs, a first press waits for it, and a second does not."""
        if not (self._workspace.editor and self._is_offered):
            return
        if self.learner.is_quick and self._follows_learning and not self._awaited:
            self._awaited = "run"
            self.bar.say(f"The proposals follow the learning. {self._key('run')} skips the wait.")
        else:
            self._propose()

    def accept(self) -> None:
        offer, key = self.offer, self._key("next_field")
        self._looks.look()
        if accepted := len(offer.accept()):
            left = f"{len(offer.shown):,} are left, and {key} goes to the next field."
            rest = left if len(offer.shown) else f"Check each field with {key}."
            self._workspace.hint.emit(f"Accepted {accepted:,}. {rest}")
        elif len(offer.shown):
            self._workspace.hint.emit(
                f"Only proposals on screen are accepted. Go to some with {key}."
            )

    def dismiss(self) -> None:
        self.bar.job.cancel()
        self.bar.say("")
        self._warning, self._awaited = "", None
        self.offer.clear()
        self._show_offer()

    def use(self, source: Source) -> None:
        """Pre-fill from another source, or with its classes read another way."""
        if self._workspace.study:
            if source.model:
                classes_of(source.model)  # refuses a bad file
            self._ahead.cancel()
            self._source = source
            self.dismiss()
            self.prefill()

    def learn(self) -> None:
        """Fields of the open reading are framed at a first press, and learned from at a second."""
        editor = self._workspace.editor
        if not (self.learner.allowed and self._is_offered):
            return
        require_torch("Learning")
        is_open = editor is not None and editor.reading.state != State.FINISHED
        if is_open and not self.fields.doubted:
            self.fields.doubt(self.offered)
            if count := len(self.fields.doubted):
                self._workspace.hint.emit(
                    f"Is every cell in the green frame{'s' * (count > 1)} marked? "
                    f"Press {self._key('learn')} again to learn from that."
                )
                return
        model, self._in_use = self._source.model, True
        start = model if isinstance(model, Path) and model != SHIPPED_MODEL else None
        self._ahead.cancel()
        self.bar.say("")
        self._workspace.hint.emit("")
        self.learner.learn(self.fields.confirm(), start)
        self._awaited = "learn"

    def learn_after_finish(self) -> None:
        """Not for one of a team who has never asked for proposals: it takes their processor."""
        workspace = self._workspace
        self.learner.follow_readings()
        people = sum(each.kind == Kind.PERSON for each in workspace.raters.values())
        wanted = self._in_use or people == 1 or (workspace.is_lead and self.learner.state)
        is_usual = not (self._source.model or self._source.rater)
        if wanted and is_usual and self._is_offered and self.after_finish.isChecked():
            with suppress(ConcordError):  # stored proposals need no torch
                require_torch("Learning")
                self._ahead.cancel()
                self.learner.learn()

    @property
    def _is_offered(self) -> bool:
        """A practice or a test is of the rater alone."""
        editor = self._workspace.editor
        is_tried = editor is not None and is_trial(editor.study, editor.reading)
        return self._workspace.settings.prefill and not is_tried

    @property
    def _follows_learning(self) -> bool:
        """In a campaign, a state proposes only once the lead has given it to everyone."""
        return not (self._workspace.settings.campaign or self._source.model or self._source.rater)

    def _on_tier_ended(self, completed: bool) -> None:
        learner, editor, awaited = self.learner, self._workspace.editor, self._awaited
        if completed and not learner.state and learner.job.running:
            return  # the quick tier's state was held back, and the slow one may do better
        self._awaited = None
        is_taught = (
            completed and learner.state is not None and not self._workspace.settings.campaign
        )
        if is_taught and (awaited == "learn" or self._follows_learning):
            self._source = Source()
        is_open = editor is not None and editor.reading.state != State.FINISHED
        with self._workspace.reporting():
            if awaited == "run" or (awaited and is_taught and is_open):
                self._propose()
            elif is_taught and is_open and editor and self.offer.model_id is None:
                self._predict(editor.reading)

    def _propose(self) -> None:
        editor, self._awaited = self._workspace.editor, None
        if not (editor and self._is_offered):
            return
        patch, reading = editor.patch, editor.reading
        self.bar.say("")
        if self._context.canvas.tissue.slide is None:
            raise ConcordError(_UNREADABLE)
        view = (
            view_box(self._context.canvas.view).within(box_of(patch)) if is_slide(patch) else None
        )
        if view and is_slide(replace(patch, width=view.width, height=view.height)):
            self._go_to_tissue(view)
            return
        try:
            if _needs_class_map(editor.study, patch, self._source):
                self._ask_targets()
                return
        except ConcordError as error:
            self.bar.say(message_of(error))
            return
        question = "You finished this patch unaided. Pre-fill marks it as assisted for good."
        unaided = reading.state == State.FINISHED and not reading.assisted
        if unaided and not confirm(self, question, "Pre-fill"):
            return
        propose = partial(self._workspace.actions.propose, patch.name, **vars(self._source))
        self.bar.run("Finding cells…", lambda _: propose(view=view), self._on_proposed)

    def _go_to_tissue(self, within: Box) -> None:
        """Too much of a slide is in view to pre-fill, so take a field of it that has tissue."""
        view, slide, area = (
            self._context.canvas.view,
            self._context.canvas.tissue.slide,
            self._workspace.area,
        )
        assert slide
        assert area
        span_px = np.ptp(view.box(), axis=0)
        # On a very large screen, even a field at counting magnification would be too much.
        closer = max(
            COUNTING_MAGNIFICATION / view.magnification,
            np.sqrt(span_px.prod()) * view.frame.um_per_px / _WIDEST_FIELD_UM,
        )

        def go(spot: XY) -> None:
            view.magnify(view.magnification * closer)
            view.centre_on(spot)
            self._propose()

        self.bar.run(
            "Finding tissue…", partial(tissue_spot, slide.path, within, area, span_px / closer), go
        )

    def _on_proposed(self, proposals: Proposals) -> None:
        self._workspace.refresh()  # the model may be a new rater, or pre-fill turned off
        if (editor := self._workspace.editor) and self._workspace.settings.prefill:
            editor.mark_assisted(proposals.model_id)
            self._warning, self._in_use = proposals.warning, True
            self.offer.show(proposals)
            self._looks.look()
            if not len(self.offer.pending):
                self.bar.say("The model found no further cells here.")
            self._predict_next()

    def _predict_next(self) -> None:
        """Not if the next Finish will teach the model, since these proposals would go unused."""
        learns = self.learner.state and self.after_finish.isChecked() and self._follows_learning
        if self._in_use and not (learns or self.learner.is_quick) and (later := self._upcoming()):
            self._predict(later)

    def _predict(self, reading: Reading) -> None:
        study, source = self._workspace.study, self._source
        if study and self._in_use and self._is_offered and not is_trial(study, reading):
            propose = self._workspace.actions.propose

            def predict(progress: Progress) -> None:
                patch = study.patch(reading.patch_id)
                if not (is_slide(patch) or _needs_class_map(study, patch, source)):
                    propose(patch.name, **vars(source))

            self._ahead.start(predict, lambda _: None)

    def _ask_targets(self) -> None:
        source, classes = replace(self._source, rater=None), self._workspace.classes
        names, renames = classes_of(source.model), source.class_map
        targets = named_targets(names, classes, renames) if renames else namesakes(names, classes)
        is_shipped = source.model in (None, SHIPPED_MODEL)
        model = SHIPPED if is_shipped else Path(str(source.model)).name
        teach = self._context.guarded(self._teach) if self.learner.allowed else None
        dialog = ClassDialog(self, names, classes, targets, model, teach)

        def use() -> None:
            self.use(replace(source, class_map=as_class_map(names, dialog.targets)))

        dialog.accepted.connect(self._context.guarded(use))
        dialog.open()

    def _teach(self) -> None:
        self.fields.step(1)
        self.bar.say(
            f"Mark every cell in the blue frame, and press {self._key('next_field')} for the "
            f"next. After one or two, press {self._key('learn')}, and proposals begin."
        )

    def _fill_menu(self) -> None:
        menu, guarded = self.options.menu(), self._context.guarded
        menu.clear()
        sources = {f"The usual: what it has learned, or {SHIPPED}": Source()}
        chosen = replace(self._source, class_map=None)
        for text, source in (sources | named_sources(self._workspace)).items():
            entry, use = menu.addAction(caption(text)), guarded(partial(self.use, source))
            entry.triggered.connect(lambda *_, run=use: run())
            entry.setCheckable(True)
            entry.setChecked(source == chosen)
        menu.addAction("A model file…", guarded(self._choose_model))
        menu.addAction("A Points or Labels layer…", guarded(self._choose_layer))
        menu.addSeparator()
        menu.addAction("Map the model's classes…", guarded(self._ask_targets))
        menu.addAction(self.after_finish)

    def _choose_model(self) -> None:
        if path := choose_file(self, "Choose a model", home_of(self._workspace), MODEL_FILES):
            self.use(Source(path))

    def _choose_layer(self) -> None:
        LayerDialog(self._context, lambda name: self.use(Source(rater=name))).open()

    @property
    def field_key(self) -> str:
        """What steps to the next field."""
        return self._key("next_field")

    def _key(self, name: str) -> str:
        return key_text(self._context, self._actions[name])

    def _on_opened(self) -> None:
        self._source, self._in_use = Source(), False
        self.dismiss()
        self._refresh()

    def _on_structure_changed(self) -> None:
        if not self._workspace.settings.prefill:
            self.dismiss()
        self._refresh()

    def _on_editor_changed(self) -> None:
        self.dismiss()
        self._refresh()
        if self._workspace.editor:
            self._predict_next()

    def _refresh(self) -> None:
        workspace, allowed = self._workspace, self.learner.allowed
        subject = " the view" if workspace.patch and is_slide(workspace.patch) else ""
        self.setHidden(not self._is_offered)
        self.run_button.setText(caption(f"Pre-fill{subject}  ({self._key('run')})"))
        self.run_button.setEnabled(workspace.editor is not None)
        self.learn_button.setText(caption(f"Learn  ({self._key('learn')})"))
        for widget in (self.learn_button, self.options, self._learning):
            widget.setVisible(allowed)
        self._show_offer()

    def _show_offer(self) -> None:
        offer, teach = self.offer, f"Once a field is right, press {self._key('learn')}."
        warning = self._warning and f"{for_window(self._warning)} {teach * self.learner.allowed}"
        self.warning.setText(warning)
        self.warning.setVisible(bool(warning))
        self._deciding.setVisible(len(offer.pending) > 0)
        if offer.model_id is not None:
            count, where = len(offer.acceptable), "lassoed" if len(offer.lassoed) else "on screen"
            self.accept_button.setText(
                caption(f"Accept {count:,} {where}  ({self._key('accept')})")
            )
            self.accept_button.setEnabled(count > 0)
            self._confidence.setText(f"Confidence ≥ {self.slider.value()}%")
            self.count.setText(
                f"{counted(len(offer.shown), 'cross', 'crosses')} from "
                f"{model_text(self._workspace, offer.model_id)}."
            )


def _needs_class_map(study: Study, patch: Patch, source: Source) -> bool:
    is_settled = source.class_map or source.rater
    return not is_settled and bool(unmapped_classes(study, patch.name, source.model))
