"""A small study in a real window, and a hand that works its mouse and keys."""

import os

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_concord.model.points import new_points
from napari_concord.study import create_study, history
from napari_concord.study.images import add_images

# napari reads this on import. Empty, it neither loads nor saves the user's settings.
os.environ["NAPARI_CONFIG"] = ""

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_KEYS = Qt.KeyboardModifier.NoModifier

CELLS = np.array([(40, 40), (120, 40), (200, 40), (40, 120), (120, 120), (200, 120)], dtype=float)
CLASSES = np.array([1, 1, 1, 2, 2, 3])
READINGS = {
    "rater_1": (CELLS, CLASSES),
    "rater_2": (CELLS + 2, CLASSES),
    # Misses the first cell, calls the second a lymphocyte, and adds one at (200, 200).
    "rater_3": (np.vstack([CELLS[1:] - 2, (200, 200)]), [2, 1, 2, 2, 3, 1]),
}


@pytest.fixture
def study(tmp_path):
    """a.png, b.png and c.png: 256 px at 0.5 µm. Three raters have finished the first two."""
    with create_study(tmp_path / "small.concord", preset="three") as study:
        for name in ("a.png", "b.png", "c.png"):
            Image.new("RGB", (256, 256), (228, 180, 210)).save(tmp_path / name)
            add_images(study, [tmp_path / name], mpp=0.5)
        for name, (xy, class_ids) in READINGS.items():
            rater = study.ensure_rater(name)
            for patch in study.patches()[:2]:
                reading, points = study.reading(patch.id, rater.id), new_points(xy, class_ids)
                history.store(study, [history.replacement(reading, points, name)])
        yield study


@pytest.fixture
def desk(make_napari_viewer, tmp_path, monkeypatch, qtbot):
    """A shown 1366 × 768 window with no study and no docks."""
    from napari.settings import get_settings

    from napari_concord.plugin.canvas import keymap
    from napari_concord.plugin.desk import Desk

    monkeypatch.setattr(keymap, "keys_file", lambda: tmp_path / "settings" / "keys.json")
    assert get_settings().config_path is None
    desk = Desk.of(make_napari_viewer())
    desk.window.resize(1366, 768)
    desk.window.show()
    qtbot.waitExposed(desk.window)
    return desk


@pytest.fixture
def hand(desk):
    return Hand(desk)


class Hand:
    """Events enter at the window, as the system's do. Positions are image pixels, x first."""

    def __init__(self, desk):
        from napari_concord.plugin import host

        self.desk = desk
        self.canvas = host.canvas_widget(desk.viewer)

    def at(self, xy):
        return self.canvas.mapTo(self.desk.window, self.desk.canvas.view.position_of(xy).toPoint())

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
        position = widget.mapTo(self.desk.window, position or widget.rect().center())
        QTest.mouseClick(self._window(), LEFT, NO_KEYS, position)

    def key(self, name, send=QTest.keyClick):
        """Such as "2" or "Ctrl+Z". Pass `QTest.keyPress` or `keyRelease` to hold one."""
        combination = QKeySequence(name)[0]
        send(self._window(), combination.key(), combination.keyboardModifiers())

    def settle(self):
        """Wait until the view has come to rest and no job is running."""
        from napari_concord.plugin.jobs import Job

        for _ in range(2000):
            QTest.qWait(30)
            jobs = self.desk.findChildren(Job)
            if not (self.desk.canvas.view.moving or any(job.running for job in jobs)):
                return
        raise TimeoutError("a job is still running")

    def _window(self):
        if QApplication.activeWindow() is not self.desk.window:
            self.desk.window.activateWindow()
            QTest.qWaitForWindowActive(self.desk.window)
        return self.desk.window.windowHandle()
