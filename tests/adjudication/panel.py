"""Five simulated people, and one cell for each way in which a vote can go."""

import numpy as np
from PIL import Image

from napari_concord.model.entities import PatchSet
from napari_concord.model.points import new_points
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images
from napari_concord.store.patches import update_patches

TUMOR, LYMPHOCYTE, OTHER = 1, 2, 3
PEOPLE = ("r_a", "r_b", "r_c <b>x</b>", "=1+1", "Zoë 李")
AGREED, MAJORITY, TIE, MINORITY, STRAY = ((40.0 + 60 * n, 40.0) for n in range(5))
MISSED = (160.0, 140.0)
VOTES = {
    AGREED: (TUMOR,) * 5,
    MAJORITY: (LYMPHOCYTE, LYMPHOCYTE, LYMPHOCYTE, TUMOR, TUMOR),
    TIE: (TUMOR, TUMOR, LYMPHOCYTE, LYMPHOCYTE, 0),
    MINORITY: (0, 0, 0, OTHER, OTHER),
    STRAY: (0, TUMOR, 0, 0, 0),
}


def read(study, rater, patch, cells, round=1, **detail):
    """Store a finished reading of {xy: class id}."""
    reading = study.reading(study.patch(patch).id, study.ensure_rater(rater).id, round)
    points = new_points(list(cells), list(cells.values()))
    history.store(study, [history.replacement(reading, points, rater, **detail)])


def make_study(location, folder):
    """All five have read the controls a.png and b.png alike; nobody has read c.png."""
    study = create_study(location, preset="three")
    study.actor = "lead"
    pixels = np.random.default_rng(0).integers(120, 255, (200, 320, 3), np.uint8)
    for name in ("a.png", "b.png", "c.png"):
        Image.fromarray(pixels).save(folder / name)
        add_images(study, [folder / name], mpp=0.5)
    update_patches(study, [patch.id for patch in study.patches()[:2]], set=PatchSet.CONTROL)
    for turn, rater in enumerate(PEOPLE):
        for patch in ("a.png", "b.png"):
            read(study, rater, patch, {xy: said[turn] for xy, said in VOTES.items() if said[turn]})
    return study


def reference(study, patch="a.png", rater="adjudicated"):
    """What is stored, as {xy: class id}."""
    (reading,) = study.readings(patch_id=study.patch(patch).id, rater_id=study.rater(rater).id)
    points = history.points_of(study, reading)
    cells = {(round(x), round(y)): own for x, y, own in points[["x", "y", "class_id"]].tolist()}
    assert len(cells) == len(points)
    return cells
