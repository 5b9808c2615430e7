"""A simulated study of the size of the one in "Variability Matters", or a share of it."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_concord.campaign.planning import plan_campaign
from napari_concord.model.entities import Image, Patch, PatchSet, Reading
from napari_concord.model.points import new_points
from napari_concord.simulate.cells import CLASSES, scatter_cells
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.simulate.raters import Habits, annotate
from napari_concord.simulate.tissue import simulate_tissue
from napari_concord.store import Study, history
from napari_concord.store.creating import create_study
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.study import batches, new_uuid

RATERS, PATCHES, CONTROLS, SLIDES = 120, 29_387, 150, 12_326
ANCHOR, ANNOTATOR = "rater_001", "rater_002"
_CONTROL_CELLS, _TRAINING_CELLS = 218, 205  # 9 million points, once the raters have missed some
_PATCH_PX, _SLIDE_PX, _MPP = 1024, 4096, 0.25


def empty_study(folder: Path, share: float = 1.0, unread: int = 0) -> Study:
    """The slides, patches and raters of `big_study`, with no readings."""
    folder.mkdir(parents=True, exist_ok=True)
    study = create_study(folder / "big.concord", CLASSES)
    pixels = simulate_tissue((256, 256), _MPP).pixels
    names = [f"slide_{number:05}.tif" for number in range(math.ceil(SLIDES * share))]
    write_repeated_pyramid(folder / names[0], (_SLIDE_PX, _SLIDE_PX), pixels, _MPP)
    for name in names[1:]:
        os.link(folder / names[0], folder / name)
    with study.transaction():
        insert_images(study, (Image(0, n, n, _SLIDE_PX, _SLIDE_PX, _MPP, _MPP) for n in names))
        images, controls = study.images(), math.ceil(CONTROLS * share)
        wanted = []
        for number in range(round(PATCHES * share) + unread):
            place, slide = divmod(number, len(images))
            row, column = divmod(place, 3)
            corner = (256 + column * (_PATCH_PX + 128), 256 + row * (_PATCH_PX + 128))
            its_set = PatchSet.CONTROL if number < controls else PatchSet.TRAIN
            wanted.append(NewPatch(images[slide], (*corner, _PATCH_PX, _PATCH_PX), set=its_set))
        add_patches(study, wanted)
        for number in range(1, RATERS + 1):
            study.ensure_rater(f"rater_{number:03}")
    return study


def big_study(folder: Path, share: float = 1.0, unread: int = 0) -> Path:
    """Everyone has read every control, and one rater each training patch.

    `unread` further training patches wait in the queue of `ANNOTATOR`.
    """
    with empty_study(folder, share, unread) as study:
        patches = study.patches()
        for batch in batches(patches[: len(patches) - unread]):
            history.store(study, list(_readings(study, batch)))
        study.configure(anchor_id=study.rater(ANCHOR).id)
        if unread:
            plan_campaign(study, raters=[ANNOTATOR])
        return Path(study.location)


def _readings(study: Study, patches: list[Patch]) -> Iterator[history.Save]:
    raters, class_ids = study.raters(), np.array([each.id for each in study.classes()])
    habits = [Habits.from_skill(skill) for skill in np.linspace(0.95, 0.4, RATERS)]
    size_px = (_PATCH_PX, _PATCH_PX)
    for patch in patches:
        rng, is_control = np.random.default_rng(patch.id), patch.set == PatchSet.CONTROL
        cells = _CONTROL_CELLS if is_control else _TRAINING_CELLS
        truth = scatter_cells(cells, size_px, len(CLASSES), rng)
        for who in range(RATERS) if is_control else [patch.id % RATERS]:
            xy, labels = annotate(
                truth, habits[who], rng, size_px=size_px, mpp=_MPP, classes=len(CLASSES)
            )
            points = new_points((xy + np.array([patch.x, patch.y])).round(2), class_ids[labels])
            reading = Reading(new_uuid(), patch.id, raters[who].id, active_s=2.0 * len(points))
            yield history.replacement(reading, points, raters[who].name)
