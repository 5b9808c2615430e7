"""Markers on the canvas, with the legend that filters them and the buttons that step through."""

from collections.abc import Sequence

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import (
    QComboBox,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from napari_concord.agreement.crowd import Ints, Mask
from napari_concord.model.indices import Index
from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.review.callout import Callout
from napari_concord.plugin.review.cell_markers import PAIR_STYLES, CellMarkers, moving
from napari_concord.plugin.review.legend import legend_button
from napari_concord.plugin.widgets.text import button, label, row, tooltip

_CLOSE_UP_UM = 90.0
_SIGHTS = "#ffff00"
_SIGHTS_SPAN = 1.4, 2.6  # in marker sizes from the cell, which leaves it in full view
_AXES = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
_ICON_CHARACTERS = 2
_HOVER_MS = 150
_HOVER_PX = 10  # on screen, however small the markers are


class Overlay(QWidget):
    """Draws nothing until it is given markers."""

    ran_out = Signal(bool)  # a step found no next disagreement; True if the last one said so too

    def __init__(self, context: WindowContext, name: str) -> None:
        super().__init__()
        self.markers: CellMarkers | None = None
        self.focus: int | None = None  # the marker that was stepped to
        self._hovered: int | None = None
        self._at_end = False
        self._context = context
        self._classes: Sequence[str] | None = None
        self._index: Index | None = None  # the list of classes then ends with an entry for it
        self._about_index = ""
        self.callout = Callout(napari_private.canvas_widget(context.viewer))
        self._layer = context.canvas.markers(name)
        self._lines = context.canvas.lines(f"{name} partners")
        self.legend = [legend_button(style) for style in PAIR_STYLES]
        self._legend_row = row(*self.legend)
        for entry in self.legend:
            entry.toggled.connect(lambda _: self._draw())
        self.only_class = QComboBox(toolTip=tooltip("Show only the cells of one class."))
        self.only_class.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.only_class.activated.connect(lambda _: self._draw())
        self.back = button("◀", lambda: self.step(-1), "The previous disagreement")
        self.forward = button("▶", lambda: self.step(1), "The next disagreement")
        self.place, self.detail = label(), _TwoLines()
        self.place.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.place.setWordWrap(False)
        steps = row(self.only_class, self.back, self.place, self.forward)
        for position, stretch in enumerate((3, 1, 4, 1)):
            steps.layout().setStretch(position, stretch)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (self._legend_row, steps, self.detail):
            layout.addWidget(widget)
        self._resting = QTimer(self, singleShot=True, interval=_HOVER_MS)
        self._resting.timeout.connect(self._tell_hovered)
        context.mouse.hovered.connect(self._on_hovered)
        context.canvas.view.moved.connect(self._on_view_moved)
        context.canvas.view.settled.connect(self._tell)
        context.modes.changed.connect(self._tell)
        self.set_classes([])
        self.show_markers(None)

    def set_classes(self, names: Sequence[str]) -> None:
        """The classes that the markers' labels count in."""
        if names != self._classes:
            self._classes, self._index, self._about_index = names, None, ""
            self.only_class.clear()
            self.only_class.addItems(["All classes", *names])

    def show_index(self, index: Index, about: str) -> None:
        """Narrow the markers to the cells that move an index, until another entry is chosen."""
        self.drop_index()
        self._index, self._about_index = index, about
        self.only_class.addItem(f"Moves {index.name}")
        self.only_class.setCurrentIndex(self.only_class.count() - 1)
        if self.markers:
            self._draw()

    def drop_index(self) -> None:
        if self._index is not None:
            if self._shown_index():
                self.only_class.setCurrentIndex(0)
            self.only_class.removeItem(self.only_class.count() - 1)
            self._index, self._about_index = None, ""
            if self.markers:
                self._draw()

    def show_markers(
        self, markers: CellMarkers | None, why_not: str = "", *, same: bool = False
    ) -> None:
        """With `same`, these are the last markers after an edit, and stepping carries on."""
        before = self.markers.xy[self.focus] if self.markers and self.focus is not None else None
        self.markers, self.focus, self._at_end = markers, None, self._at_end and same
        if markers and same and before is not None:
            self.focus = self._nearest(before, np.ones(len(markers.xy), bool), _CLOSE_UP_UM)
        self._draw()
        if markers is None:
            self.detail.setText(why_not)

    def remove_layers(self) -> None:
        """They come back with the next markers."""
        self._layer.remove()
        self._lines.remove()

    def step(self, by: int) -> None:
        """Centre the next or the previous disagreement that the legend lets through."""
        route = self._route()
        if self.markers is None:
            return
        rank = np.argsort(self.markers.order)
        here = rank[self.focus] if self.focus is not None else -1 if by > 0 else len(rank)
        ahead = np.searchsorted(rank[route], here, "right" if by > 0 else "left") - (by < 0)
        if ahead < 0:
            self._context.workspace.hint.emit("There is no disagreement before this on the patch.")
            return
        if ahead == len(route):
            again, self._at_end = self._at_end, True
            self.ran_out.emit(again)
            return
        # The user's own zoom is kept from the second step on.
        view = self._context.canvas.view
        width_um = np.ptp(view.box(), axis=0).min() * view.frame.um_per_px
        zoom_in = self.focus is None and width_um > _CLOSE_UP_UM
        self.focus, self._at_end = int(route[ahead]), False
        view.centre_on(self.markers.xy[self.focus], _CLOSE_UP_UM if zoom_in else None)
        self._draw()

    def start_over(self) -> None:
        self.focus = None
        if len(self._route()):
            self.step(1)

    def pick(self, xy: XY) -> None:
        """Describe the cell at a position, and step on from there."""
        self.focus, self._at_end = self._pointed_at(xy), False
        self._draw()

    def shown(self) -> Mask:
        """Which markers the legend lets through."""
        assert self.markers
        return self._of_class() & np.array([b.isChecked() for b in self.legend])[self.markers.style]

    def _shown_index(self) -> Index | None:
        box = self.only_class
        return self._index if box.currentIndex() == box.count() - 1 else None

    def _of_class(self) -> Mask:
        assert self.markers
        if index := self._shown_index():
            return moving(self.markers, index, self._classes or ())
        wanted = self.only_class.currentIndex() - 1
        return (self.markers.classes == wanted).any(axis=1) | (wanted < 0)

    def _route(self) -> Ints:
        if self.markers is None:
            return np.empty(0, np.int64)
        order = self.markers.order
        return order[(self.shown() & (self.markers.style > 0))[order]]

    def _draw(self) -> None:
        self._hovered = None
        self._describe()
        self._tell()
        markers = self.markers
        if markers is None:
            self._layer.clear()
            self._lines.clear()
            return
        rows = np.flatnonzero(self.shown())
        colours = transform_color([each.colour for each in markers.styles])[markers.style]
        symbols = np.array([each.symbol for each in markers.styles])[markers.style[rows]]
        sizes = np.array([each.size for each in markers.styles])[markers.style] * markers.scale
        text = None if markers.text is None else np.array(markers.text, str)[rows]
        self._layer.show(markers.xy[rows], colours[rows], symbols, sizes[rows], text)
        joined = rows[~np.isnan(markers.partner_xy[rows, 0])]
        lines = [(markers.xy[joined], markers.partner_xy[joined], colours[joined])]
        if self.focus is not None:
            lines.append(self._sights(markers.xy[self.focus]))
        self._lines.show(*map(np.concatenate, zip(*lines, strict=True)))

    def _sights(self, xy: XY) -> tuple[XY, XY, XY]:
        """Four lines that point at a cell."""
        canvas = self._context.canvas
        steps = _AXES * canvas.marker_um / canvas.view.frame.um_per_px
        near, far = _SIGHTS_SPAN
        return xy + near * steps, xy + far * steps, transform_color([_SIGHTS] * len(steps))

    def _describe(self) -> None:
        markers, route = self.markers, self._route()
        styles = markers.styles if markers else PAIR_STYLES
        counts = (
            np.bincount(markers.style[self._of_class()], minlength=len(styles)) if markers else None
        )
        for position, (widget, style) in enumerate(zip(self.legend, styles, strict=True)):
            widget.setText(
                style.label if counts is None else f"{style.label}: {counts[position]:,}"
            )
            self._legend_row.layout().setStretch(position, len(widget.text()) + _ICON_CHARACTERS)
            widget.setToolTip(tooltip(f"{style.meaning} Click to hide or show."))
        self.back.setEnabled(len(route) > 0)
        self.forward.setEnabled(markers is not None)
        at = np.flatnonzero(route == self.focus)
        number = f"{at[0] + 1:,} of {len(route):,}" if len(at) else f"{len(route):,} to look at"
        self.place.setText(number if markers else "")
        text = markers.describe(self.focus) if markers and self.focus is not None else ""
        text = text or self._about_index
        self.detail.setText(text.replace("\n", " · "))
        self.detail.setToolTip(tooltip(text))

    def _nearest(self, xy: XY, among: Mask, within_um: float) -> int | None:
        assert self.markers
        distance = np.where(among, np.hypot(*(self.markers.xy - xy).T), np.inf)
        near = distance.min(initial=np.inf) * self._context.canvas.view.frame.um_per_px <= within_um
        return int(distance.argmin()) if near else None

    def _pointed_at(self, xy: XY | None) -> int | None:
        if self.markers is None or xy is None:
            return None
        canvas = self._context.canvas
        least_um = _HOVER_PX / canvas.view.zoom * canvas.view.frame.um_per_px
        return self._nearest(xy, self.shown(), max(canvas.marker_um, least_um))

    def _on_hovered(self) -> None:
        """A tip waits for the mouse to rest, but goes as soon as its cell is left."""
        if self._hovered is not None and self._hovered != self._pointed_at(self._context.mouse.xy):
            self._hovered = None
            self._tell()
        if self.markers:
            self._resting.start()

    def _on_view_moved(self) -> None:
        """The tissue slides from under the tip, and from under a mouse that keeps still."""
        if self._hovered is not None:
            self._resting.start()
        self._hovered = None
        self.callout.hide()

    def _tell_hovered(self) -> None:
        if not self._context.closed:
            self._hovered = self._pointed_at(self._context.mouse.xy)
            self._tell()

    def _tell(self) -> None:
        marker, top = (
            self.focus if self._hovered is None else self._hovered,
            self._context.modes.top,
        )
        # While marking, it would cover the cell that is about to be clicked.
        if self.markers is None or marker is None or (top and not top.background):
            self.callout.hide()
            self.callout.clear()
            return
        canvas = self._context.canvas
        clear_px = canvas.marker_um / canvas.view.frame.um_per_px * canvas.view.zoom
        cell = canvas.view.position_of(self.markers.xy[marker]).toPoint()
        self.callout.point_at(cell, clear_px, self.markers.describe(marker))


class _TwoLines(QLabel):
    """Keeps its height whatever it says, so that the tables above it stay still."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setMinimumWidth(1)

    def showEvent(self, event: QShowEvent) -> None:
        self.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 6)  # in the theme's font
