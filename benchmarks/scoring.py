"""Scoring in memory, against dense distance matrices walked in Python."""

import os

import numpy as np

from benchmarks.timing import medians_s, verdict
from napari_concord.agreement.scoring import score
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.units import DEFAULT_RADIUS_UM
from napari_concord.simulate.crowd import simulate_crowd

ANCHOR = "rater_001"


def dense_matches(xy: np.ndarray, anchor_xy: np.ndarray, radius_px: float) -> int:
    """Broadcast the distances, threshold them, sort them and walk them."""
    squared = (xy[:, 0, None] - anchor_xy[:, 0]) ** 2 + (xy[:, 1, None] - anchor_xy[:, 1]) ** 2
    rows, columns = np.nonzero(squared <= radius_px**2)
    order = np.argsort(squared[rows, columns])
    used, taken = set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in used and column not in taken:
            used.add(row)
            taken.add(column)
    return len(used)


def dense_counts(readings: ReadingSet, anchor: str = ANCHOR) -> np.ndarray:
    """The baseline: [rater, class, TP/FP/FN] against one anchor, which has read every patch."""
    classes, anchor_rater = range(len(readings.classes)), readings.rater_position(anchor)
    counts = np.zeros((len(readings.raters), len(classes), 3), int)
    for patch, own in readings.readings.groupby("patch"):
        radius_px = DEFAULT_RADIUS_UM / readings.patches["mpp_x"].iloc[patch]
        rows = dict(zip(own["rater"], own.index, strict=True))
        anchor_xy, anchor_labels = readings.points(rows.pop(anchor_rater))
        references = [anchor_xy[anchor_labels == label] for label in classes]
        for rater, row in rows.items():
            xy, labels = readings.points(row)
            for label, reference in enumerate(references):
                marked = xy[labels == label]
                tp = dense_matches(marked, reference, radius_px)
                counts[rater, label] += tp, len(marked) - tp, len(reference) - tp
    return np.delete(counts, anchor_rater, axis=0)


def scored_tables(readings: ReadingSet) -> tuple:
    scores = score(readings, anchor=ANCHOR)
    return scores.raters, scores.class_f1, scores.patches


def main() -> None:
    small = simulate_crowd(12, 3).reading_set()
    scored_tables(small)  # compiles the loops
    assert (dense_counts(small) == score(small, anchor=ANCHOR).totals).all()

    readings = simulate_crowd(120, 150, 218).reading_set()
    print(
        f"120 raters × 150 patches × 218 cells: {len(readings.xy):,} points, {os.cpu_count()} cores"
    )
    dense_s, ours_s = medians_s(
        lambda: dense_counts(readings), lambda: scored_tables(readings), rounds=3, warm_up=False
    )
    print(f"dense baseline {dense_s:.2f} s, scoring {ours_s:.3f} s")
    verdict("scoring, times faster than the baseline", dense_s / ours_s, at_least=10)


if __name__ == "__main__":
    main()
