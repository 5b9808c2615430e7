"""What the lead has still to do, each with a button that leads there."""

from collections.abc import Callable, Mapping
from functools import partial

from qtpy.QtWidgets import QLabel, QPushButton, QSizePolicy, QWidget

from napari_concord.api.study import Study
from napari_concord.campaign.status import CampaignStatus
from napari_concord.campaign.to_do import Step, Task
from napari_concord.model.messages import for_window
from napari_concord.plugin.campaign.section import CampaignSection
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.widgets.text import button, clear_layout, label, row, stack_in

Way = tuple[str, Callable[[Task], object]]  # a button's text, and what it does


class ToDoSection(CampaignSection):
    def __init__(self, context: WindowContext, ways: Mapping[Step, Way]) -> None:
        super().__init__(context)
        self.lines: list[str] = []
        self.buttons: dict[Step, QPushButton] = {}
        self._ways, self._tasks = ways, list[Task]()
        self.form.addRow(holder := QWidget())
        self._rows = stack_in(holder)
        self._rows.setSpacing(2)

    def show_status(self, status: CampaignStatus) -> None:
        lines = [masked_text(self.workspace, for_window(task.text)) for task in status.to_do]
        if (lines, status.to_do) == (self.lines, self._tasks):
            return
        self.lines, self._tasks, self.buttons = lines, status.to_do, {}
        for old in self._rows.parentWidget().findChildren(QLabel):
            old.clear()  # it may hold a name that is now masked, and is deleted only later
        clear_layout(self._rows)
        for task, text in zip(status.to_do, lines, strict=True):
            line = row(label(f"• {text}"))
            if task.step in self._ways:
                name, way = self._ways[task.step]
                own = self.buttons[task.step] = button(
                    name, self.context.guarded(partial(self._go, way, task))
                )
                own.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
                line.layout().addWidget(own)
            self._rows.addWidget(line)

    def _go(self, way: Callable[[Task], object], task: Task) -> None:
        self.forget_message()
        way(task)

    def share(self, task: Task) -> None:
        def work(study: Study) -> str:
            study.campaign.plan(task.raters)
            return "Dealt from the far ends of the others' queues, which keep their order."

        self.run("Dealing…", work)
