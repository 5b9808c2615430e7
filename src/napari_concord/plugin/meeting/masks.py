"""The switch that masks raters' names in the whole window."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox

from napari_concord.plugin.widgets.text import tooltip
from napari_concord.plugin.workspace import Workspace


class MaskBox(QCheckBox):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Mask names", checked=workspace.masked)
        self._workspace = workspace
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip(tooltip("Call people Rater 1, Rater 2 and so on, here and in the minutes."))
        self.toggled.connect(lambda masked: workspace.set_masked(masked))
        workspace.structure_changed.connect(self._follow)

    def _follow(self) -> None:
        self.setChecked(self._workspace.masked)
