"""What a window shows before it has an image or a study."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QWidget

from napari_concord.plugin import launch, napari_private
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.open_buttons import OpenButtons
from napari_concord.plugin.start.offer import ImageOffer
from napari_concord.plugin.study.new_study import NewStudyDialog
from napari_concord.plugin.widgets.text import MAIN_BUTTON_STYLE, button, label, row, stack_in

_COLUMN_PX = 520


class StartPage(QScrollArea):
    """It covers the canvas for as long as that is empty."""

    def __init__(self, context: WindowContext) -> None:
        self._canvas = napari_private.canvas_widget(context.viewer)
        super().__init__(self._canvas, widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._context = context
        title = label("Concord")
        title.setStyleSheet("font-size: 26pt; font-weight: bold")
        title.setIndent(0)
        self.new = button("New study for a team…", lambda: NewStudyDialog(context).open())
        sample = button("Try the sample", context.guarded(partial(launch.open_sample, context)))
        self.ways = OpenButtons(context, row(self.new, sample))
        self.ways.open_image.setStyleSheet(f"{MAIN_BUTTON_STYLE}; padding: 12px")
        column, content = QWidget(), QWidget()
        column.setFixedWidth(_COLUMN_PX)
        purpose = label("Mark cells, count them, and see how well readers agree.")
        stack_in(column, title, purpose, self.ways).insertSpacing(2, 18)
        QHBoxLayout(content).addWidget(column, alignment=Qt.AlignmentFlag.AlignVCenter)
        self.setWidget(content)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._canvas.installEventFilter(self)
        for event in (context.viewer.layers.events.inserted, context.viewer.layers.events.removed):
            event.connect(self._follow)
        context.workspace.opened.connect(self._follow)
        self._follow()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._canvas and event.type() == QEvent.Type.Resize:
            self.resize(self._canvas.size())
        return super().eventFilter(watched, event)

    def _follow(self, *_: object) -> None:
        if not self._context.closed:
            self.setVisible(not (self._context.workspace.study or self._context.viewer.layers))
            self.resize(self._canvas.size())
            self.raise_()
            self._context.banner.raise_()


def open_start_page(image: Path | None = None) -> WindowContext:
    """A new window, as `concord open` shows it with no study."""
    context = launch.new_window()
    StartPage(context)
    if image:
        ImageOffer.of(context).open([image])
    return context
