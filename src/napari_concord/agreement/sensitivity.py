"""How much of a score is owed to the radius: the chance level and the radius curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import counts_of, defined_mean, mean_f1, ratio
from napari_concord.agreement.crowd import Floats, Ints, Reach
from napari_concord.agreement.matching import Rule, confusions, match
from napari_concord.agreement.neighbours import SLACK
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import Contest, contests
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet

CURVE_RADII_UM = tuple(float(radius_um) for radius_um in range(2, 16))
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])


def chance_levels(
    readings: ReadingSet, scores: Scores, progress: Progress = no_progress
) -> pd.Series:
    """Each rater's mF1 with their points moved by two radii, averaged over four directions."""
    classes = len(readings.classes)
    totals = np.zeros((len(scores.rater_names), len(_DIRECTIONS), classes, 3), np.int64)
    frames = readings.patches[["x", "y", "width", "height"]].to_numpy(float)
    for contest in contests(readings, scores, progress):
        crowd, reach = contest.crowd, contest.reach
        step = 2 * reach.radius / np.array([reach.scale_x, reach.scale_y])
        corner, size = _wrapping_box(frames[contest.patch], contest, step)
        for number, direction in enumerate(_DIRECTIONS):
            wrapped = (crowd.xy + direction * step - corner) % size + corner
            moved = crowd._replace(xy=np.where(direction != 0, wrapped, crowd.xy))
            table = confusions(contest.anchor, moved, reach, Rule.SAME_CLASS, classes)
            totals[scores.owners[contest.places], number] += counts_of(table)
    return pd.Series(defined_mean(mean_f1(totals)), scores.rater_names, name="chance_mf1")


def _wrapping_box(frame: Floats, contest: Contest, step: Floats) -> tuple[Floats, Floats]:
    """The corner and size of the patch or, where those are unknown, of its points."""
    if not np.isnan(frame).any():
        return frame[:2] - 0.5, frame[2:]
    xy = np.concatenate([contest.anchor[0], contest.crowd.xy])
    if not len(xy):
        return np.zeros(2), step
    # In a box around one lone cell, a point would wrap straight back onto that cell.
    return xy.min(axis=0), np.maximum(np.ptp(xy, axis=0), 2 * step)


def radius_curve(
    readings: ReadingSet,
    scores: Scores,
    radii_um: Sequence[float] = CURVE_RADII_UM,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """mF1 with a row for each rater and a column for each radius, in rising order.

    Matching walks the pairs nearest first, so the pairs of a small radius are the near ones
    among those of the largest, and one matching serves all. A consensus stays as it is at the
    radius of `scores`.
    """
    radii_um, classes = sorted(radii_um), len(readings.classes)
    sizes = readings.patches[["mpp_x", "mpp_y"]].to_numpy(float)
    matched = np.zeros((len(scores.rater_names), len(radii_um), classes), np.int64)
    marked = np.zeros((len(scores.rater_names), 1, classes), np.int64)
    marked[:, 0, scores.scored] = scores.totals @ (2, 1, 1)
    for contest in contests(readings, scores, progress):
        reaches = [Reach.of(radius_um, *sizes[contest.patch]) for radius_um in radii_um]
        matched[scores.owners[contest.places]] += _matched_within(contest, reaches, classes)
    return pd.DataFrame(defined_mean(ratio(2 * matched, marked)), scores.rater_names, radii_um)


def _matched_within(contest: Contest, reaches: list[Reach], classes: int) -> Ints:
    """TP by [reading, radius, class]."""
    crowd, widest = contest.crowd, reaches[-1]
    partners = match(contest.anchor, crowd, widest)
    paired = np.flatnonzero(partners >= 0)
    dx, dy = (crowd.xy[paired] - contest.anchor[0][partners[paired]]).T
    squared = (dx * widest.scale_x) ** 2 + (dy * widest.scale_y) ** 2
    limits = [reach.radius * reach.radius * (1 + SLACK) for reach in reaches[:-1]]
    shape = (crowd.size, len(reaches), classes)
    places = (crowd.owners()[paired], np.searchsorted(limits, squared), crowd.labels[paired])
    counts = np.bincount(np.ravel_multi_index(places, shape), minlength=int(np.prod(shape)))
    return counts.reshape(shape).cumsum(axis=1)
