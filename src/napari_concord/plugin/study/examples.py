"""A class's reference pictures: from files, or cut from the tissue with a click."""

from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem, QPushButton

from napari_concord.model.entities import CellClass
from napari_concord.plugin import files
from napari_concord.plugin.canvas.modes import XY, Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets.text import confirm, row, tooltip
from napari_concord.store.classes import examples

_ICON_PX = 52


class Examples(StudyTab):
    """Of `cell_class`, which the owner sets before `refresh`."""

    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__(context, bar)
        self.cell_class = CellClass("")
        self.list = QListWidget(viewMode=QListView.ViewMode.IconMode)
        self.list.setMovement(QListView.Movement.Static)
        self.list.setWrapping(False)
        self.list.setIconSize(QSize(_ICON_PX, _ICON_PX))
        self.list.setFixedHeight(_ICON_PX + 24)
        self.pick = QPushButton("From tissue", checkable=True)
        self.pick.setToolTip(tooltip("Then click cells in the shown patch."))
        self.add = self.button("From file…", self._add_files)
        self.remove = self.button("Remove", self._remove)
        self.list.itemSelectionChanged.connect(self._offer_actions)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.addWidget(self.list)
        self.body.addWidget(row(self.pick, self.add, self.remove))
        stop = Action("study.stop_picking", "Stop picking", ("Esc",), self.pick.toggle)
        self._mode = Mode("Pick reference pictures", stop)
        self._mode.on_click = self._cut
        self.pick.toggled.connect(self._on_picking)
        self.workspace.patch_shown.connect(self._offer_actions)

    def set_active(self, active: bool) -> None:
        super().set_active(active)
        self.pick.setChecked(False)

    def refresh(self) -> None:
        self.list.clear()
        for example in examples(self.study):
            if example.class_id == self.cell_class.id:
                pixmap = QPixmap()
                pixmap.loadFromData(example.png)
                item = QListWidgetItem(self.list)
                item.setIcon(QIcon(pixmap))
                item.setToolTip(tooltip(example.caption))
        self.list.setVisible(self.list.count() > 0)
        self._offer_actions()

    def _offer_actions(self) -> None:
        self.remove.setEnabled(bool(self.list.selectedItems()))
        self.pick.setEnabled(self.context.canvas.tissue.slide is not None)
        self.pick.setChecked(self.pick.isChecked() and self.pick.isEnabled())

    def _on_picking(self, picking: bool) -> None:
        self.context.modes.set_active(self._mode, picking)
        if picking:
            self.workspace.hint.emit("Click a typical cell, outside the control patches. Esc ends.")

    def _cut(self, xy: XY) -> None:
        patch = self.workspace.patch
        assert patch
        self.workspace.actions.cut_class_picture(self.cell_class.name, patch.image.name, *xy)
        self.changed()

    def _add_files(self) -> None:
        kinds = {"Pictures": (".png", ".jpg", ".jpeg", ".tif", ".tiff")}
        paths = files.choose_files(self, "Add pictures", files.home_of(self.workspace), kinds)
        self.workspace.actions.add_class_pictures(self.cell_class.name, paths)
        self.changed()

    def _remove(self) -> None:
        name = self.cell_class.name
        numbers = [self.list.row(item) + 1 for item in self.list.selectedItems()]
        if confirm(self, f"Remove this picture of '{name}'? This cannot be undone.", "Remove"):
            self.workspace.actions.remove_class_pictures(name, numbers)
            self.changed()
