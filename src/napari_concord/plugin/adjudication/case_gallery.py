"""The gallery of the patch that is being adjudicated, from which many cells are settled at once."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_concord.adjudication.ballot import NO_CELL
from napari_concord.adjudication.cases import Case, CellState
from napari_concord.agreement.crowd import Ints
from napari_concord.plugin.adjudication.adjudicator import Adjudicator
from napari_concord.plugin.adjudication.markers import colour_of
from napari_concord.plugin.canvas.modes import Action
from napari_concord.plugin.gallery.source import GallerySource, Group, Tile, Tiles


class CaseGallery(GallerySource):
    removal = ("adjudicate.reject", "Reject")

    def __init__(self, adjudicator: Adjudicator) -> None:
        super().__init__()
        self._adjudicator = adjudicator
        self._cases: list[Case] = []
        adjudicator.changed.connect(self.renew)

    def renew(self) -> None:
        adjudication = self._adjudicator.adjudication
        if not (self.shown and adjudication):
            self.publish(Tiles(note=self._adjudicator.why_not or "No patch is shown."))
            return
        ballot, cases = adjudication.ballot, list(adjudication.cases.values())
        row_of = {case.key: row for row, case in enumerate(cases)}
        most_votes = ballot.counts()[:, 1:].max(axis=1, initial=0)
        self._cases = cases

        def support(case: Case) -> int:
            return 0 if case.row is None else int(most_votes[case.row])

        def group(name: str, own: list[Case], colour: str = "") -> Group:
            rows = np.array([row_of[case.key] for case in own], np.int64)
            return Group(name, len(own), lambda: rows, colour)

        def tile(row: int) -> Tile:
            case = cases[row]
            text = f"{case.marked_by} of {len(ballot.voters)}"
            if (
                class_id := _class_of(case)
                or int(case.row is not None and ballot.leading[case.row])
            ) > 0:
                text = f"{support(case)}/{len(ballot.voters)} {ballot.answer_name(class_id)}"
            elif case.row is not None:
                text = f"{text}, tied"
            tip = f"{case.state.capitalize()}\nVotes: {ballot.tally(case.row)}"
            return Tile(
                adjudication.patch, case.xy, colour_of(case, ballot), "✓ " * case.ruled + text, tip
            )

        least_agreed = sorted(cases, key=support)
        groups = [
            group("To decide", adjudication.to_decide()),
            group("Close votes", adjudication.close_votes()),
            *(
                group(each.name, [c for c in least_agreed if _class_of(c) == each.id], each.colour)
                for each in ballot.classes.values()
            ),
            group("Rejected", [c for c in least_agreed[::-1] if c.state == CellState.REJECTED]),
        ]
        self.publish(Tiles(adjudication.patch.id, np.array(list(row_of), np.int64), groups, tile))

    def actions(self, selected: Callable[[], Ints]) -> list[Action]:
        accept = Action("adjudicate.accept", "Accept", ("A",), partial(self._accept, selected))
        return [accept] * bool(len(selected()))

    def go_to(self, row: int) -> None:
        self._adjudicator.show(self._cases[row])

    def set_class(self, rows: Ints, class_id: int) -> None:
        self._adjudicator.decide_many(self._chosen(rows), class_id)

    def remove(self, rows: Ints) -> None:
        self._adjudicator.decide_many(self._chosen(rows), NO_CELL)

    def _accept(self, selected: Callable[[], Ints]) -> None:
        self._adjudicator.decide_many(self._chosen(selected()), None)

    def _chosen(self, rows: Ints) -> list[Case]:
        return [self._cases[row] for row in rows.tolist()]


def _class_of(case: Case) -> int:
    """In the reference, or about to be."""
    shown = {CellState.ACCEPTED: case.class_id, CellState.AT_QUORUM: case.consensus}
    return shown.get(case.state, NO_CELL)
