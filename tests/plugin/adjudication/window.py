"""The lead's window on the five simulated people, and answers to its questions."""

from contextlib import contextmanager

from qtpy.QtCore import Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QMessageBox

from napari_concord.plugin.launch import show_study
from tests.adjudication.panel import make_study


def open_tab(context, hand, folder, kind):
    """Returns the study and the Review dock's tab of this kind, brought up by a click."""
    study = make_study(folder / "study.concord", folder)
    show_study(context, study)
    dock = context.viewer.window.dock_widgets["Review (Concord)"]
    hand.settle()
    context.workspace.show(study.patch("a.png"))
    panel, bar = dock.findChild(kind), dock.tabs.tabBar()
    hand.press(bar, bar.tabRect(dock.tabs.indexOf(panel)).center())
    hand.settle()
    assert dock.tabs.currentWidget() is panel
    return study, panel


def pick(hand, grid, position, keys=Qt.KeyboardModifier.NoModifier):
    """Click a tile of the gallery."""
    window = hand.context.window
    at = grid.viewport().mapTo(window, grid.box_of(position).center())
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.LeftButton, keys, at)


def type_in(hand, text):
    for letter in text:
        hand.key("Space" if letter == " " else letter)


@contextmanager
def answering(button):
    """Expect one question, and click that button. Yields a list that gets its text."""
    asked = []

    def answer():
        if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
            asked.append(box.text())
            next(each for each in box.buttons() if button in each.text()).click()

    timer = QTimer(interval=10)
    timer.timeout.connect(answer)
    timer.start()
    try:
        yield asked
    finally:
        timer.stop()
    assert len(asked) == 1
