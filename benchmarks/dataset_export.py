"""`export --format dataset` on ten times the patches: its time and its memory.

Each export runs in a process of its own, after a small one that pays for the imports. An argument
sets the smaller number of patches.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.timing import verdict
from napari_concord import Study
from napari_concord.model.entities import PatchSet, Reading
from napari_concord.model.points import new_points
from napari_concord.model.reporting import reporting
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.records import new_uuid

PATCH_PX, ACROSS = 256, 5  # each JPEG holds 25 patches
CELLS, RATERS, CONTROLS = 60, 3, 25


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def make_study(folder: Path, patches: int) -> Path:
    """Simulated: noise for tissue, and raters who scatter about the same cells."""
    folder.mkdir()
    rng, side = np.random.default_rng(0), PATCH_PX * ACROSS
    noise = Image.fromarray(rng.integers(0, 256, (side // 8, side // 8, 3), np.uint8))
    noise.resize((side, side), Image.Resampling.BILINEAR).save(folder / "0.jpg")
    for number in range(1, -(-(patches + CONTROLS) // ACROSS**2)):
        (folder / f"{number}.jpg").write_bytes((folder / "0.jpg").read_bytes())
    with create_study(folder / "study.concord", ["tumor", "lymphocyte"]) as study:
        add_images(study, sorted(folder.glob("*.jpg")), mpp=0.5)
        images, wanted = study.images(), []
        for number in range(patches + CONTROLS):
            image, place = divmod(number, ACROSS**2)
            box = (PATCH_PX * (place % ACROSS), PATCH_PX * (place // ACROSS), PATCH_PX, PATCH_PX)
            its_set = PatchSet.CONTROL if number < CONTROLS else PatchSet.TRAIN
            wanted.append(NewPatch(images[image], box, f"patch {number}", its_set))
        add_patches(study, wanted)
        raters, saves = [study.ensure_rater(f"rater {n}").id for n in range(RATERS)], []
        for patch in study.patches(set=[PatchSet.CONTROL, PatchSet.TRAIN]):
            cells = rng.uniform(4, PATCH_PX - 5, (CELLS, 2)) + np.array([patch.x, patch.y])
            for rater in raters:
                xy = cells + rng.uniform(-3, 3, cells.shape)
                points = new_points(xy, rng.integers(1, 3, CELLS))
                reading = Reading(new_uuid(), patch.id, rater)
                saves.append(history.replacement(reading, points, "benchmark"))
        history.store(study, saves)
    return folder / "study.concord"


def export(path: Path, name: str) -> None:
    with Study(path) as study, reporting(notify=lambda notice: None):
        options = {"labels": "consensus", "mpp": 0.4, "tile_px": 160, "masks": "disks"}
        study.export(path.with_name(name), format="dataset", **options)


def cost_of(path: Path, warm_up: Path) -> Cost:
    export(warm_up, f"for {path.parent.name}")
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    export(path, "dataset")
    wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(wall_s, cpu_s, peak / (2**20 if sys.platform == "darwin" else 2**10))


def main() -> None:
    fewer, costs = int(sys.argv[1]) if len(sys.argv) > 1 else 200, []
    spawn = multiprocessing.get_context("spawn")
    # The studies are made in a process apart too, since a child starts from its parent's peak.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        warm_up, *paths = pool.submit(make_studies, Path(scratch), (1, fewer, 10 * fewer)).result()
        for patches, path in zip((fewer, 10 * fewer), paths, strict=True):
            costs.append(cost := pool.submit(cost_of, path, warm_up).result())
            print(
                f"{patches:,} patches: {cost.wall_s:.1f} s, {cost.cpu_s:.1f} s of CPU, "
                f"{cost.peak_mb:.0f} MB"
            )
    wall, cpu, memory = np.divide(costs[1], costs[0])
    verdict("Ten times the patches, times the time", wall, at_most=11)
    verdict("Ten times the patches, times the CPU time", cpu, at_most=11)
    verdict("Ten times the patches, times the memory", memory, at_most=1.1)


def make_studies(folder: Path, sizes: tuple[int, ...]) -> list[Path]:
    return [make_study(folder / str(size), size) for size in sizes]


if __name__ == "__main__":
    main()
