"""The conformity-group experiment on BRCA-M2C's images, with simulated raters.

    python -m benchmarks.experiment_brca FOLDER

It trains 18 small models, so it takes about half an hour of one core, and it resumes. FOLDER gets
the study, the models and report.html. The first run downloads the encoder's ImageNet weights.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.detector_data import brca_study
from napari_concord.agreement.coefficients import counts_of, mean_f1
from napari_concord.agreement.crowd import Crowd, Reach
from napari_concord.agreement.matching import Rule, confusions
from napari_concord.cli import main as concord
from napari_concord.detector.recipes import RECIPES, Architecture, Recipe
from napari_concord.model.entities import PatchSet
from napari_concord.model.files import replacing
from napari_concord.model.points import new_points, xy_of
from napari_concord.simulate.cells import TrueCells
from napari_concord.simulate.raters import Habits, annotate
from napari_concord.store import history
from napari_concord.store.patches import update_patches

RATERS, CONTROLS = 12, 8
PAPER_CONFORMITY = (0.38, 0.70, 0.83)  # the lowest, the median and the highest
PATCH_S, POINT_S = 30, 2  # simulated working time
SMALL = Recipe("small", Architecture(context_px=112, views=1), steps=400, batch=4, crop_px=96)


def reading_of(truth, patch, skill, random):
    size_px = patch.width, patch.height
    return annotate(truth, Habits.from_skill(skill), random, size_px=size_px, mpp=0.5, classes=3)


def skills_for(conformities, controls, truth, random):
    """In dense tissue stray points match by chance, so skill is calibrated on the controls."""
    skills, reach = np.linspace(0, 1, 21), Reach.of(10, 0.5)

    def table(patch, skill):
        marks = reading_of(truth[patch.id], patch, skill, random)
        crowd = Crowd.of([(marks.xy, marks.labels)])
        own = truth[patch.id].xy, truth[patch.id].labels
        return confusions(own, crowd, reach, Rule.SAME_CLASS, 3)[0]

    reached = [mean_f1(counts_of(sum(table(p, skill) for p in controls))) for skill in skills]
    return np.interp(conformities, reached, skills)


def simulate_campaign(study):
    """Everyone reads the controls, and each other training patch goes to one rater."""
    random = np.random.default_rng(0)
    patches = random.permutation(study.patches(set=PatchSet.TRAIN)).tolist()
    controls, training = patches[:CONTROLS], patches[CONTROLS:]
    update_patches(study, [patch.id for patch in controls], set=PatchSet.CONTROL)
    truth = {}
    for reading in study.readings_on(patches):
        points = history.points_of(study, reading)
        truth[reading.patch_id] = TrueCells(xy_of(points), points["class_id"] - 1)
    conformities = np.interp(np.linspace(0, 2, RATERS), range(3), PAPER_CONFORMITY)
    for number, skill in enumerate(skills_for(conformities, controls, truth, random)):
        rater = study.ensure_rater(f"simulated_{number + 1:02}")
        for patch in controls + training[number::RATERS]:
            marks = reading_of(truth[patch.id], patch, skill, random)
            active_s = PATCH_S + POINT_S * len(marks.xy)
            reading = replace(study.reading(patch.id, rater.id), active_s=active_s)
            points = new_points(marks.xy, marks.labels + 1)
            history.store(study, [history.replacement(reading, points, rater.name)])


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    location = folder / "brca.concord"
    if not location.exists():
        with replacing(location) as draft, brca_study(draft) as study:
            simulate_campaign(study)
    RECIPES[SMALL.name] = SMALL
    flags = ["--recipe", SMALL.name, "--by", "patient", "--with-test"]
    concord(["experiment", str(location), *flags, "-o", str(folder / "report.html")])


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
