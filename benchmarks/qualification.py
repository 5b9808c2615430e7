"""A test's stated error rates, against plain resampling of each asthma expert's own patches."""

import numpy as np

from napari_concord import score
from napari_concord.agreement import exam_errors
from napari_concord.api.agreement import scored_of
from tests.campaign.test_exam_errors import mf1, strays
from tests.conftest import DATA


def experts_of(name: str, **terms: float) -> list[np.ndarray]:
    scores = scored_of(score(DATA / name / "unassisted.csv", anchor="ground_truth", **terms)).scores
    return [scores.counts[scores.owners == n] for n in range(len(scores.rater_names))]


def gaps(experts: list[np.ndarray], patches: int) -> dict[str, list[float]]:
    """Each expert is 0.05 below one mark and 0.05 above another. Stated less real, in points."""
    found: dict[str, list[float]] = {"the team": [], "the other nine": [], "simulated": []}
    for own in experts:
        level, real = float(mf1(own.sum(0))), strays(own, patches)
        others, cells = [each for each in experts if each is not own], own[..., 0] + own[..., 2]
        for mark, rate, truth in (
            (level + 0.05, "wrongly_passed", np.mean(real >= 0.05)),
            (level - 0.05, "wrongly_failed", np.mean(real < -0.05)),
        ):
            simulated = exam_errors.simulated_raters(cells, mark)
            for basis, raters in zip(found, (experts, others, simulated), strict=True):
                stated = getattr(exam_errors.error_rates(raters, mark, patches), rate)
                found[basis].append(100 * (stated - truth))
    return found


def main() -> None:
    asthma = experts_of("asthma", mpp=0.25)
    for mark in (0.7, 0.8, 0.85):
        print(f"asthma, mark {mark}, 20 patches:", exam_errors.error_rates(asthma, mark, 20))
    cases = [("asthma", asthma, n) for n in (10, 20, 40)] + [("mitosis", experts_of("mitosis"), 20)]
    for name, experts, patches in cases:
        for basis, own in gaps(experts, patches).items():
            size = np.abs(own)
            print(
                f"{name}, {patches} patches, {basis}: mean {size.mean():.1f}, most {size.max():.1f}"
            )


if __name__ == "__main__":
    main()
