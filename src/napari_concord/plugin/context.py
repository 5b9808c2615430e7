"""Everything that the docks of one window share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari import Viewer
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QMainWindow

from napari_concord.model.messages import for_window
from napari_concord.plugin import napari_private
from napari_concord.plugin.canvas.canvas import Canvas
from napari_concord.plugin.canvas.keyboard import Keyboard
from napari_concord.plugin.canvas.keymap import Keymap
from napari_concord.plugin.canvas.modes import Modes
from napari_concord.plugin.canvas.mouse import Mouse
from napari_concord.plugin.jobs import Job
from napari_concord.plugin.names import masked_text
from napari_concord.plugin.support import Support
from napari_concord.plugin.watch import StudyWatch
from napari_concord.plugin.widgets.banner import Banner
from napari_concord.plugin.workspace import Workspace


class WindowContext(QObject):
    """Joins a workspace to a viewer's canvas, mouse and keys, and lasts as long as the window."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(napari_private.main_window(viewer))
        self.viewer = viewer
        self.closed = False
        self.is_own_window = False  # Concord opened it, and so may arrange napari's own panels
        self._close_asked = False
        self.workspace = workspace = Workspace()
        self.modes, self.keymap = Modes(), Keymap()
        self.canvas = Canvas(viewer, workspace, partial(self.job, report=False))
        self.modes.always.actions = self.canvas.actions()
        widget = napari_private.canvas_widget(viewer)
        self.mouse = Mouse(widget, self.canvas.view, self.modes, workspace.reporting)
        widget.installEventFilter(
            Keyboard(self.window, self.modes, self.keymap, workspace.reporting)
        )
        self.banner = Banner(widget)
        workspace.problem.connect(self.banner.problem)
        workspace.hint.connect(self.banner.hint)
        workspace.told.connect(self._on_told)
        workspace.closing.connect(self.banner.forget_notices)
        workspace.editor_changed.connect(self.mouse.let_go)
        self.window.installEventFilter(self)
        self.watch = StudyWatch(workspace, self.job(report=False))
        self.watch.outage.connect(self.banner.outage)
        self.support = Support(viewer, workspace, self.job(report=False))
        with workspace.reporting():
            self.keymap.load()

    @classmethod
    def of(cls, viewer: Viewer) -> "WindowContext":
        """The viewer's context, made on first use."""
        viewer = napari_private.unwrapped(viewer)
        return napari_private.main_window(viewer).findChild(cls) or cls(viewer)

    @property
    def window(self) -> QMainWindow:
        return napari_private.main_window(self.viewer)

    def job(self, *, report: bool = True) -> Job:
        """A worker to keep and reuse. It is cancelled when the study or the window closes.

        With `report`, a `ConcordError` and any notices appear across the canvas.
        """
        job = Job(self)
        self.workspace.closing.connect(job.abandon)
        if report:
            job.failed.connect(lambda message: self.workspace.problem.emit(message))
            job.told.connect(self._on_told)
        return job

    def guarded(self, call: Callable[..., object]) -> Callable[..., None]:
        """`call`, with a `ConcordError` shown across the canvas instead of raised."""

        def run(*args: Any) -> None:
            with self.workspace.reporting():
                call(*args)

        return run

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # napari may ask before it closes, and then the only sign of a yes is that it hides.
        if event.type() == QEvent.Type.Close:
            self._close_asked = True
            if not event.spontaneous():
                self._close()
        elif event.type() == QEvent.Type.Hide and self._close_asked and not event.spontaneous():
            self._close()
        return False

    def _on_told(self, notices: list[str]) -> None:
        self.banner.notify([masked_text(self.workspace, for_window(each)) for each in notices])

    def _close(self) -> None:
        if not self.closed:
            self.closed = True
            self.workspace.close()
            self.canvas.close()
            self.support.close()
            for job in self.findChildren(Job):
                job.close()
