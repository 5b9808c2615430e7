"""Taking another tool's Points or Labels layer as the proposals."""

from collections.abc import Callable
from enum import StrEnum

import numpy as np
from napari.layers import Labels, Layer, Points
from qtpy.QtWidgets import QLineEdit

from napari_concord.detector.given import centroids
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.plugin.canvas.frame import Frame
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.canvas.placement import in_frame, in_world, um_per_unit
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets.fields import choice

_INTRO = "The layer is recorded as a model's reading. Each label becomes a point at its centroid."
_NO_LAYER = (
    "No Points or Labels layer of your own is open. Run a tool such as StarDist or Cellpose on "
    "the image, or drop its result on the window."
)


class Placing(StrEnum):
    SHOWN = "Where the layer lies on the tissue"
    PATCH = "Pixels of this patch"
    IMAGE = "Pixels of the whole image"


class LayerDialog(FormDialog):
    """`on_added` gets the name of the model that now holds the layer's cells."""

    def __init__(self, context: WindowContext, on_added: Callable[[str], object]) -> None:
        self._layers = [
            each
            for each in reversed(context.viewer.layers)
            if isinstance(each, Points | Labels) and not context.canvas.owns(each)
        ]
        if not self._layers:
            raise ConcordError(_NO_LAYER)
        if context.workspace.patch is None:
            raise ConcordError("Open the patch that the layer lies on.")
        super().__init__(context, "Proposals from a layer", "Use as proposals", _INTRO)
        self._on_added, self._patch = on_added, context.workspace.patch
        self.layer = choice((each.name, place) for place, each in enumerate(self._layers))
        self.name, self.classes = QLineEdit(), choice([])
        self.placing = choice((each.value, each.value) for each in Placing)
        self.whole_image = choice([("This patch", False), ("Every patch of this image", True)])
        self.form.addRow("Layer", self.layer)
        self.form.addRow("Model's name", self.name)
        self.form.addRow("Class", self.classes)
        self.form.addRow("Positions", self.placing)
        self.form.addRow("It covers", self.whole_image)
        # An annotator's canvas is laid out from the patch's corner, and shows no other patch.
        self.form.setRowVisible(self.whole_image, self.workspace.is_lead)
        self.layer.currentIndexChanged.connect(self._on_layer_chosen)
        self.submit = self._add
        self._on_layer_chosen()

    def _on_layer_chosen(self, *_: object) -> None:
        layer = self._layers[self.layer.currentIndex()]
        self.name.setText(layer.name)
        names = [each.name for each in self.workspace.classes]
        features = layer.features if isinstance(layer, Points) else {}
        # A column that holds something other than classes is not offered.
        columns = [own for own in features if features[own].astype(str).isin(names).any()]
        self.classes.clear()
        self.classes.addItems([f"From its column “{own}”" for own in columns])
        self.classes.addItems([f"All {own}" for own in names])
        self._columns = columns
        self.placing.setCurrentText(_likely_placing(layer, self._patch).value)

    def _add(self) -> None:
        layer, patch, workspace = (
            self._layers[self.layer.currentIndex()],
            self._patch,
            self.workspace,
        )
        assert workspace.study
        if not workspace.classes:
            raise ConcordError("The study has no classes yet.")
        name, place = self.name.text(), self.classes.currentIndex() - len(self._columns)
        classes: str | list[str]
        if place < 0:
            classes = layer.features[self._columns[place]].astype(str).tolist()
        else:
            classes = workspace.classes[place].name
        find = _finder(layer)
        origin, axes = _to_image(
            layer, Placing(self.placing.currentData()), patch, self.context.canvas.view.frame
        )
        whole_image = self.whole_image.currentData()
        patches = workspace.study.patches(image_id=patch.image.id) if whole_image else [patch]
        add = workspace.actions.add_proposals

        def work(progress: Progress) -> int:
            xy = find() @ axes + origin
            progress(1, 2)
            return add(name, [each.name for each in patches], points=xy, classes=classes)

        def on_done(_: int) -> None:
            layer.visible = False  # the crosses take its place
            workspace.refresh(readings=True)
            self._on_added(name)

        self.run("Reading the layer…", work, on_done)


def _likely_placing(layer: Layer, patch: Patch) -> Placing:
    """A layer with no scale, shift or unit was made from bare pixels, and is drawn too large."""
    probe = np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)])
    if um_per_unit(layer) or not np.allclose(in_world(layer, probe), probe):
        return Placing.SHOWN
    if isinstance(layer, Labels):
        fits = tuple(layer.level_shapes[0][-2:]) == (patch.height, patch.width)
    else:
        fits = not patch.holds(layer.data[:, :-3:-1]).any()
    return Placing.PATCH if fits else Placing.IMAGE


def _finder(layer: Layer) -> Callable[[], XY]:
    """What gives the layer's cells in its own data's units, x first. It suits a worker."""
    if isinstance(layer, Labels):
        labels = layer.data[0] if layer.multiscale else layer.data
        planes = int(np.prod(labels.shape[:-2]))
    else:
        data = np.array(layer.data, float)
        planes = len(np.unique(data[:, :-2], axis=0)) if layer.ndim > 2 else 1
    if planes > 1:
        raise ConcordError(f"'{layer.name}' has {planes:,} planes, and proposals lie in one.")
    if isinstance(layer, Labels):
        return lambda: centroids(labels[(0,) * (layer.ndim - 2)] if layer.ndim > 2 else labels)
    return lambda: data[:, :-3:-1]


def _to_image(layer: Layer, placing: Placing, patch: Patch, frame: Frame) -> tuple[XY, XY]:
    """Where the layer's zero lies in the image, and a step along its x and along its y."""
    if placing != Placing.SHOWN:
        return np.array((patch.x, patch.y) if placing == Placing.PATCH else (0, 0)), np.eye(2)
    steps = np.eye(layer.ndim)
    probe = np.array([np.zeros(layer.ndim), steps[-1], steps[-2]])
    origin, *ends = in_frame(layer, in_world(layer, probe), frame)
    return origin, np.array(ends) - origin
