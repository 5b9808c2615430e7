"""What the overlay draws for one patch: a marker for each cell, and who said what about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from napari_concord.agreement.cells import Cells, group_cells, votes_needed
from napari_concord.agreement.consensus import Consensus
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Mask, Reach
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import voter_rows
from napari_concord.agreement.selection import PatchReadings
from napari_concord.model.indices import Index

Marks = tuple[Floats, Labels]
NameOf = Callable[[str], str]

_NAMES_LISTED = 6
_DISSENT = 0.2  # the share of a cell's votes that makes its classes mixed
_STRAY_SCALE = 0.35
_BAND_RADII = 6  # the height of the bands in which disagreements are visited


class Style(NamedTuple):
    """One entry of the legend. The first of a legend is agreement; the rest are stepped through."""

    label: str
    colour: str
    symbol: str
    size: float
    meaning: str


# Green, orange, cyan and black stand out from haematoxylin and eosin, and from each other.
_GREEN, _ORANGE, _CYAN, _BLACK = "#00b341", "#ff8000", "#00c8ff", "#101010"

PAIR_STYLES = (
    Style("Matched", _GREEN, "disc", 1.3, "Both marked it, with the same class."),
    Style("Conflict", _ORANGE, "diamond", 1.8, "Both marked it, with different classes."),
    Style("Missed", _CYAN, "square", 1.3, "Only the anchor marked it."),
    Style("Extra", _BLACK, "triangle_up", 1.7, "Only this rater marked it."),
)
"""In the order of `MatchStatus`."""


@dataclass(frozen=True)
class CellMarkers:
    """All arrays but `order` have one row for each marker."""

    styles: Sequence[Style]
    xy: Floats
    style: Ints  # a position in `styles`
    classes: Ints  # shape (n, 2): the classes that the marker is about, the same twice if one
    partner_xy: Floats  # where a line from the marker ends, or NaN
    order: Ints  # the markers, as they are stepped through
    describe: Callable[[int], str]
    text: Sequence[str] | None = None  # written beside the markers
    scale: Floats | float = 1.0  # of the markers' sizes


class PatchMarks:
    """The readings that count on one scored patch. `marks` holds every row of the index."""

    def __init__(self, scores: Scores, marks: Sequence[Marks], patch_row: int) -> None:
        self.scores, self._marks = scores, marks
        self.chosen: PatchReadings = scores.selection.patches[patch_row]
        patches = scores.index.patches
        mpp = patches["mpp_x"].iat[patch_row], patches["mpp_y"].iat[patch_row]
        self.reach = Reach.of(scores.radius_um, *mpp)
        self.class_names: list[str] = scores.index.classes["name"].tolist()

    def rater_names(self, rows: Ints) -> list[str]:
        index = self.scores.index
        return index.raters["name"].to_numpy()[index.readings["rater"].to_numpy()[rows]].tolist()

    def place_of(self, rater: str | None) -> int | None:
        """A rater's position among the readings that are compared with the anchor's."""
        names = self.rater_names(self.chosen.others)
        return names.index(rater) if rater in names else None

    def crowd(self, rows: Sequence[int] | Ints) -> Crowd:
        return Crowd.of([self._marks[row] for row in rows]).only(self.scores.scored)

    def size(self, rows: Sequence[int] | Ints) -> int:
        return sum(len(self._marks[row][1]) for row in rows)

    def pair(self, place: int) -> tuple[Marks, Marks]:
        """The anchor's points and one reading's, exactly as they were scored."""
        chosen = self.chosen
        if chosen.anchor >= 0:
            both = self.crowd([chosen.anchor, chosen.others[place]])
            return both.marks(0), both.marks(1)
        crowd, classes = self.crowd(chosen.others), len(self.class_names)
        vote = Consensus(crowd, self.reach, chosen.people, classes, self.scores.quorum)
        reference, rater = next(islice(vote.references(), place, None))
        return reference, rater.marks(0)


def pair_markers(patch: PatchMarks, place: int, name_of: NameOf) -> CellMarkers:
    """One reading against the anchor's. A marker is on the rater's point, unless it was missed."""
    (anchor_xy, anchor_labels), (rater_xy, rater_labels) = pair = patch.pair(place)
    found = compare(*pair, patch.reach)
    missed = np.flatnonzero(found.anchor_status == MatchStatus.MISSED)
    xy = np.concatenate([rater_xy, anchor_xy[missed]])
    style = np.concatenate([found.rater_status, found.anchor_status[missed]]).astype(np.int64)
    own = np.concatenate([rater_labels, anchor_labels[missed]])
    paired = np.flatnonzero(found.rater_partner >= 0)
    theirs, partner_xy = own.copy(), np.full_like(xy, np.nan)
    theirs[paired] = anchor_labels[found.rater_partner[paired]]
    partner_xy[paired] = anchor_xy[found.rater_partner[paired]]

    def describe(marker: int) -> str:
        (rater,), status = patch.rater_names(patch.chosen.others[[place]]), style[marker]
        said = "not marked" if status == MatchStatus.MISSED else patch.class_names[own[marker]]
        truth = "not marked" if status == MatchStatus.EXTRA else patch.class_names[theirs[marker]]
        anchor = name_of(patch.scores.anchor or "")
        return f"{PAIR_STYLES[status].label}\n{name_of(rater)}: {said}\n{anchor} (anchor): {truth}"

    order = _in_bands(xy, _BAND_RADII * patch.reach.radius / patch.reach.scale_y)
    return CellMarkers(
        PAIR_STYLES, xy, style, np.column_stack([own, theirs]), partner_xy, order, describe
    )


def crowd_markers(patch: PatchMarks, name_of: NameOf) -> CellMarkers:
    """The cells that any person marked, the most evenly split first."""
    rows = voter_rows(patch.scores.index, patch.chosen)
    crowd, names = patch.crowd(rows), patch.rater_names(rows)
    cells = group_cells(crowd, patch.reach, len(patch.class_names))
    needed = votes_needed(cells.raters, patch.scores.quorum)
    marked_by, leading = cells.marked_by, cells.votes.max(axis=1, initial=0)
    style = np.select(
        [
            cells.contested(patch.scores.quorum),
            marked_by - leading >= _DISSENT * marked_by - 1e-9,
            marked_by < cells.raters,
        ],
        [3, 1, 2],
    )

    def describe(marker: int) -> str:
        points = np.flatnonzero(cells.cell == marker)
        said = dict(zip(crowd.owners()[points].tolist(), crowd.labels[points], strict=True))
        groups: dict[str, list[str]] = {}
        for voter, name in enumerate(names):
            answer = patch.class_names[said[voter]] if voter in said else "not marked"
            groups.setdefault(answer, []).append(name_of(name))
        ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
        lines = [f"{answer} ({len(who)}): {_some(who)}" for answer, who in ranked]
        return "\n".join([f"Marked by {len(said)} of {cells.raters}", *lines])

    order = np.argsort(cells.lead, kind="stable")
    no_lines, styles = np.full_like(cells.centres, np.nan), _crowd_styles(cells.raters, needed)
    # A large crowd's stray clicks outnumber the cells, and would bury the tissue.
    stray = (marked_by < needed) & (marked_by <= cells.raters // 5)
    text = np.where(stray | (style == 0), "", marked_by.astype(str)).tolist()
    scale = np.where(stray, _STRAY_SCALE, 1.0)
    return CellMarkers(
        styles, cells.centres, style, _top_two(cells), no_lines, order, describe, text, scale
    )


def moving(markers: CellMarkers, index: Index, class_names: Sequence[str]) -> Mask:
    """The disagreements that change one of an index's two sums."""
    sums = np.array([(n in index.numerator) + 2 * (n in index.denominator) for n in class_names])
    own, theirs = sums[markers.classes.T]
    on_class = markers.classes[:, 0] != markers.classes[:, 1]
    return (markers.style > 0) & np.where(on_class, own != theirs, own > 0)


def _crowd_styles(people: int, needed: int) -> tuple[Style, ...]:
    mixed = "In the consensus, but a fifth or more of those who marked it gave another class."
    contested = f"Left open by the consensus: under {needed} of {people} marked it, or classes tie."
    labels = (
        (f"All {people}", "Everyone marked it."),
        ("Mixed", mixed),
        ("Most", f"At least {needed} of {people} marked it, but not all."),
        ("Contested", contested),
    )
    return tuple(
        style._replace(label=label, meaning=meaning)
        for style, (label, meaning) in zip(PAIR_STYLES, labels, strict=True)
    )


def _top_two(cells: Cells) -> Ints:
    ranked = np.argsort(-cells.votes, axis=1, kind="stable")
    first, second = ranked[:, 0], ranked[:, min(1, ranked.shape[1] - 1)]
    voted = cells.votes[np.arange(len(ranked)), second] > 0
    return np.column_stack([first, np.where(voted, second, first)])


def _in_bands(xy: Floats, height: float) -> Ints:
    """Down the patch, left to right and back, so that each step is a short one."""
    band = (xy[:, 1] // height).astype(np.int64)
    return np.lexsort((np.where(band % 2, -xy[:, 0], xy[:, 0]), band))


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(sorted(names)[:_NAMES_LISTED]) + rest
