"""A lead at the Study dock."""

from contextlib import contextmanager

import pytest
from qtpy.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox

from napari_concord.plugin import launch
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.study.dock import StudyDock

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


@pytest.fixture
def lead(context, hand, monkeypatch):
    return Lead(context, hand, monkeypatch)


class Lead:
    """Clicks and types. Only the system's file dialogs are stood in for, by `will_choose`."""

    def __init__(self, context, hand, monkeypatch):
        self.context, self.hand, self._monkeypatch = context, hand, monkeypatch
        launch.show_dock(context, "Study")
        self.dock = context.window.findChild(StudyDock)

    @property
    def study(self):
        return self.context.workspace.study

    @property
    def told(self):
        return self.dock.bar.text

    @property
    def dialog(self):
        return next(
            (d for d in self.context.window.findChildren(FormDialog) if d.isVisible()), None
        )

    def open(self, study):
        launch.show_study(self.context, study)
        launch.show_dock(self.context, "Study")
        self.settle()

    def settle(self):
        self.hand.settle()
        while (timer := getattr(self.dialog, "timer", None)) and timer.isActive():
            timer.start(0)
            self.hand.settle()

    def tab(self, name):
        bar = self.dock.tabs.tabBar()
        position = [bar.tabText(at) for at in range(bar.count())].index(name)
        self.press(bar, bar.tabRect(position).center())
        return self.dock.tabs.currentWidget().widget()

    def press(self, widget, position=None):
        if widget.window() is self.context.window:
            self.hand.press(widget, position)
        else:
            assert widget.isVisible()
            QTest.mouseClick(widget, LEFT)
        self.settle()

    @contextmanager
    def answering(self, *, yes):
        """A question must come up inside the block."""

        def answer():
            box = QApplication.activeModalWidget()
            if isinstance(box, QMessageBox):
                timer.stop()
                next(b for b in box.buttons() if (b is not box.defaultButton()) == yes).click()

        timer = QTimer(interval=10)
        timer.timeout.connect(answer)
        timer.start()
        yield
        assert not timer.isActive()

    def press_and_confirm(self, widget):
        with self.answering(yes=True):
            self.press(widget)

    def menu(self, widget, text):
        assert widget.isEnabled()
        next(action for action in widget.menu().actions() if action.text() == text).trigger()
        self.settle()

    def row(self, view, position, keys=NO_KEYS):
        centre = view.visualRect(view.model().index(position, 0)).center()
        QTest.mouseClick(view.viewport(), LEFT, keys, centre)
        self.settle()

    def type(self, widget, text):
        widget.selectAll()
        QTest.keyClicks(widget, str(text))

    def pick(self, box, text):
        position = box.findText(text)
        assert position >= 0, [box.itemText(at) for at in range(box.count())]
        box.setCurrentIndex(position)
        box.activated.emit(position)
        self.settle()

    def drop(self, widget, *paths):
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        at = widget.mapTo(self.context.window, widget.rect().center())
        how, window = (Qt.DropAction.CopyAction, files, LEFT, NO_KEYS), self.context.window
        QApplication.sendEvent(window.windowHandle(), QDragEnterEvent(at, *how))
        QApplication.sendEvent(window.windowHandle(), QDropEvent(QPointF(at), *how))
        self.settle()

    def will_choose(self, *paths):
        names = list(map(str, paths))
        for name, answer in (
            ("getExistingDirectory", names[0]),
            ("getOpenFileNames", (names, "")),
            ("getSaveFileName", (names[0], "")),
        ):
            self._monkeypatch.setattr(QFileDialog, name, lambda *_, a=answer, **__: a)
