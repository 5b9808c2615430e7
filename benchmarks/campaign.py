"""120 simulated raters work through real packets: how well do their scores recover their skill?"""

import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from tests.campaign.lab import make_study
from tests.campaign.simulated import MPP, ByPacket


def main() -> None:
    planted = [0.95, *np.random.default_rng(0).permutation(np.linspace(0.4, 0.85, 119))]
    skill = {f"rater_{n:03}": each for n, each in enumerate(planted)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with make_study(folder / "lead.concord", folder, mpp=MPP, control=10, train=120) as store:
            crew = ByPacket(store, skill, folder)
            crew.lead.campaign.plan(
                skill, anchor="rater_000", control_rate=0.2, onboarding=2, seed=0
            )
            crew.shift()
            raters = crew.lead.score().raters
    rho = spearmanr(raters["mf1"], raters["rater"].map(skill)).statistic
    print(f"Spearman {rho:.3f}, from {raters['patches'].mean():.1f} controls a rater")
    assert raters["mf1"].count() == 119
    assert rho > 0.9


if __name__ == "__main__":
    main()
