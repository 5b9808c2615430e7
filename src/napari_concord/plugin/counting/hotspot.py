"""A reading's density map and hotspot, and the offer to count there."""

from collections.abc import Callable
from functools import partial

import numpy as np
import shapely
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_concord.api.hotspots import Hotspot, searchable_readings
from napari_concord.model.entities import Kind, Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.areas import AreaField
from napari_concord.plugin.counting.heat_map import heat_map
from napari_concord.plugin.counting.region_edits import RegionEdits
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import button, label, row, stack_in
from napari_concord.store.indices import indices_of

_OUTLINE = "#00e5ff"


class HotspotDialog(FormDialog):
    def __init__(
        self, context: WindowContext, patch: Patch, on_done: Callable[[Hotspot, float], object]
    ) -> None:
        workspace = context.workspace
        assert workspace.study
        raters = [
            each
            for each in searchable_readings(workspace.study, patch)
            # A reference, or a model that is the anchor, holds the answers.
            if workspace.is_lead
            or (each.kind != Kind.REFERENCE and each.id != workspace.settings.anchor_id)
        ]
        if not raters:
            raise ConcordError(
                "Nobody has marked cells here yet. To have a model read the slide, press "
                "“Pre-fill all patches” under “Packets” in the Study dock's Campaign tab."
            )
        intro = "Map how dense the cells are, and find the circle that holds the most."
        super().__init__(context, "Hotspot", "Find it", intro)
        self._patch, self._on_done = patch, on_done
        self.rater = fields.choice((workspace.rater_name(each.id), each.name) for each in raters)
        indices = indices_of(workspace.settings, workspace.classes)
        groups = [each.numerator for each in indices] + [(each.name,) for each in workspace.classes]
        offered = [(" + ".join(each), list(each)) for each in dict.fromkeys(groups)]
        self.classes = fields.choice([*offered, ("All classes", [])])
        self.area = AreaField()
        self.form.addRow("Cells found by", self.rater)
        self.form.addRow("Class", self.classes)
        self.form.addRow("Area in mm²", self.area)
        self.submit = self._find

    def _find(self) -> None:
        area_mm2 = self.area.value()
        find = partial(
            self.workspace.actions.find_hotspot,
            *(self._patch.name, area_mm2),
            rater=self.rater.currentData(),
            classes=self.classes.currentData(),
        )
        self.run("Searching…", lambda _: find(), lambda found: self._on_done(found, area_mm2))


class HotspotOffer(QWidget):
    """Takes no room until there is a hotspot."""

    def __init__(self, context: WindowContext, edits: RegionEdits) -> None:
        super().__init__()
        self.hotspot: Hotspot | None = None
        self._workspace, self._canvas, self._edits = context.workspace, context.canvas, edits
        self._map = context.canvas.picture("density map")
        self._outline = context.canvas.lines("hotspot")
        self.text = label()
        self.accept_button = button(
            "Count in it", context.guarded(self._accept), "It replaces other regions to count in."
        )
        self.dismiss_button = button("Dismiss", self.dismiss)
        for each in (self.accept_button, self.dismiss_button):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        stack_in(self, self.text, row(self.accept_button, self.dismiss_button)).setSpacing(4)
        self._workspace.patch_shown.connect(self.dismiss)
        self._workspace.regions_changed.connect(self.dismiss)
        self.hide()

    def offer(self, hotspot: Hotspot, circle_mm2: float) -> None:
        patch = self._workspace.patch
        if patch is None or patch.name != hotspot.patch:
            return
        self.hotspot, xy = hotspot, xy_of(hotspot.points)
        box = patch_box(patch)
        box = np.array([xy.min(axis=0) - 1, xy.max(axis=0) + 1]) if box is None else box
        radius_px = 1000 * np.sqrt(circle_mm2 / np.pi) / patch.image.mpp_x
        self._map.show(heat_map(xy, box, radius_px), box)
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(hotspot.shape)))
        sides = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings])
        self._outline.show(sides[:, 0], sides[:, 1], _OUTLINE)
        self._canvas.fit_patch()
        self.text.setText(f"Hotspot: {hotspot}. On the map, yellow is densest.")
        self.show()

    def dismiss(self) -> None:
        self.hotspot = None
        self._map.clear()
        self._outline.clear()
        self.hide()

    def _accept(self) -> None:
        if hotspot := self.hotspot:
            self._edits.make(lambda _: self._workspace.actions.count_in_hotspot(hotspot))
            corners = np.reshape(hotspot.shape.bounds, (2, 2))
            self._canvas.view.fit(corners)
