"""How a window's width is shared between the tissue and the docks."""

from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QDockWidget

from napari_concord.plugin import napari_private
from napari_concord.plugin.context import WindowContext

_ANNOTATING_PX = 340, 400
_LEADING_PX = 430, 620
_ANNOTATING_SHARE, _LEADING_SHARE = 0.2, 0.32  # of the window, within the limits above


def fill_screen(context: WindowContext) -> None:
    """napari will not remember this for the windows that the user opens themselves."""
    window = context.window
    napari_private.keep_saved_layout(context.viewer)
    give_tissue_the_screen(context)
    window.statusBar().show()
    if screen := window.screen():
        window.setGeometry(screen.availableGeometry())  # for a desktop that cannot maximise
    window.showMaximized()


def give_tissue_the_screen(context: WindowContext) -> None:
    """Only in a window that Concord opened: a user's own napari stays as they arranged it."""
    if context.is_own_window:
        for dock in napari_private.layer_docks(context.viewer):
            dock.hide()
        corner, side = Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea
        context.window.setCorner(corner, side)


def toggle_napari_panels(context: WindowContext) -> None:
    docks = napari_private.layer_docks(context.viewer)
    wanted = not any(dock.isVisible() for dock in docks)
    for dock in docks:
        dock.setVisible(wanted)


class DockWidths(QObject):
    """Tabs share one width, but marking needs less than leading does, so each has its own."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._context = context
        self._fitted: tuple[QDockWidget, bool] | None = None
        self._chosen_px: dict[bool, int] = {}  # by dragging, for marking and for leading
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._apply)
        context.window.installEventFilter(self)

    @classmethod
    def of(cls, context: WindowContext) -> "DockWidths":
        """The window's own, made on first use."""
        return context.findChild(cls) or cls(context)

    def fit(self, dock: QDockWidget, *, annotating: bool) -> None:
        """Give a dock, and the tabs beside it, the width that its work needs."""
        self._fitted = dock, annotating
        self._apply()

    def follow(self, dock: QDockWidget, *, annotating: bool) -> None:
        """For a tab that was raised. In a user's own napari, nothing moves."""
        if self._context.is_own_window and self._fitted:
            last, was_annotating = self._fitted
            is_tab = dock is last or dock in self._context.window.tabifiedDockWidgets(last)
            if is_tab:
                self._fitted = dock, annotating
                if annotating != was_annotating:
                    self._timer.start()  # Qt is in the middle of laying the tabs out

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self._context.is_own_window and self._fitted:
            if event.type() == QEvent.Type.Resize:
                self._timer.start()
            elif event.type() == QEvent.Type.MouseButtonRelease:  # as on the bar beside a dock
                dock, annotating = self._fitted
                self._chosen_px[annotating] = dock.width()
        return False

    def _apply(self) -> None:
        if self._fitted and not self._context.closed:
            (dock, annotating), window = self._fitted, self._context.window
            least_px, most_px = _ANNOTATING_PX if annotating else _LEADING_PX
            share = _ANNOTATING_SHARE if annotating else _LEADING_SHARE
            usual_px = min(max(round(share * window.width()), least_px), most_px)
            width_px = self._chosen_px.get(annotating, usual_px)
            window.resizeDocks([dock], [width_px], Qt.Orientation.Horizontal)
