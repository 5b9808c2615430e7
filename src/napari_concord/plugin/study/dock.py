"""The Study dock: setting up a study, and keeping it in order."""

from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from napari_concord.plugin.campaign.panel import CampaignPanel
from napari_concord.plugin.dock_parts.dock import Dock
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.open_buttons import OpenButtons
from napari_concord.plugin.opening import choose_and_open, connect_and_open
from napari_concord.plugin.study.classes_page import ClassesPage
from napari_concord.plugin.study.files_page import FilesPage
from napari_concord.plugin.study.new_study import NewStudyDialog
from napari_concord.plugin.study.page import Page, menu_button
from napari_concord.plugin.study.patches_page import PatchesPage
from napari_concord.plugin.study.raters_page import RatersPage
from napari_concord.plugin.study.settings_page import SettingsPage
from napari_concord.plugin.widgets.text import button, label, row, tooltip


class StudyDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        context = self.context
        self.bar = bar = JobBar(context)
        self.patches, self.files = PatchesPage(context, bar), FilesPage(context, bar)
        self.classes, self.raters = ClassesPage(context, bar), RatersPage(context, bar)
        self.campaign, self.settings = CampaignPanel(context), SettingsPage(context, bar)
        self._tabs: dict[str, QWidget] = {
            "Patches": self.patches,
            "Classes": self.classes,
            "Raters": self.raters,
            "Files": self.files,
            "Campaign": self.campaign,
            "Settings": self.settings,
        }
        self.tabs = QTabWidget()
        for name, page in self._tabs.items():
            area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
            area.setWidget(page)
            self.tabs.addTab(area, name)
        self.name = label(bold=True)
        self.new = button("New study…", lambda: NewStudyDialog(context).open())
        ways = {"A file…": choose_and_open, "On a server…": connect_and_open}
        self._open = menu_button(
            "Open", {text: partial(way, context) for text, way in ways.items()}
        )
        heading = row(self.name, self.new, self._open)
        heading.layout().setStretch(0, 1)
        self.body.addWidget(heading)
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

    def show_page(self, page: QWidget) -> None:
        self.tabs.setCurrentIndex(list(self._tabs.values()).index(page))

    def _pages(self) -> list[Page]:
        return [page for page in self._tabs.values() if isinstance(page, Page)]

    def _on_opened(self) -> None:
        study = self.workspace.study
        self.name.setText(Path(study.database.label).name if study else "")
        self.name.setToolTip(tooltip(study.location if study else ""))
        for widget in (self.name, self._open, self.tabs):
            widget.setVisible(study is not None)
        self.bar.say("")
        self.show_page(self.patches)
        self._activate()

    def _on_tab_changed(self) -> None:
        self.bar.say("")
        self._activate()

    def _activate(self, *_: object) -> None:
        """The tab that leaves gives up the canvas before the next takes it."""
        shown = self.in_front and self.workspace.study is not None
        front = list(self._tabs.values())[self.tabs.currentIndex()] if shown else None
        for page in sorted(self._pages(), key=lambda each: each is front):
            if page.active or page is front:
                self.bar.guarded(page.set_active)(page is front)
