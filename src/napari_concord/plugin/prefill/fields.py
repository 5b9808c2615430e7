"""Stepping through a patch one field of view at a time, so that no part goes unchecked."""

import numpy as np

from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext

_FIELD_UM = 120.0
_OVERLAP = 1.15  # a cell on the edge of one field is whole in the next


class Fields:
    """The fields run to and fro, so each lies beside the last."""

    def __init__(self, context: WindowContext) -> None:
        self._context = context
        self._current: int | None = None
        context.workspace.patch_shown.connect(self._forget)

    def step(self, by: int) -> None:
        """Past either end, the whole patch is shown again."""
        workspace, canvas = self._context.workspace, self._context.canvas
        patch = workspace.patch
        box = patch_box(patch) if patch else None
        if patch is None or box is None:
            return
        extent_um = (box[1] - box[0]) * (patch.image.mpp_x, patch.image.mpp_y)
        columns, rows = np.ceil(extent_um / _FIELD_UM).astype(int).tolist()
        count = columns * rows
        first = 0 if by > 0 else count - 1
        number = first if self._current is None else self._current + by
        if not 0 <= number < count:
            self._forget()
            canvas.fit_patch()
            workspace.hint.emit("That was the last field." if by > 0 else "The whole patch")
            return
        self._current = number
        canvas.view.fit(_field(box, columns, rows, number))
        workspace.hint.emit(f"Field {number + 1:,} of {count:,}")

    def _forget(self) -> None:
        self._current = None


def _field(box: XY, columns: int, rows: int, number: int) -> XY:
    row, column = divmod(number, columns)
    size = (box[1] - box[0]) / (columns, rows)
    centre = box[0] + size * (np.array([columns - 1 - column if row % 2 else column, row]) + 0.5)
    return np.array([centre - size * _OVERLAP / 2, centre + size * _OVERLAP / 2])
