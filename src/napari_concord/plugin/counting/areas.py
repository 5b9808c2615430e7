"""Asking for the area of a circle."""

from collections.abc import Callable

from qtpy.QtWidgets import QComboBox, QCompleter

from napari_concord.model.errors import ConcordError
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets.fields import typed_number
from napari_concord.plugin.widgets.text import tooltip

USUAL_AREAS_MM2 = (0.237, 2.0)


class AreaField(QComboBox):
    def __init__(self) -> None:
        super().__init__(editable=True)
        self.setCompleter(QCompleter(self))  # an empty one, or 0.2 would become 0.237
        self.setToolTip(tooltip("0.237 mm² is one high-power field, 0.55 mm across."))
        self.addItems([f"{each:g}" for each in USUAL_AREAS_MM2])

    def value(self) -> float:
        text = self.currentText().strip().removesuffix("mm²").removesuffix("mm2")
        if area_mm2 := typed_number(text, "area", "0.237"):
            return area_mm2
        raise ConcordError("Type an area above 0 mm².")


class AreaDialog(FormDialog):
    def __init__(self, context: WindowContext, on_done: Callable[[float], object]) -> None:
        super().__init__(context, "A circle", "Place it")
        self.area, self._on_done = AreaField(), on_done
        self.form.addRow("Area in mm²", self.area)
        self.submit = self._submit

    def _submit(self) -> None:
        self._on_done(self.area.value())
        self.accept()
