"""The Meeting tab: gather an agenda, go through it, and export what was decided."""

from functools import partial

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from napari_concord.adjudication.agenda import (
    Agenda,
)
from napari_concord.plugin import napari_private
from napari_concord.plugin.adjudication.controls import CellControls
from napari_concord.plugin.adjudication.keys import ActionButton, AdjudicatorKeys, by_verb, stepper
from napari_concord.plugin.adjudication.table import ShortTable
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.dock import section
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.files import choose_target, home_of
from napari_concord.plugin.meeting.masks import MaskBox
from napari_concord.plugin.meeting.presentation import Presentation
from napari_concord.plugin.meeting.presenter import Presenter
from napari_concord.plugin.meeting.topic import TopicForm
from napari_concord.plugin.meeting.voting import Voting
from napari_concord.plugin.widgets.fields import choice, ignore_wheel
from napari_concord.plugin.widgets.text import button, label, row


class MeetingPanel(QScrollArea):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._context, self._workspace = context, context.workspace
        self._in_front = False
        self.presenter = presenter = Presenter(context)
        self.presentation: Presentation | None = None  # made when first asked for
        self._own = self._own_actions()
        self._keys = AdjudicatorKeys(presenter.adjudicator, "Meeting", self._own.values())
        self.gather = button("Gather the agenda", self._gather)
        self.form, self.bar = TopicForm(context.workspace, self.gather), JobBar(context)
        self._topic = section("Agenda", self.form, expanded=True)
        self.items, self.place = ShortTable(), label(bold=True)
        self.items.chosen.connect(context.guarded(presenter.go_to))
        self._steps = stepper(context, self._own["back"], self.place, self._own["next"])
        self.controls = CellControls(
            presenter.adjudicator, napari_private.canvas_widget(context.viewer).setFocus, lines=3
        )
        tip = "Hide who said what until the room has voted, and count who changed their mind."
        self.voting = choice([(each.value, each.value) for each in Voting], tip)
        self.voting.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        ignore_wheel(self.voting)
        self.voting.currentTextChanged.connect(
            lambda text: presenter.adjudicator.set_voting(Voting(text))
        )
        self.mask_names = MaskBox(context.workspace)
        self.present = ActionButton(context, self._own["present"])
        self.export = button("Export decisions…", context.guarded(self._export))
        self.setWidget(self._laid_out())
        presenter.changed.connect(self._refresh)
        self._workspace.opened.connect(self._on_opened)
        self._refresh()

    def set_active(self, active: bool) -> None:
        """Take the canvas and the keys, or leave them to others."""
        self._in_front = active
        self._share_canvas()
        self._recall_agenda()

    def _laid_out(self) -> QWidget:
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.voting)
        layout.addWidget(self._topic)
        layout.addWidget(self.bar)
        layout.addWidget(self.items, 1)
        layout.addWidget(self._steps)
        layout.addWidget(self.controls)
        layout.addWidget(row(self.mask_names, self.present, self.export))
        layout.addWidget(section("Keys", self._keys))
        return content

    def _own_actions(self) -> dict[str, Action]:
        step, workspace = self.presenter.step, self._workspace
        actions = [
            Action("meeting.next", "Next cell", ("N", "Right", "PgDown"), partial(step, 1)),
            Action("meeting.back", "Previous cell", ("B", "Left", "PgUp"), partial(step, -1)),
            Action("meeting.present", "Present", ("F5",), self._present),
            # No key unmasks: a slip of the finger must not name anyone in front of the room.
            Action("meeting.mask", "Mask names", ("M",), lambda: workspace.set_masked(True)),
        ]
        return by_verb(actions)

    def _share_canvas(self) -> None:
        """A presentation hides the dock, yet the meeting goes on."""
        presenting = bool(self.presentation and self.presentation.on)
        if not presenting:
            self._context.modes.set_active(self._keys.mode, self._in_front)
        self.presenter.set_active(self._in_front or presenting)

    def _on_opened(self) -> None:
        self.bar.say("")
        self._topic.heading.setChecked(True)
        self._recall_agenda()

    def _recall_agenda(self) -> None:
        if self._in_front and self.presenter.agenda is None and self._workspace.study:
            with self._workspace.reporting():
                if agenda := self._workspace.actions.adjudication.last_agenda():
                    self.presenter.take(agenda)
                    self.bar.say(f"The last meeting's agenda. {agenda.topic}")

    def _gather(self) -> None:
        if self._workspace.study:
            gather = partial(
                self._workspace.actions.adjudication.gather_agenda, **vars(self.form.topic())
            )
            self.bar.run("Looking for split cells…", lambda _: gather(), self._on_gathered)

    def _on_gathered(self, agenda: Agenda) -> None:
        self.presenter.take(agenda)
        count, matching = len(agenda.items), agenda.matching
        if not count:
            self.bar.say(
                "No cell fits. Allow a wider split or other answers, or wait for readings."
            )
        else:
            self.bar.say(f"The {count} most evenly split of {matching:,}." * (matching > count))

    def _refresh(self) -> None:
        presenter, items = (
            self.presenter,
            self.presenter.agenda.items if self.presenter.agenda else [],
        )
        hiding = presenter.adjudicator.votes_first
        rows = [
            (
                position + 1,
                verdict,
                item.votes if verdict or position in presenter.revealed or not hiding else "hidden",
            )
            for position, (item, verdict) in enumerate(zip(items, presenter.verdicts, strict=True))
        ]
        self.items.set_frame(pd.DataFrame(rows, columns=["#", "Decision", "Votes"]))
        self.items.fit_columns(2)
        if self.items.current != presenter.position:
            self.items.select(presenter.position)
        self.place.setText(presenter.place())
        self._steps.setVisible(bool(items))
        self.export.setEnabled(bool(items))
        if presenter.adjudicator.active and self.controls.isHidden():
            self._topic.heading.setChecked(False)  # there is no room for both on a laptop
        self.controls.setVisible(presenter.adjudicator.active)

    def _present(self) -> None:
        if not self.presenter.begin():
            return
        if self.presentation is None:
            self.presentation = Presentation(self.presenter, self._keys.mode, self._own)
            self.presentation.toggled.connect(self._share_canvas)
        self.controls.comment.save()
        self.presentation.enter()

    def _export(self) -> None:
        study, agenda, aliases = (
            self._workspace.study,
            self.presenter.agenda,
            self.presenter.adjudicator.aliases(),
        )
        if not (study and agenda and self.presenter.may_show_agenda()):
            return
        self.controls.comment.save()
        suggested = home_of(self._workspace) / "meeting.html"
        if (path := choose_target(self, "Export the decisions", suggested)) is None:
            return

        actions = self._workspace.actions.adjudication

        def on_written(_: None) -> None:
            self.bar.say(f"Wrote {path}.")
            self._workspace.refresh()

        self.bar.run(
            "Writing the decisions…",
            lambda _: actions.write_minutes(path, agenda, aliases=aliases),
            on_written,
        )
