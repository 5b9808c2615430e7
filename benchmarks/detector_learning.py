"""The pre-fill that learns: its accuracy after a few patches, its speed, and the work it saves.

    python -m benchmarks.detector_learning accuracy|replay|train [--tuning]

`accuracy` learns from three draws of training patches, and scores each state on the test patches.
`replay` takes a simulated annotator through up to ten training patches, who corrects the proposals
to the published points. `train` runs `concord train` on all of colon's training patches. With
`--tuning` no test patch is read: colon is scored on its validation patches, and Ki-67 on the
training patches that were not drawn.

Times are CPU times, over that of detecting one 1024 × 1024 patch just before and after.
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.detector_data import DATA, simulated_slide
from benchmarks.timing import verdict
from napari_concord.agreement.crowd import Reach
from napari_concord.api.study import around
from napari_concord.detector.appearance import difference
from napari_concord.detector.corrections import correction_count
from napari_concord.detector.in_images import checked_images, points_in_images
from napari_concord.detector.inference import open_detector
from napari_concord.detector.region_detection import DetectionTask
from napari_concord.detector.regions import Example, TrainingData
from napari_concord.detector.study_data import StudyRegions
from napari_concord.detector.validation import Validation
from napari_concord.model.points import new_points, xy_of
from napari_concord.model.reporting import reporting
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images

CLASSES = {"colon": ["tumor", "lymphocyte", "other"], "ki67": ["positive", "negative"]}
CLASSES["brca"] = CLASSES["colon"]
# The set, the patches learned from, and the goals for mF1 of the quick and the slow tier.
ROWS = [("colon", 3, 0.61, 0.67), ("ki67", 3, 0.80, 0.85), ("colon", 10, None, 0.73)]
DRAWS = (0, 1, 2)
_TUNING_DRAWS = (101, 102, 103)
_COLON_STEPS = 3000


class Lab:
    """A study of a data set's images, in which nothing is marked until `finish`."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.classes = name, CLASSES[name]
        self.store = create_study(folder / f"{name}.concord", self.classes)
        add_images(self.store, [DATA / name / "images.csv"])
        self.actions, self._points = around(self.store), pd.read_csv(DATA / name / "points.csv")

    def examples(self, set: str) -> list[Example]:
        regions = StudyRegions(self.store)
        return [
            Example(regions.of(patch), lambda patch=patch: self._marks(patch.name))
            for patch in self.store.patches(set=set)
        ]

    def drawn(self, seed: int) -> list[Example]:
        train = self.examples("train")
        return [train[position] for position in np.random.default_rng(seed).permutation(len(train))]

    def finish(self, example: Example) -> None:
        (xy, labels), store = example.points(), self.store
        rater = store.ensure_rater("simulated")
        reading = store.reading(store.patch(example.region.name).id, rater.id)
        history.store(store, [history.replacement(reading, new_points(xy, labels + 1), rater.name)])

    def _marks(self, image: str) -> tuple[np.ndarray, np.ndarray]:
        rows = self._points[self._points["image"] == image]
        return rows[["x", "y"]].to_numpy(float), rows["class"].map(self.classes.index).to_numpy()


@contextmanager
def lab_of(name: str) -> Iterator[Lab]:
    with TemporaryDirectory() as folder, reporting(notify=lambda text: print(f"  ({text})")):
        lab = Lab(name, Path(folder))
        with lab.store:
            yield lab


def cpu_s(work: Callable[[], object]) -> float:
    start_s = time.process_time()
    work()
    return time.process_time() - start_s


@cache
def _yardstick() -> Callable[[], object]:
    folder, task = TemporaryDirectory(), DetectionTask(open_detector(device="cpu"))
    images = checked_images([simulated_slide(Path(folder.name, "patch.tif"), (1024, 1024))])
    points_in_images(images, task)
    return lambda: (folder, points_in_images(images, task))


def scored(model: Path | None, lab: Lab, examples: list[Example]) -> dict[str, float]:
    """mF1 at 10 and 3 µm, and the mean error of a patch's share of the first class, in points."""
    detector = open_detector(model, "cpu")
    validation = Validation(detector, TrainingData(lab.classes, [], examples))
    wide, strict = validation.scores(detector.info.thresholds)["by_radius"]
    counts = validation.counts(detector.info.thresholds, range(len(examples)))[:, 0]
    found, true = counts[..., 0] + counts[..., 1], counts[..., 0] + counts[..., 2]
    shares = [own[:, 0] / own.sum(axis=1).clip(1) for own in (found, true)]
    error = 100 * np.abs(shares[0] - shares[1]).mean()
    return {"mf1": wide["mf1"], "mf1_3um": strict["mf1"], "share_error": error}


def one_draw(name: str, patches: int, seed: int, tuning: bool) -> dict[str, float]:
    """As `concord learn` does it, but with a pause after the quick tier for its proposals."""
    with lab_of(name) as lab:
        drawn, actions = lab.drawn(seed), lab.actions
        for example in drawn[:patches]:
            lab.finish(example)
        judged = (lab.examples("validation") or drawn[patches:]) if tuning else lab.examples("test")
        before_s = cpu_s(_yardstick())
        quick_s = cpu_s(lambda: actions.learn(quick=True, device="cpu"))
        proposing_s = cpu_s(lambda: actions.propose(drawn[patches].region.name))
        quick = actions.learning().path
        slow_s = cpu_s(lambda: actions.learn(device="cpu"))
        patch_s = (before_s + cpu_s(_yardstick())) / 2
        row = scored(actions.learning().path, lab, judged)
        row |= {f"quick_{key}": value for key, value in scored(quick, lab, judged).items()}
    times = {"quick_x": (quick_s + proposing_s) / patch_s, "learn_x": (quick_s + slow_s) / patch_s}
    row |= times | {"patch_s": patch_s}
    print(f"{name}, {patches}, draw {seed}:", *(f"{k} {v:.3f}" for k, v in row.items()), flush=True)
    return row


def accuracy(tuning: bool) -> None:
    for name, patches, quick_goal, goal in ROWS:
        seeds = _TUNING_DRAWS if tuning else DRAWS
        draws = pd.DataFrame([one_draw(name, patches, seed, tuning) for seed in seeds])
        means = draws.mean()
        print(f"{name} after {patches} patches:", *(f"{k} {v:.3f}" for k, v in means.items()))
        verdict("  mF1", means["mf1"], at_least=goal)
        if quick_goal:
            verdict("  mF1 of the quick tier", means["quick_mf1"], at_least=quick_goal)
        if name == "ki67":
            verdict("  Error of the positive share, in points", means["share_error"], at_most=5)
        verdict("  Slowest quick tier, in patches", draws["quick_x"].max(), at_most=10)
        verdict("  Slowest learning, in patches", draws["learn_x"].max(), at_most=100)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    verdict("Peak memory in GB", peak_gb / (1024 if sys.platform == "darwin" else 1), at_most=2)
    if not tuning:
        untaught()


def untaught() -> None:
    info = open_detector(device="cpu").info
    for name in CLASSES:
        with lab_of(name) as lab:
            examples = lab.examples("test")
            warned = sum(bool(difference(info, example.region)) for example in examples)
            print(f"{name}: the shipped model warns of {warned} of {len(examples)} test patches")
            if name == "colon":
                print(f"  and has mF1 {scored(None, lab, examples)['mf1']:.3f}")


def train_on_colon(tuning: bool) -> None:
    with lab_of("colon") as lab, TemporaryDirectory() as folder:
        for example in lab.examples("train") + lab.examples("validation"):
            lab.finish(example)
        model = Path(folder, "colon.safetensors")
        took_s = cpu_s(lambda: lab.actions.train(model, init="shipped", steps=_COLON_STEPS))
        row = scored(model, lab, lab.examples("validation" if tuning else "test"))
    print(f"{_COLON_STEPS:,} steps took {took_s / 60:.1f} CPU-minutes")
    verdict("mF1 at 10 µm, against MCSpatNet's", row["mf1"], at_least=0.746)
    verdict("mF1 at 3 µm, against MCSpatNet's", row["mf1_3um"], at_least=0.677)


def replay(name: str) -> None:
    """Only the quick tier runs between patches, as for an annotator who never waits."""
    fixed, rows = open_detector(device="cpu"), []
    with lab_of(name) as lab:
        knows = fixed.info.classes == tuple(lab.classes)
        for number, example in enumerate(lab.drawn(0)[:10]):
            if number:
                lab.actions.learn(quick=True, device="cpu")
            truth, region = example.points(), example.region
            reach = Reach.of(10, region.mpp_x)
            by_hand = with_fixed = with_learning = len(truth[0])
            if knows:
                with_fixed = correction_count(truth, fixed.detect(region)[:2], reach)
            if knows or number:
                points = lab.actions.propose(region.name).points
                marks = xy_of(points), points["class_id"] - 1
                with_learning = correction_count(truth, marks, reach)
            rows.append((region.name, by_hand, with_fixed, with_learning))
            lab.finish(example)
    table = pd.DataFrame(rows, columns=["patch", "by hand", "fixed", "learning"]).set_index("patch")
    print(f"\nCorrections on {name}", table, sep="\n")
    totals = table.sum()
    print("Per cell:", *(f"{k} {v / totals['by hand']:.3f}" for k, v in totals.items()), flush=True)


if __name__ == "__main__":
    if not (DATA / "colon").is_dir():
        sys.exit(print(f"Skipped: the data are not in {DATA}."))
    if "accuracy" in sys.argv:
        accuracy("--tuning" in sys.argv)
    elif "train" in sys.argv:
        train_on_colon("--tuning" in sys.argv)
    else:
        replay("colon")
        replay("ki67")
