"""Which accepted proposals have been on screen large enough to be judged."""

import numpy as np
from numpy.typing import NDArray

from napari_concord.model.entities import State
from napari_concord.model.points import Origin, Points
from napari_concord.plugin.canvas.view import within
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.seen_area import SeenArea
from napari_concord.plugin.prefill.fields import FIELD_SPAN_UM
from napari_concord.plugin.prefill.offer import Offer

_CLOSE_MAGNIFICATION = 30  # so that a lymphocyte is about 20 pixels across


class CloseLooks:
    """A field that was seen before the proposals came says nothing of them, so cells are counted.

    It lasts while the study is open. A cell is known by its position, which accepting keeps.
    """

    def __init__(self, context: WindowContext, offer: Offer) -> None:
        self._workspace, self._canvas, self._offer = context.workspace, context.canvas, offer
        self._seen: dict[str, NDArray[np.complex128]] = {}  # by reading
        SeenArea.of(context).looked.connect(self.look)
        context.workspace.closing.connect(self._forget)

    def look(self) -> None:
        editor, view = self._workspace.editor, self._canvas.view
        if not (editor and editor.reading.assisted):
            return
        span_um = np.ptp(view.box(), axis=0).min() * view.frame.um_per_px
        # In a small window, a field is as close as stepping gets.
        if view.magnification >= _CLOSE_MAGNIFICATION or span_um <= FIELD_SPAN_UM:
            own = self._canvas.raters.editable
            own = own[(own["origin"] == Origin.ACCEPTED) & within(own["x"], own["y"], view.box())]
            now = _places(np.concatenate([own, self._offer.in_view]))
            uuid = editor.reading.uuid
            self._seen[uuid] = np.union1d(self._seen.get(uuid, now), now)

    def unseen(self) -> int:
        """Of a reading that was finished before, nothing is asked again."""
        editor = self._workspace.editor
        if editor is None or editor.reading.state == State.FINISHED:
            return 0
        self.look()
        points = area.counted(editor.points) if (area := self._workspace.area) else editor.points
        accepted = _places(points[points["origin"] == Origin.ACCEPTED])
        return int((~np.isin(accepted, self._seen.get(editor.reading.uuid, []))).sum())

    def _forget(self) -> None:
        self._seen = {}


def _places(points: Points) -> NDArray[np.complex128]:
    return points["x"] + 1j * points["y"]
