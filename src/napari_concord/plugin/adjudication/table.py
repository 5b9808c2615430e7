"""A list of patches or cells that leaves the buttons below it their room."""

from qtpy.QtWidgets import QHeaderView, QSizePolicy

from napari_concord.plugin.widgets.table import FrameTable

_SHORTEST_PX = 90


class ShortTable(FrameTable):
    """It takes the height that is left over, and never scrolls sideways."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(_SHORTEST_PX)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)

    def fit_columns(self, wide: int) -> None:
        """Give each column what it needs, and the rest to the one at position `wide`."""
        header = self.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
