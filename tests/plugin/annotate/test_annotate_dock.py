"""An annotator at work, through real mouse and key events."""

import resource
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtGui import QCloseEvent, QKeyEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLabel, QPushButton

from napari_concord.model.entities import State
from napari_concord.model.errors import Cancelled
from napari_concord.model.points import Origin, new_points, xy_of
from napari_concord.plugin import launch
from napari_concord.plugin.annotate import clock, navigator
from napari_concord.plugin.canvas import keyboard
from napari_concord.plugin.canvas.keymap import Keymap
from napari_concord.plugin.dock_parts.waiting import wait_for
from napari_concord.store import Study, history
from napari_concord.store.classes import add_example, update_class
from napari_concord.store.editor import Editor
from napari_concord.store.sqlite_client import holder

NAME = "<b>Zoë 李</b>"


@pytest.fixture
def dock(study, context, hand):
    launch.open_window(study.location, as_rater=NAME, viewer=context.viewer)
    hand.settle()
    return launch.find_dock(context, "Annotate").widget()


def marks(xy, class_ids):
    """Points to the nearest ten pixels, since a click lands on a whole screen pixel."""
    return sorted(
        (*map(int, at), int(c)) for at, c in zip(np.round(xy, -1), class_ids, strict=True)
    )


def saved(study, context):
    """What another program finds on disk, checked to be what the layers show."""
    with Study(study.location) as other:
        reading = other.reading(context.workspace.patch.id, other.rater(NAME).id)
        points = history.points_of(other, reading)
    stored = marks(xy_of(points), points["class_id"])
    layers = {c.id: context.viewer.layers[f"{NAME} · {c.name}"] for c in context.workspace.classes}
    shown = [m for c, x in layers.items() for m in marks(x.data[:, ::-1], [c] * len(x.data))]
    assert sorted(shown) == stored
    return stored


def send_key(key, *, scan_code=0, modifiers=Qt.KeyboardModifier.NoModifier, repeat=False):
    event = QKeyEvent(QEvent.Type.KeyPress, key, modifiers, scan_code, scan_code, 0, "", repeat)
    QApplication.sendEvent(QApplication.focusWidget(), event)


def test_marking_with_mouse_and_keys(study, context, hand, dock):
    view = context.canvas.view
    hand.click((40, 40))
    hand.click((50, 40))  # touching nuclei, 5 µm apart
    hand.click((40, 41))  # the same nucleus again
    hand.key("2")
    hand.double_click((100, 100))
    box = view.box()
    hand.drag((150, 100), (155, 102), (160, 104), step_ms=30)  # a click on the move
    assert np.allclose(view.box(), box)
    assert saved(study, context) == [(40, 40, 1), (50, 40, 1), (100, 100, 2), (150, 100, 2)]
    assert dock.classes.counts == {1: 2, 2: 2}

    hand.drag((100, 100), (100, 130), (100, 160))
    hand.drag((150, 100), (150, 50), (-20, 50))  # off the patch, so it stays where it was
    hand.click((-20, 100))
    assert "outside the patch" in context.banner.text()
    hand.right_click((51, 41))
    hand.hover((40, 40))
    hand.key("C")
    assert saved(study, context) == [(40, 40, 2), (100, 160, 2), (150, 100, 2)]

    hand.lasso((80, 80), (200, 80), (200, 200), (80, 200))
    hand.key("3")
    assert saved(study, context) == [(40, 40, 2), (100, 160, 3), (150, 100, 3)]
    hand.lasso((80, 80), (200, 80), (200, 200), (80, 200))
    hand.key("Del")
    hand.hover((41, 40))
    hand.key("X")
    assert saved(study, context) == []
    hand.key("Ctrl+Z")
    hand.press(dock.buttons["undo"])
    hand.key("Ctrl+Z")
    hand.key("Ctrl+Y")
    assert saved(study, context) == [(40, 40, 2), (100, 160, 3), (150, 100, 3)]
    assert context.viewer.dims.ndisplay == 2  # napari's own Ctrl+Y

    hand.drag((200, 200), (210, 200), (230, 200))  # a slow drag on bare tissue pans
    assert view.box()[0] == pytest.approx(box[0] - (30, 0), abs=1)
    hand.hover((70, 90))
    hand.settle()
    assert context.viewer.cursor.position == pytest.approx(
        (45, 35), abs=0.5
    )  # napari agrees, in µm

    layer = context.viewer.layers[f"{NAME} · other"]
    hand.key("H", QTest.keyPress)
    assert layer.opacity == 0
    hand.key("H", QTest.keyRelease)
    assert layer.opacity == 1

    # napari's own ways of editing change nothing, and nor does removing the layer.
    layer.selected_data = {0, 1}
    layer.remove_selected()
    layer.add([5, 5])
    context.viewer.layers.remove(layer)
    hand.settle()
    assert saved(study, context) == [(40, 40, 2), (100, 160, 3), (150, 100, 3)]

    context.workspace.editor.accept(new_points((200, 200), 3), model_id=1)
    assert sorted(map(str, layer.symbol)) == ["diamond", "disc", "disc"]
    hand.drag((200, 200), (210, 200), (220, 200))
    assert Origin.CORRECTED in context.workspace.editor.points["origin"]
    assert set(map(str, layer.symbol)) == {"disc"}


def test_keys_queue_and_blindness(study, context, hand, dock, monkeypatch, tmp_path):
    workspace, now_s = context.workspace, [clock.monotonic() + 100]
    for module in (clock, navigator):
        monkeypatch.setattr(module, "monotonic", lambda: now_s[0])

    hand.press(dock.patch_section.heading)  # the focus is now in the dock
    hand.key("3")
    assert dock.marking.class_id == 3
    send_key(Qt.Key.Key_Eacute, scan_code=list(keyboard._DIGITS)[1])  # AZERTY's 2
    assert dock.marking.class_id == 2
    send_key(Qt.Key.Key_1, modifiers=Qt.KeyboardModifier.KeypadModifier)
    assert dock.classes.buttons[1].isChecked()

    before_s = workspace.editor.active_s
    for at, pause_s in enumerate([0, 4, 600, 5]):  # the coffee break is not work
        now_s[0] += pause_s
        hand.hover((20 + at, 20))
    hand.click((40, 40))
    hand.key("Return")
    send_key(Qt.Key.Key_Return, repeat=True)
    first = study.reading(1, workspace.annotator.id)
    assert (first.state, workspace.patch.name) == (State.FINISHED, "b.png")
    assert first.active_s == pytest.approx(before_s + 9)

    hand.key("Return")
    hand.key("Return")  # a bounce does not confirm an empty reading
    assert workspace.patch.name == "b.png"
    hand.key("S")
    hand.click((90, 90))
    hand.key("PgUp")
    hand.key("Return")
    now_s[0] += 0.4
    hand.key("Return")
    assert study.reading(2, workspace.annotator.id).state == State.FINISHED
    assert list(dock.patches.frame["State"]) == ["finished", "finished", "begun"]
    hand.press(
        dock.patches.viewport(), dock.patches.visualRect(dock.patches.model().index(0, 0)).center()
    )
    assert saved(study, context) == [(40, 40, 1)]

    Image.new("RGB", (8, 8)).save(tmp_path / "example.png")
    update_class(study, 1, definition="Large <i>nuclei</i>")
    add_example(study, 1, (tmp_path / "example.png").read_bytes())
    launch.open_window(study.location, as_rater=NAME, viewer=context.viewer)
    assert saved(study, context) == [(90, 90, 1)]  # where the rater stopped
    assert "Large <i>nuclei</i>" in dock.guideline.definition.text()
    assert dock.guideline.pictures.count() == 1

    texts = [
        context.viewer.title,
        *(f"{x.name} {x.metadata} {x.source}" for x in context.viewer.layers),
    ]
    for kind in (QLabel, QPushButton):
        texts += [x.text() for x in context.window.findChildren(kind) if x.isVisible()]
    assert not [text for text in texts if ".png" in text or "rater_" in text]
    context.canvas.raters.show({1: new_points((9, 9), 1)})
    assert not any("rater_1" in layer.name for layer in context.viewer.layers)
    assert list(context.viewer.window.dock_widgets) == ["Annotate (Concord)"]

    dock.key_section.heading.click()
    hand.settle()
    flag = next(
        x for x in dock.keys.findChildren(QPushButton) if x.text() == "U" and not x.isHidden()
    )
    flag.click()
    QTest.keyClick(flag, Qt.Key.Key_X)
    assert "already the key for 'Remove'" in context.banner.text()
    flag.click()
    QTest.keyClick(flag, Qt.Key.Key_Q)
    next_time = Keymap()
    next_time.load()
    assert next_time.find(["Q"], dock.mode.actions).name == "annotate.flag"
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().accept())
    hand.key("Q")
    last = study.reading(3, workspace.annotator.id)
    assert (last.state, last.note) == (State.UNUSABLE, "Out of focus")
    assert dock.place.text().startswith("All done")
    hand.key("PgUp")
    assert workspace.patch.name == "c.png"


@contextmanager
def full_disk():
    """For the process that writes the study."""
    pid, limits = holder.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def test_faults_are_shown_and_lose_nothing(study, context, hand, dock, qtbot, tmp_path):
    workspace = context.workspace
    hand.click((40, 40))

    with full_disk():
        hand.click((80, 80))
        hand.drag((40, 40), (40, 80), (40, 120))
        hand.key("Return")
    assert "full" in context.banner.text()
    assert saved(study, context) == [(40, 40, 1)]

    Editor(study, workspace.editor.reading).add((200, 200), 2)  # in another window
    hand.click((80, 80))
    assert "another window" in context.banner.text()
    assert saved(study, context) == [(40, 40, 1), (200, 200, 2)]
    hand.click((80, 80))
    assert len(saved(study, context)) == 3
    assert not context.banner.isVisible()
    Editor(study, workspace.editor.reading).undo()  # and with no click here, it still shows
    qtbot.waitUntil(lambda: len(workspace.editor.points) == 2)
    assert len(saved(study, context)) == 2

    (tmp_path / "c.png").unlink()
    hand.key("Return")
    hand.key("S")
    assert "cannot be read" in context.banner.text()
    assert "c.png" not in context.banner.text()
    hand.click((80, 80))
    assert saved(study, context) == []
    hand.key("Return")
    QTest.qWait(400)
    hand.key("Return")
    assert workspace.patch.name == "c.png"  # a patch that was never seen cannot be finished
    hand.key("S")
    hand.click((80, 80))
    assert saved(study, context) == [(80, 80, 1)]

    begun, ended = threading.Event(), threading.Event()

    def endless(progress):
        try:
            while True:
                begun.set()
                progress(workspace.study.revision(), 10**6)
        finally:
            ended.set()

    QTimer.singleShot(
        400, lambda: begun.wait() and QApplication.sendEvent(context.window, QCloseEvent())
    )
    with pytest.raises(Cancelled):
        wait_for(context, "Working…", endless)
    assert ended.is_set()
    assert context.workspace.study is None
