"""What a presentation shows: raters side by side, and the cell's votes in large type."""

from collections.abc import Mapping

from qtpy.QtCore import Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from napari_concord.plugin.adjudication.adjudicator import WIDEST_KEPT_UM
from napari_concord.plugin.adjudication.controls import CellControls
from napari_concord.plugin.adjudication.keys import ActionButton, stepper
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY, Action
from napari_concord.plugin.meeting.masks import MaskBox
from napari_concord.plugin.meeting.presenter import Presenter
from napari_concord.plugin.meeting.rater_pane import RaterPane, from_each_side
from napari_concord.plugin.meeting.scene import CLOSE_UP_UM, Scene
from napari_concord.plugin.widgets.banner import Banner
from napari_concord.plugin.widgets.text import label, row

MOST_PANES = 6

_LINES_HIGH = 38  # the type grows with the window, since a projector may have any resolution
_SMALLEST_TYPE_PX = 18
_SIDE_EMS = 20


class PresentationView(QFrame):
    """`actions` holds "next", "back", "leave", "more" and "fewer"."""

    def __init__(
        self, presenter: Presenter, actions: Mapping[str, Action], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._presenter, self._adjudicator = presenter, presenter.adjudicator
        context = self._context = presenter.adjudicator.context
        self.scene = Scene(context, self)
        self.rater_panes: list[RaterPane] = []
        self.place = label(bold=True)
        self.controls = CellControls(presenter.adjudicator, self.setFocus, large=True, lines=4)
        self._grid = QGridLayout()
        self._side = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._side.setWidget(self._side_column(actions))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.addLayout(self._grid, 1)
        layout.addWidget(self._side)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._banner = Banner(self)
        context.workspace.problem.connect(self._banner.problem)
        context.workspace.hint.connect(self._banner.hint)
        presenter.changed.connect(self._refresh)
        presenter.adjudicator.centred.connect(self._follow)
        self.set_panes(2)
        self.hide()

    def set_panes(self, count: int) -> None:
        count = min(max(count, 1), MOST_PANES)
        while len(self.rater_panes) > count:
            rater_pane = self.rater_panes.pop()
            self._grid.removeWidget(rater_pane)
            rater_pane.hide()
            rater_pane.deleteLater()
        while len(self.rater_panes) < count:
            self.rater_panes.append(rater_pane := RaterPane(self._adjudicator, self.scene))
            rater_pane.choice.activated.connect(lambda _: self._refresh())
            rater_pane.pane.clicked.connect(self._context.guarded(self._on_clicked))
        across = count if count <= 3 else (count + 1) // 2
        for position, rater_pane in enumerate(self.rater_panes):
            self._grid.removeWidget(rater_pane)
            self._grid.addWidget(rater_pane, *divmod(position, across))
        for column in range(MOST_PANES):
            self._grid.setColumnStretch(column, int(column < across))
        self._refresh()

    def fit_patch(self) -> None:
        if self.scene.patch and (box := patch_box(self.scene.patch)) is not None:
            self.scene.fit(box)

    def showEvent(self, event: object) -> None:
        self._refresh()
        self._follow()

    def hideEvent(self, event: object) -> None:
        self.controls.comment.save()
        self.scene.close()

    def resizeEvent(self, event: object) -> None:
        type_px = max(_SMALLEST_TYPE_PX, min(self.height(), self.width() * 9 // 16) // _LINES_HIGH)
        style = f"QWidget {{ font-size: {type_px}px }}"
        if style != self.styleSheet():
            self.setStyleSheet(style)
            self._side.setFixedWidth(_SIDE_EMS * type_px)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.accept()  # napari's own keys would change the hidden canvas

    def _side_column(self, actions: Mapping[str, Action]) -> QWidget:
        context, column = self._context, QWidget()
        panes = [
            ActionButton(context, actions[name], key_shown=False) for name in ("fewer", "more")
        ]
        layout = QVBoxLayout(column)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(stepper(context, actions["back"], self.place, actions["next"]))
        layout.addWidget(self.controls)
        layout.addStretch(1)
        layout.addWidget(row(*panes))
        layout.addWidget(row(MaskBox(context.workspace), ActionButton(context, actions["leave"])))
        return column

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        adjudication = self._adjudicator.adjudication
        self.scene.set_patch(adjudication.patch if adjudication else None)
        self.place.setText(self._presenter.place())
        for rater_pane in self.rater_panes:
            rater_pane.list_raters()
        chosen = {rater_pane.chosen for rater_pane in self.rater_panes}
        voters = from_each_side(adjudication, self._adjudicator.case) if adjudication else []
        others = (rater for rater in voters if rater not in chosen)
        for rater_pane in self.rater_panes:
            rater_pane.show_rater(rater_pane.chosen or next(others, None))

    def _follow(self) -> None:
        if not self.isVisible():
            return
        if case := self._adjudicator.case:
            kept = self.scene.span_um <= WIDEST_KEPT_UM
            self.scene.look(case.xy, None if kept else CLOSE_UP_UM)
        elif self._adjudicator.adjudication:
            self.fit_patch()

    def _on_clicked(self, xy: XY, um_per_px: float) -> None:
        """Pointing at the screen in a meeting must never add a cell."""
        if case := self._adjudicator.pointed_at(xy, um_per_px):
            self._adjudicator.show(case, centre=False)
