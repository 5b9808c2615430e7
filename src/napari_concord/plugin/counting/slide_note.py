"""The warning that a slide's densities are over all of it, and the quickest remedy."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_concord.detector.prefill import is_slide
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.counting.live_counts import LiveCounts
from napari_concord.plugin.widgets.notices import WARNING_STYLE
from napari_concord.plugin.widgets.text import button, label, stack_in

_TIP = "Make what is on screen the counted area. Region adds further fields, or other shapes."


class SlideNote(QWidget):
    """One field's cells over a whole slide's area would be a density that is far too low."""

    def __init__(self, context: WindowContext, count_in_view: Callable[[], object]) -> None:
        super().__init__()
        self._workspace, self._live = context.workspace, LiveCounts.of(context)
        self.text = label()
        self.text.setStyleSheet(WARNING_STYLE)
        self.button = button("Count in this view only", context.guarded(count_in_view), _TIP)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        stack_in(self, self.text, self.button).setSpacing(2)
        self._workspace.editor_changed.connect(self._follow)
        self._workspace.regions_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        workspace = self._workspace
        patch, area = workspace.patch, workspace.area
        is_due = bool(
            workspace.is_in_charge and patch and is_slide(patch) and area and not area.regions
        )
        self.setHidden(not is_due)
        if is_due:
            self.text.setText(
                f"Densities are over the whole image, {self._live.area_mm2:,.1f} mm² with its "
                "glass. They are too low unless you count all of it."
            )
