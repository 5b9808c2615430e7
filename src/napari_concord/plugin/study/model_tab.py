"""The Model tab of the Study dock: the pre-fill and its learning, training, and the experiment."""

from qtpy.QtWidgets import QWidget

from napari_concord.plugin.campaign.section import CampaignSection, combo
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.dock import section
from napari_concord.plugin.prefill.learner import Learner
from napari_concord.plugin.prefill.learning_view import LearningDetails, LearningLine
from napari_concord.plugin.prefill.sources import Source, named_sources
from napari_concord.plugin.study.model_experiment import ExperimentSection
from napari_concord.plugin.study.model_parts import give_to_everyone
from napari_concord.plugin.study.model_training import TrainingSection
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.text import button, label, stack_in

_GIVE_TIP = (
    "It reads every patch, controls too, and then becomes everyone's pre-fill. In a campaign, "
    "nothing that has been learned reaches the team in any other way."
)


class ModelTab(QWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.learning, self.giving = LearningSection(context), GivingSection(context)
        self.training, self.experiment = TrainingSection(context), ExperimentSection(context)
        self.sections = {
            self.learning: section("Learning from corrections", self.learning, expanded=True),
            self.giving: section("Everyone's pre-fill", self.giving, expanded=True),
            self.training: section("Train a model", self.training),
            self.experiment: section("Training experiment", self.experiment),
        }
        layout = stack_in(self, *self.sections.values())
        layout.setContentsMargins(2, 4, 2, 2)
        layout.setSpacing(2)
        layout.addStretch()


class LearningSection(QWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.line, self.details = LearningLine(context), LearningDetails(context)
        self.learn_button = button(
            "Learn from the finished patches",
            Learner.of(context).learn,
            "Never from control, validation or test patches.",
        )
        layout = stack_in(self, self.line, self.learn_button, self.details)
        layout.setContentsMargins(4, 0, 0, 2)
        layout.setSpacing(4)


class GivingSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._learner = Learner.of(context)
        self._sources: dict[str, Source] = {}
        self.source = combo()
        self.give_button = button("Give it to everyone", self.bar.guarded(self._give), _GIVE_TIP)
        self.form.addRow(label("Source"), self.source)
        self.form.addRow(self.give_button)
        self._learner.changed.connect(self._list_sources)

    def showEvent(self, event: object) -> None:
        self._list_sources()

    def _list_sources(self) -> None:
        if self.workspace.study and self.isVisible():
            state = self._learner.state
            learned = {f"What it has learned ({state})": Source()} if state else {}
            with self.workspace.reporting():
                self._sources = learned | named_sources(self.workspace)
            items = [(text, text) for text in self._sources]
            is_new = bool(learned) and self.source.findText(items[0][0]) < 0
            fill_combo(self.source, items, None if is_new else self.source.currentData())

    def _give(self) -> None:
        give_to_everyone(self, self._sources[self.source.currentData()])
