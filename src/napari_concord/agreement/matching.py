"""Greedy matching of raters' points to an anchor's, nearest pairs first."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from napari_concord.agreement import neighbours as near
from napari_concord.agreement.crowd import Crowd, Floats, Ints, Labels, Marks, Reach
from napari_concord.agreement.neighbours import FIRST, SECOND, compiled

UNMATCHED = -1
_FAR = 1e300


class Rule(IntEnum):
    """Which points may pair."""

    SAME_CLASS = 0  # what scores count
    ANY_CLASS = 1
    SAME_CLASS_FIRST = 2  # and then the leftovers, ignoring class: what the overlay shows


class MatchStatus(IntEnum):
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
    job = (anchor_xy, np.array(anchor[1], np.int32), *crowd, reach, int(rule), partners)
    if len(anchor_xy) and not _match(*job):
        raise near.PiledUp
    return partners


def compare(anchor: Marks, rater: Marks, reach: Reach) -> Comparison:
    """Sort two readings' points into matched, class conflict, missed and extra."""
    crowd, anchor_labels = Crowd.of([rater]), np.asarray(anchor[1])
    rater_partner = match(anchor, crowd, reach, Rule.SAME_CLASS_FIRST)
    paired = np.flatnonzero(rater_partner != UNMATCHED)
    partners = rater_partner[paired]

    rater_status = np.full(len(rater_partner), MatchStatus.EXTRA, np.uint8)
    same = crowd.labels[paired] == anchor_labels[partners]
    rater_status[paired] = np.where(same, MatchStatus.MATCHED, MatchStatus.CONFLICT)
    anchor_status = np.full(len(anchor_labels), MatchStatus.MISSED, np.uint8)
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
    pairs = np.empty((256, near.PAIR_COLUMNS))
    for reading in range(len(offsets) - 1):
        rows = slice(offsets[reading], offsets[reading + 1])
        taken = np.zeros(len(anchor_xy), np.bool_)
        anchor = (anchor_xy, anchor_labels, taken, starts, members)
        undecided = np.empty(rows.stop - rows.start, np.bool_)
        rater = (xy[rows], labels[rows], partners[rows], undecided)
        if not _accept_favourites(anchor, rater, reach, rule != Rule.ANY_CLASS.value):
            return False
        for sweep in range(2 if rule == Rule.SAME_CLASS_FIRST.value else 1):
            same_class = sweep == 0 and rule != Rule.ANY_CLASS.value
            for point in range(len(undecided) if sweep else 0):
                undecided[point] = partners[rows.start + point] == UNMATCHED
            count = _list_pairs(anchor, rater, reach, same_class, pairs)
            if count > len(pairs):
                pairs = np.empty((count + count // 4, near.PAIR_COLUMNS))
                _list_pairs(anchor, rater, reach, same_class, pairs)
            for pair in near.nearest_first(pairs[:count]):
                point, other = rows.start + int(pairs[pair, FIRST]), int(pairs[pair, SECOND])
                if partners[point] == UNMATCHED and not taken[other]:
                    partners[point], taken[other] = other, True
    return True


@compiled
def _accept_favourites(anchor: tuple, rater: tuple, reach: Reach, same_class: bool) -> bool:
    """Pair the points that are each other's nearest, with no tie. False to refuse a heap.

    The walk would accept such a pair whatever came before it. That settles most points without
    sorting, in a loop that selects values and so has few branches to mispredict.
    """
    anchor_xy, anchor_labels, taken, starts, members = anchor
    xy, labels, partners, undecided = rater
    budget = near.FREE_CANDIDATES + near.CANDIDATES_PER_POINT * max(len(xy), len(anchor_xy))
    limit = near.squared_limit(reach)
    # The two least squared distances at each of the anchor's points, and the least at the rater's.
    least, own_least = np.full((len(anchor_xy), 2), _FAR), np.empty(len(xy))
    for point in range(len(xy)):
        x, y, label = xy[point, 0], xy[point, 1], labels[point]
        bucket = near.bucket_at(x, y, reach, len(starts) - 1)
        budget -= starts[bucket + 1] - starts[bucket]
        if budget < 0:
            return False
        best, second, favourite = _FAR, _FAR, np.uint32(0)
        for entry in range(np.uint64(starts[bucket]), np.uint64(starts[bucket + 1])):
            other = members[entry]
            squared = near.squared_distance(x - anchor_xy[other, 0], y - anchor_xy[other, 1], reach)
            squared += _FAR * (same_class & (label != anchor_labels[other]))
            favourite = other if squared < best else favourite
            best, second = near.two_least(best, second, squared)
            least[other, 0], least[other, 1] = near.two_least(
                least[other, 0], least[other, 1], squared
            )
        own_least[point], partners[point] = best if best < second else _FAR, favourite
        undecided[point] = best <= limit

    for point in range(len(xy)):
        other, squared = partners[point], own_least[point]
        mutual = (squared <= limit) & (squared == least[other, 0]) & (squared < least[other, 1])
        partners[point] = other if mutual else UNMATCHED
        taken[other] |= mutual
        undecided[point] &= not mutual
    return True


@compiled
def _list_pairs(anchor: tuple, rater: tuple, reach: Reach, same_class: bool, pairs: Floats) -> int:
    """Write the undecided points' pairs, as many as fit, and return their full number."""
    anchor_xy, anchor_labels, taken, starts, members = anchor
    xy, labels, _, undecided = rater
    limit, count = near.squared_limit(reach), 0
    for point in range(len(xy)):
        if not undecided[point]:
            continue
        x, y, label = xy[point, 0], xy[point, 1], labels[point]
        bucket = near.bucket_at(x, y, reach, len(starts) - 1)
        for entry in range(starts[bucket], starts[bucket + 1]):
            other = members[entry]
            other_x, other_y = anchor_xy[other, 0], anchor_xy[other, 1]
            squared = near.squared_distance(x - other_x, y - other_y, reach)
            allowed = (label == anchor_labels[other]) | (not same_class)
            if (squared <= limit) & allowed & (not taken[other]):
                if count < len(pairs):
                    pairs[count, near.SQUARED_DISTANCE] = squared
                    pairs[count, near.SUM_X], pairs[count, near.SUM_Y] = x + other_x, y + other_y
                    pairs[count, near.CLASSES] = near.class_order(label, anchor_labels[other])
                    pairs[count, FIRST], pairs[count, SECOND] = point, other
                count += 1
    return count
