"""The terms that scores are computed on."""

from qtpy.QtWidgets import (
    QLabel,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import signals_blocked

from napari_concord.agreement.selection import CONSENSUS
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.names import natural_order
from napari_concord.plugin.widgets.fields import fill_combo, narrow_combo, radius_field
from napari_concord.plugin.widgets.text import button, row, tooltip
from napari_concord.store.scoreboard import Scoreboard


class Terms(QWidget):
    """Anchor, radius and round. A change is only tried out until it is confirmed."""

    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__()
        self._workspace, self._live = context.workspace, live
        self._shown: object = None
        self.anchor = narrow_combo("The rater that the others are scored against.")
        self.anchor.activated.connect(lambda _: live.set_view(anchor=self.anchor.currentData()))
        self.radius = radius_field()
        self.radius.valueChanged.connect(lambda value: live.set_view(radius_um=value))
        self.confirm = button("Confirm", context.guarded(live.confirm))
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
        self._on_changed()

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
