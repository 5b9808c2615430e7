"""The row from which regions are drawn, indices chosen and the case sheet made."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import shapely
from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QAction, QDesktopServices, QKeySequence, QShortcut
from qtpy.QtWidgets import QMenu, QWidget

from napari_concord.model.entities import State
from napari_concord.model.files import file_name
from napari_concord.model.indices import PRESETS
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.areas import USUAL_AREAS_MM2, AreaDialog
from napari_concord.plugin.counting.drawing import RegionDrawing
from napari_concord.plugin.counting.hotspot import HotspotDialog, HotspotOffer
from napari_concord.plugin.counting.region_edits import RegionEdits
from napari_concord.plugin.counting.shapes_layer import chosen_layer, shapes_of
from napari_concord.plugin.dock_parts.index_dialog import IndexDialog
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.files import choose_target, home_of
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.notices import WARNING_STYLE
from napari_concord.plugin.widgets.text import button, caption, label, row, stack_in
from napari_concord.store.regions import region_steps

_SHEET_TIP = "One page to hand in: this image, its regions, and the counts on all its patches."


class CountingTools(QWidget):
    """Only for whoever is in charge: regions and indices bind every rater, and a sheet names its
    slide.
    """

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._in_front = False
        self._folder: Path | None = None
        self._finished_image = ""  # if the last edit here left its reading finished
        self.edits = RegionEdits(context.workspace)
        self.drawing = RegionDrawing(context, self.edits)
        self.hotspot, self.bar = HotspotOffer(context, self.edits), JobBar(context)
        self.regions, self.indices = menu_button("Region", {}), menu_button("Index", {})
        self._fill_regions(self.regions.menu())
        self._fill_indices(self.indices.menu())
        self.sheet = button("Case sheet…", context.guarded(self._choose_sheet), _SHEET_TIP)
        for each in (self.regions, self.indices, self.sheet):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        self.advice = label()
        self.advice.setStyleSheet(WARNING_STYLE)
        self.advice.hide()
        buttons = row(self.regions, self.indices, self.sheet)
        stack_in(self, buttons, self.advice, self.hotspot, self.bar).setSpacing(4)
        # While a rater is marking, the dock's own keys come first.
        self._undo_key = self._key(QKeySequence.StandardKey.Undo, self.edits.undo)
        self._redo_key = self._key(QKeySequence.StandardKey.Redo, self.edits.redo)
        self.drawing.advised.connect(self._advise)
        self.edits.changed.connect(self._offer)
        self._workspace.opened.connect(self._offer)
        self._workspace.structure_changed.connect(self._offer)
        self._workspace.editor_changed.connect(self._forget_sheet)
        self._workspace.regions_changed.connect(self._forget_sheet)
        self._workspace.edited.connect(self._on_edited)
        self._workspace.closing.connect(self._forget_study)
        self._offer()

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        if not in_front:
            self.drawing.stop()
        self._offer()

    def take_view(self, leave_out: bool = False) -> None:
        self.edits.add([shapely.box(*self._context.canvas.view.box().ravel())], leave_out)

    def _fill_regions(self, menu: QMenu) -> None:
        drawing = self.drawing
        for verb, leave_out in (("Count in", False), ("Leave out", True)):
            circle = partial(drawing.circle, leave_out=leave_out)
            usual = () if leave_out else USUAL_AREAS_MM2
            entries = {
                "this view": partial(self.take_view, leave_out),
                "a freehand outline": partial(drawing.freehand, leave_out),
                "a polygon": partial(drawing.polygon, leave_out),
                "a rectangle": partial(drawing.rectangle, leave_out),
                **{f"a circle of {each:g} mm²": partial(circle, each) for each in usual},
                "a circle of any area…": partial(self._ask_area, circle),
                "a Shapes layer's shapes": partial(self._take_shapes, leave_out),
            }
            for name, call in entries.items():
                self._entry(menu, f"{verb} {name}", call)
            menu.addSeparator()
        self._entry(menu, "Find a hotspot…", self._ask_hotspot)
        menu.addSeparator()
        remove = self._entry(menu, "Remove a region", drawing.remove)
        undo = self._entry(menu, "Undo the last change of regions", self.edits.undo)
        redo = self._entry(menu, "Redo it", self.edits.redo)

        def enable() -> None:
            study, patch, area = self._workspace.study, self._workspace.patch, self._workspace.area
            if study and patch and area:
                steps = region_steps(study, patch.id)
                remove.setEnabled(bool(area.regions))
                undo.setEnabled(steps.undo > 0)
                redo.setEnabled(steps.redo > 0)

        menu.aboutToShow.connect(self._context.guarded(enable))

    def _fill_indices(self, menu: QMenu) -> None:
        for key, preset in PRESETS.items():
            self._entry(menu, preset.index.name, partial(self._add_preset, key))
        menu.addSeparator()
        self._entry(menu, "Indices, cut-offs and target…", self._edit_indices)

    def _entry(self, menu: QMenu, text: str, call: Callable[[], object]) -> QAction:
        entry, run = menu.addAction(caption(text)), self._context.guarded(call)
        entry.triggered.connect(lambda *_: run())
        return entry

    def _key(self, keys: QKeySequence.StandardKey, call: Callable[[], object]) -> QShortcut:
        shortcut = QShortcut(keys, self)
        shortcut.activated.connect(self._context.guarded(call))
        return shortcut

    def _offer(self) -> None:
        workspace = self._workspace
        in_charge = workspace.study is not None and workspace.is_in_charge
        self.setHidden(not in_charge)
        self.regions.setEnabled(workspace.patch is not None)
        self.sheet.setEnabled(bool(self._case()))
        self._undo_key.setEnabled(self._in_front and self.edits.undo_is_next)
        self._redo_key.setEnabled(self._in_front and self.edits.redo_is_next)
        if not in_charge:
            self.drawing.stop()

    def _advise(self, advice: str) -> None:
        self.advice.setText(advice)
        self.advice.setVisible(bool(advice))

    def _ask_area(self, draw: Callable[[float], object]) -> None:
        AreaDialog(self._context, draw).open()

    def _take_shapes(self, leave_out: bool) -> None:
        viewer = self._context.viewer
        layer = chosen_layer(viewer)
        self.edits.add(shapes_of(viewer, layer, self._context.canvas.view.frame), leave_out)
        layer.visible = False  # its faces would hide the tissue

    def _ask_hotspot(self) -> None:
        if patch := self._workspace.patch:
            self.drawing.stop()
            HotspotDialog(self._context, patch, self.hotspot.offer).open()

    def _add_preset(self, key: str) -> None:
        self._workspace.actions.add_index_preset(key)
        self._on_indices_changed(f"Added {PRESETS[key].index.name}.")

    def _edit_indices(self) -> None:
        IndexDialog(self._context, self._on_indices_changed).open()

    def _on_indices_changed(self, outcome: str) -> None:
        self._workspace.refresh()
        self._workspace.hint.emit(outcome)

    def _case(self) -> str:
        """The shown image or, if Finish has led on from one and nothing is marked yet, that one."""
        patch, editor = self._workspace.patch, self._workspace.editor
        led_on = patch is None or (editor is not None and editor.reading.head is None)
        shown = patch.image.name if patch else ""
        return (self._finished_image if led_on else "") or shown

    def _choose_sheet(self) -> None:
        image, rater = self._case(), self._workspace.editing
        name = file_name(f"{Path(image).stem} sheet.html")
        folder = self._folder or home_of(self._workspace)
        if path := choose_target(self, f"Save the sheet of {image}", folder / name):
            write, self._folder = self._workspace.actions.write_case_sheet, path.parent
            self.bar.run(
                "Making the sheet…",
                lambda _: write(path, image, rater.name if rater else None, by="image"),
                lambda _: self._show_sheet(path),
            )

    def _show_sheet(self, path: Path) -> None:
        self.bar.say(f"Saved {path}.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))

    def _on_edited(self) -> None:
        editor = self._workspace.editor
        finished = editor and editor.reading.state == State.FINISHED
        self._finished_image = editor.patch.image.name if editor and finished else ""
        self._forget_sheet()

    def _forget_study(self) -> None:
        self._finished_image = ""

    def _forget_sheet(self) -> None:
        """The file that the bar names no longer shows what is on screen."""
        if self.bar.text:
            self.bar.say("")
