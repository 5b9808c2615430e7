"""Works every control that a window's docks offer, knowing none of them by name."""

import itertools
import time
from pathlib import Path

from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtGui import QColor, QDesktopServices, QFocusEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QColorDialog,
    QComboBox,
    QDialogButtonBox,
    QFileDialog,
    QHeaderView,
    QKeySequenceEdit,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QTabWidget,
    QTextEdit,
    QToolButton,
    QWidget,
)

from napari_concord.plugin.dock_parts.dock import Dock
from napari_concord.plugin.jobs import Job
from napari_concord.plugin.widgets.text import Row
from tests.plugin.hand import Hand

TYPED = "0.5"  # passes for a name, a number and a pixel size, and never for a server's address
TEXTS = (QLineEdit, QPlainTextEdit, QTextEdit)
FIELDS = (QComboBox, QAbstractSpinBox, QSlider, *TEXTS)
COMPOUND = (QComboBox, QAbstractSpinBox, QKeySequenceEdit, QLineEdit, QAbstractItemView, QTabBar)
LEFT = Qt.MouseButton.LeftButton


def controls_in(holder, kinds):
    """Without the pieces that Qt builds other controls from."""

    def is_inner(widget):
        parent = widget.parentWidget()
        return parent is not holder and (isinstance(parent, COMPOUND) or is_inner(parent))

    found = [each for each in holder.findChildren(QWidget) if isinstance(each, kinds)]
    return [each for each in found if not (is_inner(each) or isinstance(each, QHeaderView))]


def likeness(widget):
    """What a button keeps when its panel builds it anew."""
    owner = widget.parentWidget()
    while not type(owner).__module__.startswith("napari_concord") or isinstance(owner, Row):
        owner = owner.parentWidget()
    return (owner, widget.text()) if isinstance(widget, QAbstractButton) else widget


def usable(widget):
    return widget.isVisible() and widget.isEnabled()


class Crawler:
    """Says yes to every question. `doing` names the control in hand.

    A dialog for a file to read gets the first file of `offered` that has a suffix it asks for.
    """

    def __init__(self, context, monkeypatch, folder, offered):
        self.context, self.doing = context, ""
        self._folder, self._offered, self._numbers = folder, offered, itertools.count()
        self._place, self._answered, self._keys = "", [], set()
        for name, answer in {
            "getExistingDirectory": lambda *_, **__: str(self._new_folder()),
            "getSaveFileName": lambda *a, **_: (str(self._new_folder() / Path(a[2]).name), ""),
            "getOpenFileName": lambda *a, **_: ("".join(self._fitting(a[3])), ""),
            "getOpenFileNames": lambda *a, **_: (self._fitting(a[3]), ""),
        }.items():
            monkeypatch.setattr(QFileDialog, name, answer)
        monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("#123456"))
        monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: True)
        self._timer = QTimer(context.window, interval=2)
        self._timer.timeout.connect(self._answer)
        self._timer.start()

    def places(self):
        """(name, dock, the position of a tab or None) for all that is open to this user."""
        for dock in self.context.window.findChildren(Dock):
            if dock.parent().isVisible():
                tabs, title = dock.findChild(QTabWidget), dock.parent().windowTitle()
                for position in range(tabs.count() if tabs else 0):
                    yield f"{title} > {tabs.tabText(position)}", dock, position
                yield title, dock, None

    def work(self, place, reopen):
        """`reopen` puts a fresh study in the window, so that no tab spoils another's."""
        self._place, dock, position = place
        tabs = dock.findChild(QTabWidget)
        holder = dock if position is None else tabs.widget(position)
        reopen()
        workspace, done = self.context.workspace, set()
        if position is None and tabs:
            done = set(tabs.findChildren(QWidget))
        while True:
            self.doing = self._place
            dock.parent().raise_()
            if position is not None:
                tabs.setCurrentIndex(position)
            for heading in controls_in(holder, QToolButton):
                heading.setChecked(True)
            if workspace.is_lead and workspace.patch is None:
                workspace.show(next(iter(workspace.study.patches()), None))
            self.settle()
            if not self._work_next(holder, done):
                return

    def settle(self):
        deadline, quiet = time.monotonic() + 400, 0
        while quiet < 2:
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            waiting = self._is_busy() or QApplication.activeModalWidget()
            quiet = 0 if waiting else quiet + 1
            time.sleep(0.02 if waiting else 0.003)
            assert time.monotonic() < deadline, f"{self.doing} does not end"

    def _work_next(self, holder, done):
        views = [v for v in controls_in(holder, QAbstractItemView) if usable(v)]
        views = [view for view in views if view.model().rowCount()]
        buttons = controls_in(holder, QAbstractButton)
        buttons = [b for b in buttons if not (isinstance(b, QToolButton) and b.isCheckable())]
        fields = controls_in(holder, FIELDS)
        # Lists wait, since another choice in one often takes the buttons' work away.
        lists = [each for each in fields if isinstance(each, QComboBox)]
        for widget in (*views, *buttons, *fields):
            if usable(widget) and widget not in lists and not {widget, likeness(widget)} & done:
                done |= {widget, likeness(widget)}
                self._use(widget)
                return True
        if self._use_canvas():
            return True
        for widget in lists:
            if widget not in done and usable(widget):
                done.add(widget)
                self._use(widget)
                return True
        # A button may only be waiting for a row to be chosen.
        for view in views:
            waiting = [b for b in buttons if b.isVisible() and not {b, likeness(b)} & done]
            if waiting and (view, len(waiting)) not in done:
                done.add((view, len(waiting)))
                self._use(view)
                return True
        return False

    def _use(self, widget):
        is_button = isinstance(widget, QAbstractButton)
        self.doing = f"{self._place} > {widget.text() if is_button else type(widget).__name__}"
        if is_button:
            self._press(widget)
        elif isinstance(widget, QAbstractItemView):
            last = widget.model().index(widget.model().rowCount() - 1, 0)
            widget.scrollTo(last)
            QTest.mouseClick(widget.viewport(), LEFT, pos=widget.visualRect(last).center())
        elif isinstance(widget, QComboBox):
            if widget.count():
                widget.setCurrentIndex((widget.currentIndex() + 1) % widget.count())
                widget.activated.emit(widget.currentIndex())
        elif isinstance(widget, QAbstractSpinBox | QSlider):
            QTest.keyClick(widget, Qt.Key.Key_Up)
        elif not widget.isReadOnly():
            QTest.keyClicks(widget, TYPED)
            QTest.keyClick(widget, Qt.Key.Key_Return)
            QApplication.sendEvent(widget, QFocusEvent(QEvent.Type.FocusOut))
        self.settle()

    def _press(self, button):
        if menu := getattr(button, "menu", lambda: None)():
            name = self.doing
            for entry in menu.actions():
                self.doing = f"{name} > {entry.text()}"
                entry.trigger()
                self.settle()
            return
        button.click()
        if button.isCheckable():
            self.settle()
            self._use_canvas()
            if button.isChecked() and usable(button):
                button.click()

    def _use_canvas(self):
        """Try the gestures and the keys that are on offer for the first time."""
        modes, hand, used = self.context.modes, Hand(self.context), False

        def near(offset_px):
            return self.context.canvas.view.box().mean(axis=0) + offset_px

        if mode := modes.top:
            gestures = {
                "click": mode.on_click and (lambda: hand.click(near(0))),
                "drag": mode.on_grab and (lambda: hand.drag(near(0), near(10), near(30))),
                "right click": mode.on_right_click and (lambda: hand.right_click(near(20))),
            }
            for name, run in (*gestures.items(), *((a.name, a.run) for a in mode.actions)):
                if run and modes.top is mode and (mode.name, name) not in self._keys:
                    self._keys.add((mode.name, name))
                    self.doing, used = f"{self._place} > {name}", True
                    self.context.guarded(run)()
                    self.settle()
        return used

    def _is_busy(self):
        return any(job.running for job in self.context.findChildren(Job))

    def _answer(self):
        """Fill a dialog in and accept it. If it is still there then, it has refused: close it."""
        dialog = QApplication.activeModalWidget()
        previewing = dialog and any(t.isActive() for t in vars(dialog).values() if _is_timer(t))
        if not dialog or (not isinstance(dialog, QMessageBox) and (self._is_busy() or previewing)):
            return
        box = dialog.findChild(QDialogButtonBox)
        roles = QDialogButtonBox.ButtonRole
        buttons = box.buttons() if box else []
        yes = [b for b in buttons if box.buttonRole(b) in (roles.AcceptRole, roles.YesRole)]
        if dialog in self._answered or not yes:
            dialog.reject()
            return
        self._answered.append(dialog)
        if not previewed(dialog):
            for field in filter(usable, controls_in(dialog, (QLineEdit, QPlainTextEdit))):
                field.selectAll()
                QTest.keyClicks(field, TYPED)
        # From a timer of its own, since the click may wait for a further answer from this one.
        QTimer.singleShot(0, yes[0].click)

    def _new_folder(self):
        (folder := self._folder / f"chosen-{next(self._numbers)}").mkdir()
        return folder

    def _fitting(self, filters):
        return [str(path) for path in self._offered if path.suffix in filters][:1]


def _is_timer(thing):
    return isinstance(thing, QTimer) and thing.isSingleShot()


def previewed(dialog):
    """A dialog that shows what it would do is accepted as it stands."""
    return any(map(_is_timer, vars(dialog).values()))
