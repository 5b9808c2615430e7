"""A pane with its heading: whose points it shows, and what they said about the cell in hand."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from napari_concord.adjudication.ballot import NO_CELL, one_each
from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.session import Adjudication
from napari_concord.model.entities import State
from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.plugin.adjudication.adjudicator import Adjudicator
from napari_concord.plugin.meeting.pane import Pane
from napari_concord.plugin.meeting.scene import Scene
from napari_concord.plugin.names import natural_order
from napari_concord.plugin.prefill.seen_answers import SeenAnswers
from napari_concord.plugin.widgets.fields import fill_combo, narrow_combo
from napari_concord.plugin.widgets.text import label
from napari_concord.store.history import points_of


class RaterPane(QWidget):
    def __init__(self, adjudicator: Adjudicator, scene: Scene) -> None:
        super().__init__()
        self._adjudicator = adjudicator
        self.choice = narrow_combo("Whose points this pane shows.")
        self.choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.heading = label(bold=True)
        self.heading.setWordWrap(False)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.pane = Pane(adjudicator.context, scene)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for widget in (self.choice, self.heading, self.pane):
            layout.addWidget(widget)

    @property
    def chosen(self) -> int | None:
        """A rater's id, or None to follow the vote."""
        return self.choice.currentData()

    def list_raters(self) -> None:
        workspace = self._adjudicator.workspace
        named = [(workspace.rater_name(id_), id_) for id_ in workspace.raters]
        named.sort(key=lambda each: natural_order(each[0]))
        fill_combo(self.choice, [("One from each side", None), *named], self.chosen)

    def show_rater(self, rater_id: int | None) -> None:
        adjudication, case, workspace = (
            self._adjudicator.adjudication,
            self._adjudicator.case,
            self._adjudicator.workspace,
        )
        points, text, self.pane.in_hand = None, self._adjudicator.why_not, None
        if adjudication and self._adjudicator.hides(case):
            text = "The earlier votes are hidden"
        elif adjudication and rater_id is not None and rater_id in workspace.raters:
            points, text = _points(adjudication, rater_id), workspace.rater_name(rater_id)
            if points is not None:
                SeenAnswers.of(self._adjudicator.context).note(adjudication.patch.id, rater_id)
            if points is None:
                text += " has not read this patch"
            elif case:
                answer = _answer(adjudication, case, rater_id, points)
                # The answer comes first, since a narrow pane cuts the line short.
                text = f"{adjudication.ballot.answer_name(answer)}: {text}"
                if (own := points["class_id"] == answer).any():
                    distances = np.hypot(*(xy_of(points) - case.xy).T)
                    self.pane.in_hand = int(np.where(own, distances, np.inf).argmin())
        elif adjudication:
            text = "Nobody else read this patch"
        if points is not None and self._adjudicator.votes_first:  # its neighbours may come up next
            own_row = self.pane.in_hand
            points = points[[] if own_row is None else [own_row]]
            self.pane.in_hand = 0 if len(points) else None
        self.heading.setText(text)
        self.pane.points = new_points() if points is None else points
        self.pane.sights = case.xy if case else None
        self.pane.update()


def from_each_side(adjudication: Adjudication, case: Case | None) -> list[int]:
    """The voters in turn: one for each answer, the commonest first, then a second for each.

    Who is first on a side changes from cell to cell, so that nobody is always the one on show.
    """
    row = case.row if case else None
    sides = adjudication.ballot.answers(row).values()
    turns = [((n + (row or 0)) % len(side), id_) for side in sides for n, id_ in enumerate(side)]
    return [rater for _, rater in sorted(turns, key=lambda each: each[0])]


def _points(adjudication: Adjudication, rater_id: int) -> Points | None:
    study, record = adjudication.study, adjudication.record
    if record and record.reading.rater_id == rater_id:
        return record.points.copy()
    own = [each for each in adjudication.ballot.voters if each.rater_id == rater_id] or one_each(
        study.readings(
            patch_id=adjudication.patch.id, rater_id=rater_id, state=State.FINISHED, repeat=0
        )
    )
    return points_of(study, own[0]) if own else None


def _answer(adjudication: Adjudication, case: Case, rater_id: int, points: Points) -> int:
    """A model or a reference has no vote, so its nearest point within the radius speaks for it."""
    ballot, record = adjudication.ballot, adjudication.record
    if record and record.reading.rater_id == rater_id:
        return case.class_id
    for answer, raters in ballot.answers(case.row).items():
        if rater_id in raters:
            return answer
    reach = ballot.reach
    distances = np.hypot(*((xy_of(points) - case.xy) * (reach.scale_x, reach.scale_y)).T)
    near = distances.min(initial=np.inf) <= reach.radius
    return int(points["class_id"][distances.argmin()]) if near else NO_CELL
