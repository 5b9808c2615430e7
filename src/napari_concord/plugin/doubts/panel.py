"""The lead's list of unsure cells and comments, to step through and answer."""

import pandas as pd
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QCheckBox, QLineEdit, QVBoxLayout, QWidget

from napari_concord.campaign.questions import Question, Standing, giveaway_notices, questions
from napari_concord.model.doubts import MAX_TEXT_LENGTH
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.doubts.marks import show_doubts
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, label, row, tooltip
from napari_concord.store import history

_VIEW_UM = 120
_NONE = "Nobody has marked a cell as unsure, or left a comment."
_TIP = "Word it as for any patch: the rater must not learn which ones are controls."


class DoubtsPanel(QWidget):
    """It does not say which patches are controls, so that the lead answers them all alike."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._all: dict[str, Question] = {}
        self._loader = context.job()
        self.bar = JobBar(context)
        self.summary, self.giveaway, self.about = label(bold=True), label(), label()
        self.about.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.only_open = QCheckBox("Only open ones", checked=True)
        self.only_open.toggled.connect(lambda _: self._list())
        self.table = FrameTable()
        self.table.chosen.connect(context.guarded(self._go))
        self.text = QLineEdit(placeholderText="Your answer", maxLength=MAX_TEXT_LENGTH)
        self.text.setToolTip(tooltip(_TIP))
        self.text.returnPressed.connect(self._answer)
        self.previous = button("Previous", context.guarded(lambda: self._step(-1)))
        self.next = button("Next", context.guarded(lambda: self._step(1)))
        self.answer = button("Answer", self._answer, "And go to the next.")
        self.dismiss = button("Close", lambda: self._send(None), "With no reply to the rater.")
        layout = QVBoxLayout(self)
        layout.addWidget(self.summary)
        layout.addWidget(self.giveaway)
        layout.addWidget(row(self.only_open, button("Refresh", self.reload)))
        layout.addWidget(self.table, 1)
        buttons = row(self.previous, self.next, self.answer, self.dismiss)
        for widget in (self.about, self.text, buttons, self.bar):
            layout.addWidget(widget)
        self._workspace.opened.connect(self._on_opened)
        self._workspace.structure_changed.connect(self.reload)
        self._workspace.readings_changed.connect(self.reload)
        self._list()

    @property
    def current(self) -> Question | None:
        return self._all.get(str(self.table.current))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self.reload()
        elif event.type() == QEvent.Type.Hide and self._all and not event.spontaneous():
            self._unmark()
        return super().event(event)

    def reload(self) -> None:
        study = self._workspace.study
        if study and self._workspace.is_lead and self.isVisible():
            self._loader.start(lambda _: questions(study), self._on_loaded)

    def _on_opened(self) -> None:
        self.table.select(None)
        self._on_loaded([])
        self.reload()

    def _on_loaded(self, found: list[Question]) -> None:
        self._all = {each.id: each for each in found}
        self._list()

    def _list(self) -> None:
        found, name = list(self._all.values()), self._workspace.rater_name
        waiting = [each for each in found if each.standing == Standing.OPEN]
        total = f"{len(waiting):,} open, of {counted(len(found), 'doubt')}"
        self.summary.setText(total if found else _NONE)
        notices = masked_text(self._workspace, " ".join(giveaway_notices(found)))
        self.giveaway.setText(notices)
        self.giveaway.setVisible(bool(notices))
        listed = waiting if self.only_open.isChecked() else found
        rows = [(name(q.rater.name), q.patch.name, q.standing.value, _said(q)) for q in listed]
        frame = pd.DataFrame(rows, [q.id for q in listed], ["Rater", "Patch", "State", "Doubt"])
        self.table.set_frame(frame.drop(columns="State") if listed is waiting else frame)
        self._describe()

    def _describe(self) -> None:
        question, lines = self.current, []
        if question:
            classes = {each.id: each.name for each in self._workspace.classes}
            what = classes.get(question.class_id or 0, "the whole patch")
            who = self._workspace.rater_name(question.rater.name)
            lines = [f"{who}, {'unsure of' if question.unsure else 'on'} {what}"]
            lines += [f"“{question.comment}”"] * bool(question.comment)
            lines += [f"Answer: {question.reply}"] * bool(question.reply)
        self.about.setText("\n".join(lines))
        for widget in (self.text, self.answer, self.dismiss):
            widget.setEnabled(question is not None)
        for widget in (self.previous, self.next):
            widget.setEnabled(not self.table.frame.empty)

    def _neighbour(self, step: int) -> str | None:
        ids = list(self.table.frame.index)
        position = ids.index(self.table.current) + step if self.table.current in ids else 0
        return ids[position] if 0 <= position < len(ids) else None

    def _step(self, step: int) -> None:
        if neighbour := self._neighbour(step):
            self._go(neighbour)
        else:
            self._workspace.hint.emit(f"That was the {'last' if step > 0 else 'first'} doubt.")

    def _go(self, doubt_id: str) -> None:
        workspace, canvas, question = self._workspace, self._context.canvas, self._all[doubt_id]
        assert workspace.study
        self.table.select(doubt_id)
        self.text.clear()
        self._describe()
        self.text.setFocus()
        if workspace.patch is None or workspace.patch.id != question.patch.id:
            workspace.show(question.patch)
        points = history.points_of(workspace.study, question.reading)
        canvas.raters.show({question.rater.id: points})
        if question.xy is None:
            self._unmark()
            canvas.fit_patch()
        else:
            flags = [question.unsure], [bool(question.comment)], [bool(question.reply)]
            show_doubts(canvas.markers("doubt"), [question.xy], *flags)
            canvas.view.centre_on(question.xy, _VIEW_UM)

    def _unmark(self) -> None:
        self._context.canvas.markers("doubt").clear()

    def _answer(self) -> None:
        self._send(self.text.text())

    def _send(self, text: str | None) -> None:
        if (question := self.current) and not self.bar.job.running:
            actions, following = self._workspace.actions, self._neighbour(1)

            def on_done(_count: int) -> None:
                self.text.clear()
                self._workspace.refresh()
                if following in self._all:
                    self._go(str(following))
                else:
                    self._unmark()

            self.bar.run("Saving…", lambda _: actions.answer_doubts(question.id, text), on_done)


def _said(question: Question) -> str:
    comment = " ".join(question.comment.split())
    return ": ".join(filter(None, ["unsure" * question.unsure, comment]))
