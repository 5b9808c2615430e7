"""A hand that works a window's mouse and keys, for tests and benchmarks."""

from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class Hand:
    """Events enter at the window, as the system's do. Positions are image pixels, x first."""

    def __init__(self, context):
        from napari_concord.plugin import napari_private

        self.context = context
        self.canvas = napari_private.canvas_widget(context.viewer)

    def at(self, xy):
        return self.canvas.mapTo(
            self.context.window, self.context.canvas.view.position_of(xy).toPoint()
        )

    def hover(self, xy):
        QTest.mouseMove(self._window(), self.at(xy))

    def click(self, xy, button=LEFT):
        QTest.mouseClick(self._window(), button, NO_KEYS, self.at(xy))

    def right_click(self, xy):
        self.click(xy, RIGHT)

    def double_click(self, xy):
        QTest.mouseDClick(self._window(), LEFT, NO_KEYS, self.at(xy))

    def drag(self, *path, step_ms=300, keys=NO_KEYS):
        """`step_ms` is what the events' clock says; no time passes."""
        first, *rest = [self.at(xy) for xy in path]
        QTest.mousePress(self._window(), LEFT, keys, first)
        for position in rest:
            QTest.mouseMove(self._window(), position, step_ms)
        QTest.mouseRelease(self._window(), LEFT, keys, rest[-1])

    def lasso(self, *path):
        self.drag(*path, keys=Qt.KeyboardModifier.ShiftModifier)

    def press(self, widget, position: QPoint | None = None):
        """Click a widget in a dock."""
        QApplication.processEvents()
        assert widget.isVisible()
        position = widget.mapTo(self.context.window, position or widget.rect().center())
        QTest.mouseClick(self._window(), LEFT, NO_KEYS, position)

    def choose(self, button, text):
        """Open a button's menu, and click the entry that has this text."""
        menu = button.menu()
        (entry,) = [each for each in menu.actions() if each.text() == text]
        clicked = []

        def click():  # from a timer, since the press may not return while the menu is open
            clicked.append(menu.isVisible() and entry.isEnabled())
            QTest.mouseClick(menu, LEFT, NO_KEYS, menu.actionGeometry(entry).center())
            menu.close()

        menu.aboutToShow.connect(later := lambda: QTimer.singleShot(0, click))
        self.press(button)
        QApplication.processEvents()
        menu.aboutToShow.disconnect(later)
        assert clicked == [True]

    def key(self, name, send=QTest.keyClick):
        """Such as "2" or "Ctrl+Z". Pass `QTest.keyPress` or `keyRelease` to hold one."""
        combination = QKeySequence(name)[0]
        send(self._window(), combination.key(), combination.keyboardModifiers())

    def drop(self, *paths):
        """Drop files on the canvas."""
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        at = self.canvas.mapTo(self.context.window, self.canvas.rect().center())
        how = Qt.DropAction.CopyAction, files, LEFT, NO_KEYS
        QApplication.sendEvent(self._window(), QDragEnterEvent(at, *how))
        QApplication.sendEvent(self._window(), QDropEvent(QPointF(at), *how))

    def settle(self):
        """Wait until the view has come to rest and no job is running."""
        from napari_concord.plugin.jobs import Job

        def is_idle():
            jobs = self.context.findChildren(Job)
            return not (self.context.canvas.view.moving or any(job.running for job in jobs))

        for _ in range(6000):
            QTest.qWait(30)
            if is_idle():
                # A job that has just ended leaves layouts to redo, each of which may post another.
                for _ in range(4):
                    QApplication.processEvents()
                if is_idle():
                    return
        raise TimeoutError("a job is still running")

    def _window(self):
        if QApplication.activeWindow() is not self.context.window:
            self.context.window.activateWindow()
            assert QTest.qWaitForWindowActive(self.context.window, 30_000)
        return self.context.window.windowHandle()
