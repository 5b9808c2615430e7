"""The Study dock: setting up a study, and keeping it in order."""

from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QFrame, QScrollArea, QWidget

from napari_concord.plugin.campaign.panel import CampaignPanel
from napari_concord.plugin.dock_parts.dock import Dock
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.dock_parts.name_prompt import NamePrompt
from napari_concord.plugin.open_buttons import OpenButtons
from napari_concord.plugin.opening import choose_and_open, connect_and_open
from napari_concord.plugin.study.classes_tab import ClassesTab
from napari_concord.plugin.study.files_tab import FilesTab
from napari_concord.plugin.study.model_tab import ModelTab
from napari_concord.plugin.study.new_study import NewStudyDialog
from napari_concord.plugin.study.patches_tab import PatchesTab
from napari_concord.plugin.study.raters_tab import RatersTab
from napari_concord.plugin.study.settings_page import SettingsPage
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.text import button, path_label, row, tooltip


class StudyDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        context = self.context
        self.bar = bar = JobBar(context)
        self.patches, self.files = PatchesTab(context, bar), FilesTab(context, bar)
        self.classes, self.raters = ClassesTab(context, bar), RatersTab(context, bar)
        self.campaign, self.settings = CampaignPanel(context), SettingsPage(context, bar)
        self.model = ModelTab(context)
        self._tabs: dict[str, QWidget] = {
            "Patches": self.patches,
            "Classes": self.classes,
            "Raters": self.raters,
            "Files": self.files,
            "Campaign": self.campaign,
            "Model": self.model,
            "Settings": self.settings,
        }
        self.tabs = fields.tabs()
        for name, tab in self._tabs.items():
            area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
            area.setWidget(tab)
            self.tabs.addTab(area, name)
        self.name = path_label()
        self.name.setStyleSheet("font-weight: bold")
        self.new = button("New study…", lambda: NewStudyDialog(context).open())
        ways = {"A file…": choose_and_open, "On a server…": connect_and_open}
        self._open = menu_button(
            "Open", {text: partial(way, context) for text, way in ways.items()}
        )
        heading = row(self.name, self.new, self._open)
        heading.layout().setStretch(0, 1)
        self.body.addWidget(heading)
        self.body.addWidget(NamePrompt(context))
        self.body.addWidget(OpenButtons(context))
        self.body.addWidget(self.tabs, 1)
        self.body.addWidget(bar)
        self.body.addStretch()
        # A second job would cancel the first.
        bar.job.started.connect(lambda: self.tabs.setEnabled(False))
        bar.job.stopped.connect(lambda: self.tabs.setEnabled(True))
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.fronted.connect(self._activate)
        self.workspace.opened.connect(self._on_opened)
        self._on_opened()

    def show_tab(self, tab: QWidget) -> None:
        self.tabs.setCurrentIndex(list(self._tabs.values()).index(tab))

    def _study_tabs(self) -> list[StudyTab]:
        return [tab for tab in self._tabs.values() if isinstance(tab, StudyTab)]

    def _on_opened(self) -> None:
        study = self.workspace.study
        self.name.setText(Path(study.label).name if study else "")
        self.name.setToolTip(tooltip(study.location if study else ""))
        for widget in (self.name, self._open, self.tabs):
            widget.setVisible(study is not None)
        self.bar.say("")
        self.show_tab(self.patches)
        self._activate()

    def _on_tab_changed(self) -> None:
        self.bar.say("")
        self._activate()

    def _activate(self, *_: object) -> None:
        """The tab that leaves gives up the canvas before the next takes it."""
        shown = self.in_front and self.workspace.study is not None
        front = list(self._tabs.values())[self.tabs.currentIndex()] if shown else None
        for tab in sorted(self._study_tabs(), key=lambda each: each is front):
            if tab.active or tab is front:
                self.bar.guarded(tab.set_active)(tab is front)
