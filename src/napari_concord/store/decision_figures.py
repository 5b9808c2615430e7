"""A rater's figures at the moment of a decision. They are stored, so the keys never change."""

from typing import Any

from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.json_values import json_value
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store.qualification import pass_mark
from napari_concord.store.scoreboard import Scoreboard, View
from napari_concord.store.study import Study

KEYS = (
    *("mf1", "low", "high", "controls", "team_median", "pass_mark"),
    *("anchor", "radius_um", "round", "assisted"),
)


def figures_of(study: Study, rater: str, progress: Progress = no_progress) -> dict[str, Any]:
    """Of the latest round in which they have controls, and of their usual kind of reading."""
    board = Scoreboard.load(study, progress=progress)
    readings, names = board.index.readings, board.index.raters["name"].to_numpy()
    own = readings[(names[readings["rater"].to_numpy()] == rater) & (readings["repeat"] == 0)]
    if len(own) and rater != board.selection.anchor:
        latest = own[own["round"] == own["round"].max()]
        terms = int(latest["round"].max()), bool(latest["assisted"].mean() > 0.5)
        if terms != (board.selection.round, board.selection.assisted):
            board = Scoreboard.load(study, View(board.selection.anchor, None, *terms), board)
    scores, chosen = board.scores, board.selection
    table = scores.raters.join(intervals(scores)[["low", "high"]])
    table = table.rename(columns={"patches": "controls"})
    row = table[table["rater"] == rater].to_dict("records")
    known = (row[0] if row else {"controls": 0}) | {
        "team_median": table["mf1"][table["kind"] == Kind.PERSON].dropna().median(),
        "pass_mark": pass_mark(study),
        "anchor": chosen.anchor,
        "radius_um": board.radius_um,
        "round": chosen.round,
        "assisted": chosen.assisted,
    }
    return {key: json_value(known.get(key)) for key in KEYS}
