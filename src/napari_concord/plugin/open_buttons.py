"""The ways into a study, for a dock or a window that has none open."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.opening import choose_and_open, connect_and_open, open_location
from napari_concord.plugin.recent import recent
from napari_concord.plugin.start.offer import ImageOffer
from napari_concord.plugin.widgets.text import (
    MAIN_BUTTON_STYLE,
    button,
    clear_layout,
    label,
    path_label,
    stack_in,
)
from napari_concord.store.database import is_url


class OpenButtons(QWidget):
    """An image, a file, a server, or one of the last few. It hides itself once a study is open."""

    def __init__(self, context: WindowContext, *more: QWidget) -> None:
        super().__init__()
        self._context, self._offer = context, ImageOffer.of(context)
        self.annotate = button("Annotate this image", context.guarded(self._offer.start))
        self.annotate.setStyleSheet(MAIN_BUTTON_STYLE)
        self.open_image = button("Open an image…", self._offer.choose)
        self.recent: dict[str, QPushButton] = {}
        holder = QWidget()
        self._recent = stack_in(holder)
        stack_in(
            self,
            self.annotate,
            label("Drop a slide, a study or a packet on the window, or:"),
            self.open_image,
            button("Open a study or packet…", partial(choose_and_open, context)),
            button("Connect to a server…", partial(connect_and_open, context)),
            *more,
            holder,
        )
        self._offer.changed.connect(self._on_image_changed)
        self._on_image_changed()
        context.workspace.opened.connect(self._on_opened)
        if context.workspace.study:
            self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        """Other windows, and Compare layers, may have added to the list."""
        clear_layout(self._recent)
        self.recent = {at: self._recent_button(at, name) for at, name in recent().items()}
        if self.recent:
            self._recent.addWidget(label("Continue with", bold=True))
        for widget in self.recent.values():
            self._recent.addWidget(widget)

    def _recent_button(self, location: str, name: str) -> QPushButton:
        """With its folder, since every slide's study may have the same name."""
        widget = button("", partial(open_location, self._context, location), location)
        widget.setAccessibleName(name)
        widget.setMinimumHeight(self.fontMetrics().height() + 12)
        inside = QHBoxLayout(widget)
        inside.setContentsMargins(8, 0, 8, 0)
        parts: list[str | Path] = [name] if is_url(location) else [name, Path(location).parent]
        for part, stretch in zip(parts, (3, 2), strict=False):
            line = path_label(part)
            line.setStyleSheet(f"background: transparent; {'font-weight: bold' * (part is name)}")
            line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            inside.addWidget(line, stretch)
        return widget

    def _on_image_changed(self) -> None:
        self.annotate.setHidden(self._offer.layer is None)

    def _on_opened(self) -> None:
        self.hide()
