"""The Study dock: setting up a study, and keeping it in order."""

from napari import Viewer

from napari_concord.plugin.opening import choose_and_open
from napari_concord.plugin.widgets.dock import Dock
from napari_concord.plugin.widgets.text import button


class StudyDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.body.addWidget(button("Open a study…", lambda: choose_and_open(self.desk)))
        self.body.addStretch()
