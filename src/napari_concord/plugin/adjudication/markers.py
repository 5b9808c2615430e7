"""How the cells of an adjudication look on the tissue."""

from collections.abc import Iterable

from napari_concord.adjudication.ballot import Ballot
from napari_concord.adjudication.cases import Case, CellState
from napari_concord.adjudication.session import Adjudication
from napari_concord.plugin.canvas.layers import Markers

LEGEND = "○ accepted   □ at quorum   ◇ to decide   ▽ rejected"
IN_HAND = "#ffff00"

_COLOURS = {
    CellState.CONTESTED: "#00e5ff",
    CellState.REOPENED: "#00e5ff",
    CellState.REJECTED: "#606060",
}
_SHAPES = {
    CellState.ACCEPTED: ("disc", 1.4),
    CellState.AT_QUORUM: ("square", 1.3),
    CellState.CONTESTED: ("diamond", 2.8),
    CellState.REOPENED: ("diamond", 2.8),
    CellState.REJECTED: ("triangle_down", 1.7),
}
_SMALLEST_SHARE = 0.3
_IN_HAND_SIZE, _INSIDE_IT = 3.0, 2.7


def colour_of(case: Case, ballot: Ballot) -> str:
    cell_class = ballot.classes.get(case.class_id or case.consensus)
    return _COLOURS.get(case.state, cell_class.colour if cell_class else "white")


def draw_cases(
    markers: Markers, adjudication: Adjudication, cases: Iterable[Case], in_hand: Case | None
) -> None:
    """Shape tells the state, and colour the class. Nothing covers the cell that is being judged."""
    rows = []
    for case in cases:
        state, colour = case.state, colour_of(case, adjudication.ballot)
        symbol, size = _SHAPES[state]
        if state in _COLOURS:  # a crowd's hundreds of stray clicks must not hide the rest
            size *= max(_SMALLEST_SHARE, min(case.marked_by / adjudication.ballot.needed, 1) ** 0.5)
        if case is not in_hand:
            rows.append((case.xy, colour, symbol, size))
        elif state in (CellState.ACCEPTED, CellState.REJECTED):
            rows.append((case.xy, colour, "disc", _INSIDE_IT))
    if in_hand:
        rows.append((in_hand.xy, IN_HAND, "disc", _IN_HAND_SIZE))
    if rows:
        markers.show(*map(list, zip(*rows, strict=True)))
    else:
        markers.clear()
