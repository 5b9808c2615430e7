"""The ways into a study, for a dock that has none open."""

from functools import partial

from qtpy.QtWidgets import QWidget

from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.opening import choose_and_open, connect_and_open, open_location
from napari_concord.plugin.recent import recent
from napari_concord.plugin.widgets.text import button, label, stack_in


class OpenButtons(QWidget):
    """A file, a server, or one of the last few. It hides itself once a study is open."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        layout = stack_in(self, label("Drop a study or packet on the window, or:"))
        layout.addWidget(button("Open a study or packet…", partial(choose_and_open, context)))
        layout.addWidget(button("Connect to a server…", partial(connect_and_open, context)))
        if last := recent():
            layout.addWidget(label("Continue with", bold=True))
        for location, name in last.items():
            widget = button(name, partial(open_location, context, location), location)
            widget.setMinimumWidth(1)
            layout.addWidget(widget)
        context.workspace.opened.connect(self._on_opened)
        if context.workspace.study:
            self.hide()

    def _on_opened(self) -> None:
        self.hide()
