"""The terms that scores are computed on, and the notices that qualify them."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QLabel,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import signals_blocked

from napari_concord.agreement.selection import CONSENSUS
from napari_concord.model.units import MAX_RADIUS_UM
from napari_concord.plugin.desk import Desk
from napari_concord.plugin.review.live import LiveScores
from napari_concord.plugin.review.names import natural_order
from napari_concord.plugin.widgets.text import button, label, row, tooltip
from napari_concord.study.scoreboard import Scoreboard

WARNING_STYLE = "color: #2b2100; background: #ffe9a8; padding: 1px 4px"
_NOTICE_LINES = 3


def narrow_combo(tip: str) -> QComboBox:
    """A list that a long name cannot widen."""
    box = QComboBox(toolTip=tooltip(tip), minimumContentsLength=6, maxVisibleItems=20)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def fill_combo(box: QComboBox, items: Sequence[tuple[str, object]], current: object) -> None:
    """Items are (text, value). An unchanged list is left alone, since it may be open."""
    if list(items) != [(box.itemText(at), box.itemData(at)) for at in range(box.count())]:
        box.clear()
        for text, value in items:
            box.addItem(text, value)
    values = [value for _, value in items]
    box.setCurrentIndex(values.index(current) if current in values else 0)


class Terms(QWidget):
    """Anchor, radius and round. A change is only tried out until it is confirmed."""

    def __init__(self, desk: Desk, live: LiveScores) -> None:
        super().__init__()
        self._workspace, self._live = desk.workspace, live
        self._shown: object = None
        self.anchor = narrow_combo("The rater that the others are scored against.")
        self.anchor.activated.connect(lambda _: live.set_view(anchor=self.anchor.currentData()))
        self.radius = QDoubleSpinBox(suffix=" µm", decimals=1, keyboardTracking=False)
        self.radius.setRange(0.1, MAX_RADIUS_UM)
        self.radius.setToolTip(tooltip("The radius: how far apart two points may be and match."))
        self.radius.valueChanged.connect(lambda value: live.set_view(radius_um=value))
        self.confirm = button("Confirm", desk.guarded(live.confirm))
        self.confirm.setToolTip(tooltip("Keep this anchor and radius as the study's own."))
        self.round = narrow_combo("Scores never pool rounds.")
        self.round.activated.connect(
            lambda _: live.set_view(round=self.round.currentData(), assisted=None)
        )
        self.assisted = narrow_combo("Scores never pool assisted readings with unassisted ones.")
        self.assisted.activated.connect(
            lambda _: live.set_view(assisted=self.assisted.currentData())
        )
        first = row(QLabel("Anchor"), self.anchor, self.radius, self.confirm)
        first.layout().setStretch(1, 1)
        self._second = row(self.round, self.assisted)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(first)
        layout.addWidget(self._second)
        self._second.hide()
        live.changed.connect(self._on_changed)
        self._workspace.structure_changed.connect(self._on_structure_changed)

    def _on_structure_changed(self) -> None:
        self._show_anchor(self._live.board)

    def _on_changed(self) -> None:
        board = self._live.board
        if board is None or board.selection is not self._shown:  # a click leaves it as it is
            self._shown = board.selection if board else None
            self._show_anchor(board)
            self._show_rounds(board)

    def _show_anchor(self, board: Scoreboard | None) -> None:
        workspace, live = self._workspace, self._live
        names = {each.name: workspace.rater_name(each.id) for each in workspace.raters.values()}
        own = live.confirmed_anchor
        if own:
            default = names.pop(own)
        elif board and board.selection.automatic and board.selection.anchor:
            default = f"Automatic: {workspace.rater_name(board.selection.anchor)}"
        else:
            default = "Automatic"
        others = sorted(names.items(), key=lambda pair: natural_order(pair[1]))
        consensus = [] if CONSENSUS in names else [("The consensus", CONSENSUS)]
        items = [(default, None), *consensus, *((shown, name) for name, shown in others)]
        fill_combo(self.anchor, items, live.view.anchor)
        if self.radius.value() != live.radius_um and not self.radius.hasFocus():
            with signals_blocked(self.radius):
                self.radius.setValue(live.radius_um)
        chosen = board.selection if board else None
        person = chosen.anchor if chosen and chosen.anchor_rater >= 0 else None
        new_anchor = person is not None and own != person
        new_radius = live.radius_um != workspace.settings.radius_um
        self.confirm.setEnabled(board is not None and (new_anchor or new_radius))
        settled = own is not None and own == person and not new_radius
        self.confirm.setText("Confirmed" if settled else "Confirm")

    def _show_rounds(self, board: Scoreboard | None) -> None:
        if board is None:
            self._second.setVisible(self._live.view.round is not None)
            return
        chosen = board.selection
        fill_combo(self.round, [(f"Round {each}", each) for each in chosen.rounds], chosen.round)
        fill_combo(self.assisted, [("Unassisted", False), ("Assisted", True)], chosen.assisted)
        self.assisted.setEnabled(chosen.set_aside > 0)
        self._second.setVisible(len(chosen.rounds) > 1 or chosen.set_aside > 0)


class Notices(QScrollArea):
    """Takes a few lines at most, and none while there is nothing to say."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.text = label()
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.text.setStyleSheet(WARNING_STYLE)
        self.setWidget(self.text)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    def say(self, notices: Sequence[str]) -> None:
        many = len(notices) > 1
        text = "\n".join(
            f"({number} of {len(notices)}) {notice}" if many else notice
            for number, notice in enumerate(notices, 1)
        )
        if text != self.text.text():
            self.text.setText(text)
            self.text.setToolTip(tooltip(text))
            self.setVisible(bool(text))
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        most = _NOTICE_LINES * self.fontMetrics().lineSpacing() + 4
        most = max(most, self.window().height() // 12)
        self.setFixedHeight(min(self.text.heightForWidth(self.width()), most))
