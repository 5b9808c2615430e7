"""Generate sample_data/: simulated tissue, six simulated raters, and a study of both.

Run `python scripts/make_sample_data.py`, then install the package again. The pictures and tables
come out the same each time. After a change to the study format, `--study-only` is enough.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from napari_concord.simulate.cells import CLASSES, TUMOR, TrueCells
from napari_concord.simulate.crowd import points_table
from napari_concord.simulate.pyramid import write_pyramid
from napari_concord.simulate.raters import Habits, annotate
from napari_concord.simulate.sample import STUDY_NAME
from napari_concord.simulate.tissue import simulate_tissue
from napari_concord.slides import open_slide
from napari_concord.slides.sampling import Rectangle, sample_rectangles
from napari_concord.store import Study, create_study
from napari_concord.store.classes import update_class
from napari_concord.store.images import add_images
from napari_concord.store.importing import import_annotations, read_for

FOLDER = Path(__file__).resolve().parents[1] / "sample_data"
SEED = 20
ANCHOR = "sim_expert"
RATERS = {
    ANCHOR: Habits(misses=0.01, confusion=0.01, jitter_um=0.3),
    "sim_careful": Habits(misses=0.04, extras=0.02, confusion=0.04, jitter_um=0.4),
    "sim_hasty": Habits(misses=0.36, extras=0.02, confusion=0.1, jitter_um=1.0),
    "sim_overcalls_tumor": Habits(0.06, 0.03, confusion=0.45, jitter_um=0.6, favourite=TUMOR),
    "sim_overmarks": Habits(misses=0.03, extras=0.28, confusion=0.07, jitter_um=0.6),
    "sim_trainee": Habits(misses=0.22, extras=0.12, confusion=0.3, jitter_um=1.5),
}
DEFINITIONS = {
    "tumor": "A large, pale nucleus, often with a nucleolus, in a nest of purple cytoplasm.",
    "lymphocyte": "A small, round, dark nucleus with hardly any cytoplasm.",
    "other": "A spindle-shaped nucleus in the stroma or lining a vessel. Red cells are not marked.",
}
# The share of tumor and the inflammation of each picture.
PICTURES = [
    *[(0.45, 0.55), (0.7, 0.3), (0.2, 0.9), (0.35, 0.3), (0.55, 0.7)],
    *[(0.15, 0.45), (0.6, 0.5), (0.3, 0.75), (0.5, 0.4), (0.4, 0.6)],
]
LEFT_TO_DO = {"patch_09.jpg", "patch_10.jpg", "slide_region_3"}  # only the anchor reads these


class Scene(NamedTuple):
    name: str
    image: str
    mpp: float
    rectangle: Rectangle
    cells: TrueCells  # counted from the rectangle's corner


def draw_pictures(folder: Path) -> list[Scene]:
    side_px, mpp = 640, 0.25
    scenes = []
    for number, (tumor_share, inflammation) in enumerate(PICTURES, 1):
        name = f"patch_{number:02}.jpg"
        pixels, cells = simulate_tissue(
            (side_px, side_px),
            mpp,
            tumor_share=tumor_share,
            inflammation=inflammation,
            seed=SEED + number,
        )
        Image.fromarray(pixels).save(folder / "images" / name, quality=84, optimize=True)
        scenes.append(Scene(name, f"images/{name}", mpp, (0, 0, side_px, side_px), cells))
    return scenes


def draw_slide(folder: Path) -> list[Scene]:
    image, mpp = "images/slide.tif", 0.5
    pixels, cells = simulate_tissue((2048, 1536), mpp, tumor_share=0.4, on_glass=True, seed=SEED)
    write_pyramid(folder / image, pixels, mpp, quality=78)
    with open_slide(folder / image) as slide:
        rectangles = sample_rectangles(slide, 3, 320, 320, seed=SEED)
    scenes = []
    for number, (x, y, width, height) in enumerate(rectangles, 1):
        xy = cells.xy - (x, y)
        held = ((xy >= 0) & (xy <= (width - 1, height - 1))).all(axis=1)
        inside = TrueCells(xy[held], cells.labels[held])
        scenes.append(Scene(f"slide_region_{number}", image, mpp, (x, y, width, height), inside))
    return scenes


def image_list(scenes: list[Scene]) -> pd.DataFrame:
    rows = [(each.image, each.mpp, each.name, *each.rectangle) for each in scenes]
    return pd.DataFrame(rows, columns=["image", "mpp", "patch", "x", "y", "width", "height"])


def read_by_raters(scene: Scene, rng: np.random.Generator) -> pd.DataFrame:
    difficulty = rng.uniform(0.4, 1.6)  # so that some patches divide the raters more than others
    readings = {}
    for rater in [ANCHOR] if scene.name in LEFT_TO_DO else RATERS:
        habits = replace(RATERS[rater], confusion=RATERS[rater].confusion * difficulty)
        xy, labels = annotate(
            scene.cells,
            habits,
            rng,
            size_px=scene.rectangle[2:],
            mpp=scene.mpp,
            classes=len(CLASSES),
        )
        readings[rater, Path(scene.image).name] = TrueCells(
            (xy + scene.rectangle[:2]).round(1), labels
        )
    table = points_table(readings, CLASSES)
    # Only the slide has several patches to tell apart.
    return table.assign(mpp=scene.mpp, patch=scene.name if "slide" in scene.name else "")


def build_study(folder: Path) -> None:
    (folder / STUDY_NAME).unlink(missing_ok=True)
    create_study(folder / STUDY_NAME, preset="three").close()
    with Study(folder / STUDY_NAME, actor="simulator") as study:
        for name, definition in DEFINITIONS.items():
            update_class(study, study.cell_class(name).id, definition=definition)
        add_images(study, [folder / "images.csv"])
        import_annotations(study, read_for(study, [folder / "points.csv"]))
        study.configure(anchor_id=study.rater(ANCHOR).id)


def write_sources(folder: Path) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    scenes = draw_pictures(folder) + draw_slide(folder)
    rng = np.random.default_rng(SEED)
    points = pd.concat(read_by_raters(scene, rng) for scene in scenes)
    for name, table in {"images.csv": image_list(scenes), "points.csv": points}.items():
        table.to_csv(folder / name, index=False, lineterminator="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study-only", action="store_true", help="keep the pictures and tables")
    if not parser.parse_args().study_only:
        write_sources(FOLDER)
    build_study(FOLDER)


if __name__ == "__main__":
    main()
