"""How often the warning about recent controls is wrong, and how often it finds a real fall.

A steady rater's controls are drawn with replacement from one person's patches, whose pooled mF1 is
then the truth. The rate that a study would be shown comes from 30 such controls of each person.
"""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.drift import WINDOW
from napari_concord.agreement.recent_controls import GOOD_BY, false_alarms, score_and_limit
from napari_concord.api.agreement import score, scored_of
from napari_concord.simulate.crowd import simulate_crowd

ASTHMA = Path(__file__).resolve().parents[2] / "shared" / "data" / "asthma" / "unassisted.csv"
ASTHMA_MPP = 0.25
CAMPAIGNS, CONTROLS, STUDIES = 300, 30, 20


def counts_by_person(agreement):
    scores = scored_of(agreement).scores
    people = np.flatnonzero(scores.raters["kind"] == "person")
    return [scores.counts[scores.owners == each] for each in people]


def measure(name, people):
    rng, gaps = np.random.default_rng(0), []
    for own in people:
        drawn = own[rng.integers(len(own), size=(CAMPAIGNS, CONTROLS))]
        windows = np.moveaxis(sliding_window_view(drawn, WINDOW, axis=1), -1, 2)
        gaps.append(np.array(score_and_limit(windows)) - mean_f1(own.sum(axis=0)))
    gaps = np.concatenate(gaps, axis=1)  # [score or limit, campaign, look]
    print(f"{name}: below / clearly below")
    for above in (0.1, GOOD_BY, 0, -GOOD_BY, -0.1, -0.2):
        warned = gaps < -above
        once, ever = warned.mean(axis=(1, 2)), warned.any(axis=2).mean(axis=1)
        print(
            f"  {above:+.2f} from the mark: {once[0]:.1%} / {once[1]:.1%} of looks, "
            f"{ever[0]:.1%} / {ever[1]:.1%} at any look over {CONTROLS} controls"
        )
    studies = (
        [own[rng.integers(len(own), size=CONTROLS)] for own in people] for _ in range(STUDIES)
    )
    shown = np.mean([false_alarms(each) for each in studies], axis=0)
    print(f"  shown to the lead for +{GOOD_BY}: {shown[0]:.1%} / {shown[1]:.1%}")


def main():
    crowd = simulate_crowd([0.98, 0.9, 0.8, 0.7, 0.6], 200, 30, size_px=512)
    measure("Simulated raters, 30 cells a patch", counts_by_person(score(crowd.table())))
    if ASTHMA.exists():
        experts = score(ASTHMA, mpp=ASTHMA_MPP, anchor="ground_truth")
        measure("The asthma experts", counts_by_person(experts))


if __name__ == "__main__":
    main()
