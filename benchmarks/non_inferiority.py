"""How often a simulated candidate passes the non-inferiority test, at the margin and when equal."""

import numpy as np
from scipy.optimize import brentq

from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.non_inferiority import DEFAULT_MARGIN, Answer, difference
from napari_concord.simulate.panel import panel_counts

STUDIES = 1000


def handicap_at_margin():
    def gap(handicap):
        counts = panel_counts(50_000, handicap, np.random.default_rng(0))
        candidate, panel = mean_f1(counts.sum(axis=0)).mean(axis=1)
        return candidate - panel + DEFAULT_MARGIN

    return brentq(gap, 0, 2, xtol=2e-3)


def pass_rate(slides, handicap, studies=STUDIES):
    rng = np.random.default_rng(slides)
    found = (difference(panel_counts(slides, handicap, rng), seed=n) for n in range(studies))
    return np.mean([each.answer is Answer.NON_INFERIOR for each in found])


def main():
    handicap = handicap_at_margin()
    print(f"The margin is a handicap of {handicap:.3f} in log odds")
    for slides in (3, 5, 10, 30):
        at_margin, equal = pass_rate(slides, handicap), pass_rate(slides, 0)
        print(f"{slides} slides: passes {at_margin:.1%} at the margin, {equal:.1%} when equal")


if __name__ == "__main__":
    main()
