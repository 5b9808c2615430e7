"""What the study's model has learned: in a line, and in detail."""

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_concord.model.messages import for_window
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.prefill.curve import Curve
from napari_concord.plugin.prefill.learner import Learner
from napari_concord.plugin.widgets.fields import fill_combo, ignore_wheel, narrow_combo
from napari_concord.plugin.widgets.notices import Notices
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, label, row, stack_in, tooltip

_SUGGESTIONS = 5
_UNTAUGHT = "None: as shipped, for breast H&E"
_CURVE_TIP = (
    "For each finished patch, the missed cells, extra points and wrong classes of its proposals, "
    "over its cells. The model had not yet learned from that patch."
)


class LearningLine(QWidget):
    """The line, the progress of a tier, and any notices. It is hidden while it has none."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._workspace, self._learner = context.workspace, Learner.of(context)
        self.line, self.notices = label(), Notices()
        self._doing, self._bar = label(), QProgressBar(textVisible=False, maximum=100)
        self._doing.setWordWrap(False)
        self._doing.setMinimumWidth(self.fontMetrics().horizontalAdvance("Learning… "))
        self._bar.setMaximumHeight(8)
        self.stop_button = button("Stop", self._learner.stop, "The state in use stays as it is.")
        self.stop_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._running = row(self._doing, self._bar, self.stop_button)
        stack_in(self, self.line, self._running, self.notices).setSpacing(3)
        self._learner.changed.connect(self._show)
        self._learner.job.started.connect(self._bar.reset)
        self._learner.job.progressed.connect(self._on_progressed)
        self._show()

    def _on_progressed(self, share: float) -> None:
        self._bar.setValue(round(100 * share))

    def _show(self) -> None:
        learner, learning = self._learner, self._learner.learning
        line = for_window(learning.line) if learning else ""
        if learning and learning.lead_only and learning.state:
            line += " The team has it." if learning.released else " The team does not have it yet."
        self.line.setText(line)
        self.line.setVisible(bool(line))
        self._doing.setText("Learning…" if learner.is_quick else "Refining…")
        self._running.setVisible(learner.job.running)
        self.notices.say([masked_text(self._workspace, for_window(n)) for n in learner.notices])
        self.setHidden(not (line or learner.job.running or learner.notices))


class LearningDetails(QWidget):
    """The curve, the states to go back to, and the patches to mark next."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._workspace, self._learner = context.workspace, Learner.of(context)
        self.curve, self._caveat = Curve("Corrections per cell", "by hand"), label()
        self.curve.setToolTip(tooltip(_CURVE_TIP))
        self._caveat.setStyleSheet("font-style: italic")
        self.states = narrow_combo("The state in use. Choose an earlier one to go back to it.")
        self.states.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.states.activated.connect(lambda _: self._learner.use_state(self.states.currentData()))
        ignore_wheel(self.states)
        self.suggest_button = button(
            "Suggest patches to mark",
            self._suggest,
            "Those where the model is least sure, spread over the slides.",
        )
        self.suggest_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar, self.suggestions = JobBar(context), FrameTable()
        self.suggestions.chosen.connect(context.guarded(self._open))
        self.suggestions.hide()
        top = self.curve, self._caveat, self.states
        stack_in(self, *top, self.suggest_button, self.bar, self.suggestions).setSpacing(3)
        self._learner.changed.connect(self._show)
        self._workspace.opened.connect(self._on_opened)
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        self._learner.look()

    def _on_opened(self) -> None:
        self.suggestions.set_frame(pd.DataFrame())
        self.suggestions.hide()
        self.bar.say()
        if self.isVisible():
            self._learner.look()

    def _show(self) -> None:
        learning, annotator = self._learner.learning, self._workspace.annotator
        corrections, items = [], []
        if learning:
            curve = learning.curve
            curve = curve[curve["rater"] == annotator.name] if annotator else curve
            corrections = curve["corrections"].tolist()
            kept = learning.states[learning.states["kept"]].drop_duplicates("name")
            items = [(_state_text(own), own["name"]) for _, own in kept.iterrows()]
        self.curve.set_points(list(enumerate(corrections, 1)))
        self._caveat.setText(learning.caveat if learning and corrections else "")
        self._caveat.setVisible(bool(self._caveat.text()))
        fill_combo(self.states, [(_UNTAUGHT, None), *items], self._learner.state)
        self.states.setVisible(bool(items))

    def _suggest(self) -> None:
        if self._learner.allowed:
            suggest = self._workspace.actions.suggest_patches
            self.bar.run("Looking…", lambda _: suggest(_SUGGESTIONS), self._on_suggested)

    def _on_suggested(self, found: pd.DataFrame) -> None:
        table = found.set_index(found["patch"].to_numpy()).rename(columns=str.capitalize)
        if not self._workspace.is_lead:  # an annotator is told no names
            ranks = [f"Suggestion {number}" for number in range(1, len(table) + 1)]
            table = table.drop(columns="Slide").assign(Patch=ranks)
        self.suggestions.set_frame(table)
        row_px = self.suggestions.verticalHeader().defaultSectionSize()
        self.suggestions.setFixedHeight((len(table) + 2) * row_px)
        self.suggestions.setVisible(len(table) > 0)
        self.bar.say("Click one to open it." if len(table) else "No patch is left to learn from.")

    def _open(self, name: str) -> None:
        if study := self._workspace.study:
            self._workspace.show(study.patch(name))


def _state_text(state: pd.Series) -> str:
    sources = [counted(state["patches"], "patch", "patches")] * bool(state["patches"])
    sources += [counted(state["fields"], "field")] * bool(state["fields"])
    facts = [*sources, "quick" if state["tier"] == "quick" else "refined"]
    return f"{', '.join(facts + ['held back'] * bool(state['held_back']))} ({state['name']})"
