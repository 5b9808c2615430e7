"""Choosing the focal plane or the projection of a z-stack, which the study then records."""

from qtpy.QtWidgets import QCheckBox, QWidget

from napari_concord.model.planes import PROJECTIONS
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.fields import fill_combo, ignore_wheel, narrow_combo
from napari_concord.plugin.widgets.text import row, stack_in, tooltip

_TIP = (
    "Every rater, packet and model gets this picture. The maximum suits fluorescence, and the "
    "minimum bright field."
)


class PlaneChoice(QWidget):
    """Only for whoever runs the study: raters who saw different planes could not be compared."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._job = context.job()
        self.planes = narrow_combo(_TIP)
        self.for_all = QCheckBox("All z-stacks", toolTip=tooltip("Not only this image."))
        stack_in(self, row(self.planes, self.for_all))
        ignore_wheel(self.planes)
        self.planes.activated.connect(lambda _: self._choose())
        self._job.failed.connect(lambda _: self.refresh())

    def refresh(self) -> None:
        slide, patch = self._context.canvas.tissue.slide, self._workspace.patch
        self.setVisible(bool(slide and patch and slide.planes > 1 and self._workspace.is_in_charge))
        if slide and patch and not self.isHidden():
            items = [(f"{name.capitalize()} projection", key) for key, name in PROJECTIONS.items()]
            items += [(f"Plane {n} of {slide.planes}", str(n)) for n in range(1, slide.planes + 1)]
            fill_combo(self.planes, items, patch.image.plane or str(slide.usual_plane))

    def _choose(self) -> None:
        if patch := self._workspace.patch:
            actions, plane = self._workspace.actions, self.planes.currentData()
            images = () if self.for_all.isChecked() else patch.image.name
            self._job.start(lambda _: actions.set_plane(plane, images), self._on_chosen)

    def _on_chosen(self, _count: int) -> None:
        """The view stays, so that planes can be compared on one cell."""
        view = self._context.canvas.view
        box = view.box()
        width_um = ((box[1] - box[0]) * view.frame.scale).min() * view.frame.um_per_unit
        self._workspace.refresh()
        view.centre_on(box.mean(axis=0), width_um)
