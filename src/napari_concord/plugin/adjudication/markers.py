"""How the cells of an adjudication look on the tissue."""

from napari_concord.campaign.adjudication.cases import Case, Stage
from napari_concord.campaign.adjudication.session import Adjudication
from napari_concord.plugin.canvas.layers import Markers

LEGEND = "○ accepted   □ at quorum   ◇ contested   ▽ rejected"
IN_HAND = "#ffff00"

_GREY, _BLACK = "#707070", "#101010"
_SHAPES = {
    Stage.ACCEPTED: ("disc", 2.0),
    Stage.AT_QUORUM: ("square", 2.0),
    Stage.CONTESTED: ("diamond", 3.0),
    Stage.REJECTED: ("triangle_down", 1.4),
}
_IN_HAND_SIZE = 4.4


def draw_cases(markers: Markers, adjudication: Adjudication, in_hand: Case | None) -> None:
    """Shape tells the stage, and colour the class. Undecided cells have their votes beside them."""
    classes, rows = adjudication.ballot.classes, []
    for case in adjudication.cases.values():
        stage = case.stage
        cell_class = classes.get(case.class_id or case.consensus)
        colour = cell_class.colour if cell_class else _BLACK
        colour = {Stage.CONTESTED: _BLACK, Stage.REJECTED: _GREY}.get(stage, colour)
        votes = str(case.marked_by) if stage in (Stage.AT_QUORUM, Stage.CONTESTED) else ""
        if case is not in_hand or not votes:  # nothing may cover the cell that is being judged
            rows.append((case.xy, colour, *_SHAPES[stage], votes))
    if in_hand:
        rows.append((in_hand.xy, IN_HAND, "disc", _IN_HAND_SIZE, ""))
    if rows:
        markers.show(*map(list, zip(*rows, strict=True)))
    else:
        markers.clear()
