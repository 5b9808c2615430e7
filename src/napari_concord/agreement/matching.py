"""Greedy matching of raters' points to an anchor's, nearest pairs first."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement import neighbours as near
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Marks, Reach
from napari_concord.agreement.neighbours import FIRST, SECOND, compiled

UNMATCHED = -1


class Rule(IntEnum):
    """Which points may pair."""

    SAME_CLASS = 0  # what scores count
    ANY_CLASS = 1
    SAME_CLASS_FIRST = 2  # and then the leftovers, ignoring class: what the overlay shows


class Status(IntEnum):
    MATCHED = 0
    CONFLICT = 1  # both marked it, with different classes
    MISSED = 2  # the anchor's only
    EXTRA = 3  # the rater's only


@dataclass(frozen=True)
class Comparison:
    """The status of each point of two readings, and its partner's row in the other, or -1."""

    rater_status: NDArray[np.uint8]
    rater_partner: Labels
    anchor_status: NDArray[np.uint8]
    anchor_partner: Labels


def match(anchor: Marks, crowd: Crowd, reach: Reach, rule: Rule = Rule.SAME_CLASS) -> Labels:
    """For each point of the crowd, the anchor's row that it pairs with, or -1.

    Each reading is matched on its own, so several raters may share one point of the anchor.
    """
    anchor_xy = np.array(anchor[0], np.float64, order="C").reshape(-1, 2)
    partners = np.full(len(crowd.xy), UNMATCHED, np.int32)
    if not _match(anchor_xy, np.array(anchor[1], np.int32), *crowd, reach, int(rule), partners):
        raise near.PiledUp
    return partners


def compare(anchor: Marks, rater: Marks, reach: Reach) -> Comparison:
    """Sort two readings' points into matched, class conflict, missed and extra."""
    crowd, anchor_labels = Crowd.of([rater]), np.asarray(anchor[1])
    rater_partner = match(anchor, crowd, reach, Rule.SAME_CLASS_FIRST)
    paired = np.flatnonzero(rater_partner != UNMATCHED)
    partners = rater_partner[paired]

    rater_status = np.full(len(rater_partner), Status.EXTRA, np.uint8)
    same = crowd.labels[paired] == anchor_labels[partners]
    rater_status[paired] = np.where(same, Status.MATCHED, Status.CONFLICT)
    anchor_status = np.full(len(anchor_labels), Status.MISSED, np.uint8)
    anchor_status[partners] = rater_status[paired]
    anchor_partner = np.full(len(anchor_labels), UNMATCHED, np.int32)
    anchor_partner[partners] = paired
    return Comparison(rater_status, rater_partner, anchor_status, anchor_partner)


def confusions(anchor: Marks, crowd: Crowd, reach: Reach, rule: Rule, classes: int) -> Ints:
    """Counts by [reading, anchor's class, rater's class]; the last class is "not marked"."""
    anchor_labels = np.array(anchor[1], np.int32)
    table = np.zeros((crowd.size, classes + 1, classes + 1), np.int64)
    _tally(anchor_labels, crowd.labels, crowd.offsets, match(anchor, crowd, reach, rule), table)
    marked = np.bincount(anchor_labels, minlength=classes)
    table[:, :-1, -1] = marked - table[:, :-1].sum(axis=2)
    return table


@compiled
def _tally(
    anchor_labels: Labels, labels: Labels, offsets: Ints, partners: Labels, table: Ints
) -> None:
    for reading in range(len(offsets) - 1):
        for point in range(offsets[reading], offsets[reading + 1]):
            partner = partners[point]
            table[reading, anchor_labels[partner] if partner >= 0 else -1, labels[point]] += 1


@compiled
def _match(
    anchor_xy: Floats,
    anchor_labels: Labels,
    xy: Floats,
    labels: Labels,
    offsets: Ints,
    reach: Reach,
    rule: int,
    partners: Labels,
) -> bool:
    """Fill in `partners`. False if the points are too piled up to match."""
    starts, members = near.hash_points(anchor_xy, reach)
    pairs = np.empty((1024, near.PAIR_COLUMNS))
    for reading in range(len(offsets) - 1):
        rows = slice(offsets[reading], offsets[reading + 1])
        taken = np.zeros(len(anchor_xy), np.bool_)
        for sweep in range(2 if rule == Rule.SAME_CLASS_FIRST.value else 1):
            same_class = sweep == 0 and rule != Rule.ANY_CLASS.value
            while True:
                count = _list_pairs(
                    (anchor_xy, anchor_labels, taken, starts, members),
                    (xy[rows], labels[rows], partners[rows]),
                    reach,
                    same_class,
                    pairs,
                )
                if count <= len(pairs):
                    break
                pairs = np.empty((count + count // 4, near.PAIR_COLUMNS))
            if count < 0:
                return False
            _accept(pairs[:count], partners[rows], taken)
    return True


@compiled
def _list_pairs(anchor: tuple, rater: tuple, reach: Reach, same_class: bool, pairs: Floats) -> int:
    """Write the free pairs within reach while they fit. Returns their number, or -1 to refuse."""
    anchor_xy, anchor_labels, taken, starts, members = anchor
    xy, labels, partners = rater
    limit = near.squared_limit(reach)
    budget = near.FREE_CANDIDATES + near.CANDIDATES_PER_POINT * max(len(xy), len(anchor_xy))
    count = 0
    for point in range(len(xy)):
        if partners[point] != UNMATCHED:
            continue
        x, y, label = xy[point, 0], xy[point, 1], labels[point]
        bucket = near.bucket_at(x, y, reach, len(starts) - 1)
        budget -= starts[bucket + 1] - starts[bucket]
        if budget < 0:
            return -1
        for entry in range(starts[bucket], starts[bucket + 1]):
            other = members[entry]
            other_x, other_y = anchor_xy[other, 0], anchor_xy[other, 1]
            squared = near.squared_distance(x - other_x, y - other_y, reach)
            # Writing every candidate and keeping some is faster than a branch that the
            # processor cannot predict.
            if count < len(pairs):
                pairs[count, near.SQUARED_DISTANCE] = squared
                pairs[count, near.SUM_X] = x + other_x
                pairs[count, near.SUM_Y] = y + other_y
                pairs[count, near.CLASSES] = near.class_order(label, anchor_labels[other])
                pairs[count, FIRST] = point
                pairs[count, SECOND] = other
            allowed = (label == anchor_labels[other]) | (not same_class)
            count += (squared <= limit) & allowed & (not taken[other])
    return count


@compiled
def _accept(pairs: Floats, partners: Labels, taken: NDArray[np.bool_]) -> None:
    """Walk the pairs nearest first, accepting each whose points are both free.

    A pair that is the first choice of both its points is accepted whatever comes before it.
    That settles most points, and leaves few pairs to sort.
    """
    first_choice = np.full(len(partners) + len(taken), -1, np.int64)
    for pair in range(len(pairs)):
        for point in (int(pairs[pair, FIRST]), len(partners) + int(pairs[pair, SECOND])):
            rival = first_choice[point]
            if rival < 0 or near.precedes(pairs, pair, rival):
                first_choice[point] = pair
    for point in range(len(partners)):
        pair = first_choice[point]
        if pair >= 0 and first_choice[len(partners) + int(pairs[pair, SECOND])] == pair:
            partners[point] = int(pairs[pair, SECOND])
            taken[partners[point]] = True

    rest, count = np.empty(len(pairs), np.int64), 0
    for pair in range(len(pairs)):
        rest[count] = pair
        count += (partners[int(pairs[pair, FIRST])] < 0) & (not taken[int(pairs[pair, SECOND])])
    for pair in near.nearest_first(pairs, rest[:count]):
        point, other = int(pairs[pair, FIRST]), int(pairs[pair, SECOND])
        if partners[point] < 0 and not taken[other]:
            partners[point] = other
            taken[other] = True
