"""The button on an image that is not yet in a study, and the drop that brings one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image
from psygnal import Signal
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import tell
from napari_concord.plugin import napari_private
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.waiting import wait_for
from napari_concord.plugin.files import choose_files, home_of
from napari_concord.plugin.slide_layer import layers_of
from napari_concord.plugin.start.dialog import AnnotateImageDialog
from napari_concord.plugin.start.source import DROPPED, lay_over_tissue, source_of
from napari_concord.plugin.widgets.text import MAIN_BUTTON_STYLE, button
from napari_concord.slides import is_image, open_slide
from napari_concord.slides.opening import IMAGE_SUFFIXES, is_dicom_annotations, one_per_slide

_FROM_BOTTOM_PX = 24
_ZOOMED_IN = 0.5  # of the image's sides; a wider view is just the whole image


class ImageOffer(QWidget):
    """It lies on the canvas after a slide is opened, until it is used or clicked away.

    In a window that Concord opened it also takes dropped images, so that napari does not ask
    which plugin should read them.
    """

    changed = Signal()  # `layer` may be another

    def __init__(self, context: WindowContext) -> None:
        self._canvas = napari_private.canvas_widget(context.viewer)
        super().__init__(self._canvas)
        self._context, self._viewer = context, context.viewer
        self._wanted = False
        self.annotate = button("", context.guarded(self.start))
        self.annotate.setStyleSheet(f"{MAIN_BUTTON_STYLE}; padding: 10px 22px")
        self.dismiss = button("✕", partial(self.want, False), "Only look at it.")
        self.dismiss.setStyleSheet("padding: 10px")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.annotate)
        layout.addWidget(self.dismiss)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.hide()
        takers = [each for each in context.window.findChildren(QWidget) if each.acceptDrops()]
        for widget in (self._canvas, *takers):
            widget.installEventFilter(self)
        layers = self._viewer.layers
        for event in (layers.events.inserted, layers.events.removed):
            event.connect(self._follow)
        context.workspace.opened.connect(self._on_opened)

    @classmethod
    def of(cls, context: WindowContext) -> "ImageOffer":
        """The window's own, made on first use."""
        return napari_private.canvas_widget(context.viewer).findChild(cls) or cls(context)

    @property
    def layer(self) -> Image | None:
        """The user's image that is selected, or else their topmost one on show."""
        layers, owns = self._viewer.layers, self._context.canvas.owns
        own = [each for each in layers if isinstance(each, Image) and not owns(each)]
        shown = [each for each in own if each.visible]
        return (
            layers.selection.active if layers.selection.active in shown else (shown or [None])[-1]
        )

    def want(self, wanted: bool = True) -> None:
        self._wanted = wanted
        self._follow()

    def choose(self) -> None:
        kinds, start = {"Images and slides": IMAGE_SUFFIXES}, home_of(self._context.workspace)
        if paths := choose_files(self._context.window, "Open an image", start, kinds):
            self.open(paths)

    def open(self, paths: Sequence[Path]) -> None:
        """Show the first in place of whatever was dropped before, and offer them all."""

        def read(_: Progress) -> list[tuple[Any, dict[str, Any]]]:
            slide = open_slide(paths[0])
            tell(*slide.unshown)
            layers, files = layers_of(slide), tuple(one_per_slide(paths))
            for data, options in layers:
                options["metadata"] = {DROPPED: files}
                if options["multiscale"]:
                    data[-1] = data[-1][:]  # napari would read it on the window's thread
            return layers

        with self._context.workspace.reporting():
            try:
                layers = wait_for(self._context, "Opening…", read)
            except Cancelled:
                return
            self._remove_dropped()
            self._context.workspace.problem.emit("")
            for data, options in layers:
                self._viewer.add_image(data, **options)
            self._viewer.fit_to_view()
            self.want()

    def start(self) -> None:
        if (layer := self.layer) is None:
            raise ConcordError("Open an image first, or drop one on the window.")
        source = source_of(self._viewer, layer)
        try:
            source = wait_for(self._context, "Opening…", lambda _: source.checked())
        except Cancelled:
            return
        on_shown = partial(self._take_place_of, layer, self._close_up(layer, source.size))
        dialog = AnnotateImageDialog(self._context, source, on_shown)
        dialog.rejected.connect(self._follow)
        self.hide()
        dialog.open()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and watched is self._canvas:
            self._place()
        elif event.type() == QEvent.Type.Drop and isinstance(event, QDropEvent):
            context = self._context
            paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
            are_images = all(is_image(each) and not is_dicom_annotations(each) for each in paths)
            is_ours = context.is_own_window and context.workspace.study is None
            if paths and are_images and is_ours and not event.modifiers():
                event.accept()
                self.open(paths)
                return True
        return False

    def _close_up(self, layer: Image, size: tuple[int, int]) -> tuple[np.ndarray, float] | None:
        """The pixel in the middle and the zoom, if the user has already gone somewhere."""
        camera, extent = self._viewer.scene.camera, np.ptp(layer.extent.world, axis=0)[-1]
        zoom = camera.zoom * extent / size[0]
        spans = np.divide((self._canvas.width(), self._canvas.height()), zoom) / size
        middle = layer.world_to_data((*self._viewer.dims.point[:-2], *camera.center[-2:]))
        return (np.array(middle)[:-3:-1], zoom) if spans.min() < _ZOOMED_IN else None

    def _take_place_of(self, layer: Image, close_up: tuple[np.ndarray, float] | None) -> None:
        """The study draws the tissue itself, without making the window wait for it."""
        patch, view = self._context.workspace.patch, self._context.canvas.view
        if layer in self._viewer.layers:
            for each in self._viewer.layers:  # a file's channels are layers of their own
                same_file = layer.source.path and each.source.path == layer.source.path
                if each is layer or (same_file and isinstance(each, Image)):
                    each.visible = False
            if patch and DROPPED not in layer.metadata:
                lay_over_tissue(self._viewer, layer, (patch.image.mpp_x, patch.image.mpp_y))
        self._remove_dropped()
        self.want(False)
        self._viewer.dims.ndisplay = 2
        if patch and close_up:
            view.centre_on(close_up[0])
            view.magnify(view.magnification * close_up[1] / view.zoom)
        elif patch:
            self._context.canvas.fit_patch()

    def _remove_dropped(self) -> None:
        for layer in [each for each in self._viewer.layers if DROPPED in each.metadata]:
            self._viewer.layers.remove(layer)

    def _on_opened(self) -> None:
        self._remove_dropped()
        self.want(False)

    def _follow(self, *_: object) -> None:
        if self._context.closed:
            return
        layer, workspace = self.layer, self._context.workspace
        if layer is not None and self._wanted and (workspace.is_informal or not workspace.study):
            count = len(layer.metadata.get(DROPPED, ()))
            subject = f"these {count:,} images" if count > 1 else "this image"
            self.annotate.setText(f"Annotate {subject}")
            self._place()
            self.show()
            self.raise_()
        else:
            self.hide()
        self.changed.emit()

    def _place(self) -> None:
        self.adjustSize()
        room = self._canvas.size() - self.size()
        self.move(room.width() // 2, room.height() - _FROM_BOTTOM_PX)
