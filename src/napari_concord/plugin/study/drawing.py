"""The patches of the shown image, outlined on it, and drawing new ones with the mouse."""

import numpy as np
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_concord.model.entities import Image, Patch
from napari_concord.model.errors import ConcordError
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY, Action, Mode
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.study.patch_dialogs import SideField
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import confirm, label, tooltip

_KEPT, _EXCLUDED, _NEW = "#00c8ff", "#707070", "#00b341"
_SMALLEST_SIDE_PX = 16  # less is a slip of the hand
_REACH_PX = 8  # on screen, so that a patch can be hit on a slide of any size
_HELP = (
    "Drag a rectangle, or click for a square of the side below. Right-click removes a patch, "
    "right-drag pans, and Esc ends."
)


def _outline(boxes: XY) -> tuple[XY, XY]:
    """The starts and ends of the sides of boxes, shape (n, 2, 2)."""
    corners = boxes.reshape(-1, 2, 2)[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
    return corners, np.roll(corners, 1, axis=1)


class _Band:
    """A rectangle that is being dragged out."""

    def __init__(self, drawing: "Drawing", context: WindowContext, start: XY) -> None:
        self._drawing, self._context, self._start = drawing, context, start

    def move(self, xy: XY) -> None:
        canvas = self._context.canvas
        canvas.lines("new patch").show(*_outline(np.array([self._start, xy])), _NEW)
        width, height = size_px = np.abs(xy - self._start)
        across_um, down_um = size_px * canvas.view.frame.scale
        self._context.workspace.hint.emit(
            f"{width:,.0f} × {height:,.0f} pixels, {across_um:,.0f} × {down_um:,.0f} µm"
        )

    def drop(self, xy: XY) -> None:
        self._context.canvas.lines("new patch").clear()
        near, far = np.sort([self._start, xy], axis=0)
        self._drawing.add(near, far - near)


class Drawing(QWidget):
    """Shows its options while `toggle`, which the owner places, is down."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._active = False
        self._patches: list[Patch] = []
        self._just_drawn: set[str] = set()
        self._boxes = np.empty((0, 2, 2))
        self.toggle = QPushButton("Draw", checkable=True)
        self.toggle.setToolTip(tooltip("Draw patches on the shown slide with the mouse."))
        self.toggle.toggled.connect(self._on_toggled)
        self.side, self.set = SideField(), fields.set_choice()
        self.side.widget.layout().addWidget(self.set)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(label(_HELP))
        layout.addWidget(self.side.widget)
        self.hide()
        stop = Action("study.stop_drawing", "Stop drawing", ("Esc",), self.toggle.toggle)
        self._mode = Mode("Draw patches", stop)
        self._mode.on_grab = lambda xy: _Band(self, context, xy)
        self._mode.on_click, self._mode.on_right_click = self._stamp, self._remove
        self._browsing = Mode("Patches", background=True)
        self._browsing.on_click = self._visit
        self._workspace.patch_shown.connect(self._show_outlines)
        self._workspace.structure_changed.connect(self._show_outlines)

    def set_active(self, active: bool) -> None:
        self._active = active
        self._show_outlines()

    def fit_slide(self) -> None:
        image = self._image()
        if image and image.width and image.height:
            self._context.canvas.view.fit([(0, 0), (image.width, image.height)])

    def add(self, corner: XY, size: XY) -> None:
        """Add the part of a box that lies on the shown image, given by its outer corner."""
        image = self._image()
        assert image
        edges = np.floor(np.array([corner, corner + size]) + 1).astype(int)
        (x, y), (right, bottom) = edges.clip(0, [image.width or 0, image.height or 0]).tolist()
        if min(right - x, bottom - y) < _SMALLEST_SIDE_PX:
            self._workspace.hint.emit(
                f"A patch must lie on the image, and be at least {_SMALLEST_SIDE_PX} pixels across."
            )
            return
        name = self._workspace.actions.add_patch(
            image.name, x, y, right - x, bottom - y, set=fields.chosen_set(self.set)
        )
        self._just_drawn.add(name)
        self._stay_on(image)
        self._workspace.hint.emit(f"Added {name}")

    def _image(self) -> Image | None:
        patch = self._workspace.patch
        return patch.image if patch and patch.image.path else None

    def _on_toggled(self, drawing: bool) -> None:
        self.setVisible(drawing)
        self._context.modes.set_active(self._mode, drawing)
        if not drawing:
            self._just_drawn.clear()
            self._context.mouse.let_go()
            self._context.canvas.lines("new patch").clear()

    def _show_outlines(self) -> None:
        study, image = self._workspace.study, self._image() if self._active else None
        self.toggle.setEnabled(image is not None)
        if image is None:
            self.toggle.setChecked(False)
        if (image is not None) != self._context.modes.is_active(self._browsing):
            self._context.modes.set_active(self._browsing, image is not None)
        found = study.patches(with_excluded=True, image_id=image.id) if study and image else []
        self._patches = [patch for patch in found if not patch.is_whole]
        self._boxes = np.array([patch_box(patch) for patch in self._patches]).reshape(-1, 2, 2)
        shown_id = self._workspace.patch.id if self._workspace.patch else None
        others = [at for at, patch in enumerate(self._patches) if patch.id != shown_id]
        colours = [_EXCLUDED if self._patches[at].excluded else _KEPT for at in others]
        self._context.canvas.lines("patches of the study").show(
            *_outline(self._boxes[others]), np.repeat(colours, 4)
        )

    def _at(self, xy: XY) -> Patch | None:
        """The smallest patch there, so that one inside another can be reached."""
        sides = np.ptp(self._boxes, axis=1)
        reach = np.maximum(sides / 2, _REACH_PX / self._context.canvas.view.zoom)
        hit = np.flatnonzero((np.abs(self._boxes.mean(axis=1) - xy) <= reach).all(axis=1))
        return self._patches[hit[sides[hit].prod(axis=1).argmin()]] if len(hit) else None

    def _visit(self, xy: XY) -> None:
        if patch := self._at(xy):
            self._workspace.show(patch)

    def _stamp(self, xy: XY) -> None:
        """A square near the edge is pushed onto the image, so that all are one size."""
        image = self._image()
        assert image
        size, whole = np.array(self.side.pixels(image)), np.array([image.width, image.height])
        if (size >= whole).all():
            raise ConcordError(f"A square of that side would cover all of '{image.name}'.")
        on_image = ((xy >= 0) & (xy <= whole)).all()
        corner = np.minimum(xy - size / 2, whole - size - 0.5).clip(-0.5)
        self.add(corner, size * on_image)

    def _remove(self, xy: XY) -> None:
        """A right-click may be a pan that did not move, so it asks about an earlier patch."""
        patch = self._at(xy)
        if patch and (
            patch.name in self._just_drawn or confirm(self, f"Remove '{patch.name}'?", "Remove")
        ):
            self._workspace.actions.remove_patches(patch.name)
            self._stay_on(patch.image)
            self._workspace.hint.emit(f"Removed {patch.name}")

    def _stay_on(self, image: Image) -> None:
        """The shown patch may be gone, as the whole image is once a patch is drawn on it."""
        workspace, view = self._workspace, self._context.canvas.view
        assert workspace.study
        assert workspace.patch
        left = workspace.study.patches(with_excluded=True, image_id=image.id)
        if all(patch.id != workspace.patch.id for patch in left):
            box = view.box()
            workspace.show(left[-1])
            view.centre_on(box.mean(axis=0), (np.ptp(box, axis=0) * view.frame.scale).min())
        workspace.refresh()
