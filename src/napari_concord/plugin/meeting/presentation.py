"""Giving the whole window to the presentation, and putting everything back afterwards."""

from collections.abc import Mapping
from dataclasses import replace

from psygnal import Signal
from qtpy.QtCore import QByteArray, QEvent, QObject
from qtpy.QtWidgets import QDockWidget, QToolBar, QWidget

from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.modes import Action, Mode
from napari_concord.plugin.meeting.presentation_view import PresentationView
from napari_concord.plugin.meeting.presenter import Presenter


class Presentation(QObject):
    """`meeting` is the tab's mode, whose keys go on working. `steps` has "next" and "back"."""

    toggled = Signal()

    def __init__(self, presenter: Presenter, meeting: Mode, steps: Mapping[str, Action]) -> None:
        self._context = context = presenter.adjudicator.context
        super().__init__(context)
        self._meeting, self._mode = meeting, Mode("Presentation")
        self._actions = {
            "leave": Action("present.leave", "Leave", ("Esc", "F5"), self.leave),
            "more": Action("present.more", "More raters", ("]",), lambda: self._add_panes(1)),
            "fewer": Action("present.fewer", "Fewer raters", ("[",), lambda: self._add_panes(-1)),
        }
        self.view = PresentationView(presenter, {**steps, **self._actions}, context.window)
        self._layout: QByteArray | None = None
        self._hidden: list[QWidget] = []
        context.workspace.closing.connect(self.leave, priority=1)

    @property
    def on(self) -> bool:
        return self._layout is not None

    def enter(self) -> None:
        if self.on:
            return
        window = self._context.window
        self._layout = window.saveState()
        self.toggled.emit()
        panels = [*window.findChildren(QDockWidget), *window.findChildren(QToolBar)]
        panels += [window.menuBar(), window.statusBar(), window.centralWidget()]
        self._hidden = [each for each in panels if not each.isHidden()]
        for each in self._hidden:
            each.hide()
        window.installEventFilter(self)
        self.view.setGeometry(window.rect())
        self.view.show()
        self.view.raise_()
        self.view.setFocus()
        self._mode.actions = [*self._actions.values(), *self._meeting.actions, *self._view_keys()]
        self._context.modes.set_active(self._mode)

    def leave(self) -> None:
        if self._layout is None:
            return
        window = self._context.window
        self._context.modes.set_active(self._mode, False)
        window.removeEventFilter(self)
        self.view.hide()
        for each in reversed(self._hidden):  # the canvas first, or the docks would take its room
            each.show()
        window.restoreState(self._layout)
        self._layout, self._hidden = None, []
        napari_private.canvas_widget(self._context.viewer).setFocus()
        self.toggled.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.view.setGeometry(self._context.window.rect())
        elif event.type() == QEvent.Type.Close:
            self.leave()  # or napari would remember a window without panels
        return False

    def _add_panes(self, more: int) -> None:
        self.view.set_panes(len(self.view.rater_panes) + more)

    def _view_keys(self) -> list[Action]:
        """The keys that work everywhere, turned on the presentation."""
        usual, scene = (
            {each.name: each for each in self._context.modes.always.actions},
            self.view.scene,
        )

        def repainting(action: Action) -> Action:
            def run() -> None:
                action.run()
                scene.changed.emit()

            return replace(action, run=run)

        return [
            replace(
                usual["view.hide"],
                run=lambda: scene.set_markers_hidden(True),
                release=lambda: scene.set_markers_hidden(False),
            ),
            replace(usual["view.fit"], run=self.view.fit_patch),
            repainting(usual["view.larger"]),
            repainting(usual["view.smaller"]),
        ]
