"""What the window's benchmarks share: a window, its mouse and keys, and a crowd's study."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from napari import Viewer
from napari.layers import Layer
from qtpy.QtWidgets import QApplication

from benchmarks.timing import verdict
from napari_concord.model.entities import Patch, PatchSet, Reading
from napari_concord.model.points import new_points
from napari_concord.plugin import napari_private
from napari_concord.plugin.context import WindowContext
from napari_concord.simulate.cells import CLASSES
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.simulate.tissue import simulate_tissue
from napari_concord.store import Study, create_study, history
from napari_concord.store.images import add_images
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.study import batches, new_uuid
from tests.plugin.hand import Hand

PATCH_PX, MPP = 1024, 0.25
ANCHOR, RATER = "rater_001", "rater_002"


@contextmanager
def workplace() -> Iterator[tuple[Hand, Path]]:
    """A 1366 × 768 window, and a folder for its studies."""
    with TemporaryDirectory() as folder:
        context = WindowContext.of(Viewer())
        context.window.resize(1366, 768)
        try:
            yield Hand(context), Path(folder)
        finally:
            context.viewer.close()


def slide_study(path: Path, side_px: int) -> Study:
    """A study of one simulated slide, which is its only patch."""
    slide = path.with_suffix(".tif")
    write_repeated_pyramid(slide, (side_px, side_px), simulate_tissue((256, 256), MPP).pixels, MPP)
    study = create_study(path, CLASSES)
    add_images(study, [slide])
    return study


def crowd_study(path: Path, raters: int, patches: int = 150) -> Path:
    """Every rater has read every patch, of 218 cells."""
    crowd = simulate_crowd(raters, patches, size_px=PATCH_PX, mpp=MPP)
    with slide_study(path, 16 * PATCH_PX) as study:
        image, class_ids = study.images()[0], np.array([each.id for each in study.classes()])
        boxes = [
            (n % 16 * PATCH_PX, n // 16 * PATCH_PX, PATCH_PX, PATCH_PX) for n in range(patches)
        ]
        made = add_patches(study, [NewPatch(image, box, set=PatchSet.CONTROL) for box in boxes])
        by_name = dict(zip(crowd.truth, made, strict=True))
        ids = {name: study.ensure_rater(name).id for name in crowd.skill}
        saves = []
        for (rater, name), cells in crowd.readings.items():
            patch = by_name[name]
            points = new_points(cells.xy + np.array([patch.x, patch.y]), class_ids[cells.labels])
            saves.append(history.replacement(Reading(new_uuid(), patch.id, ids[rater]), points, ""))
        for batch in batches(saves):
            history.store(study, batch)
        study.configure(anchor_id=ids[ANCHOR])
    return path


def free_positions(hand: Hand) -> Iterator[np.ndarray]:
    """Places in view where a click adds a point."""
    rng, workspace = np.random.default_rng(0), hand.context.workspace
    while True:
        patch: Patch = workspace.patch
        xy, drawn = (
            rng.uniform(*hand.context.canvas.view.box(0.9)),
            hand.context.canvas.raters.editable,
        )
        clear = np.hypot(drawn["x"] - xy[0], drawn["y"] - xy[1]).min(initial=np.inf) > 20
        on_tissue = hand.context.window.childAt(hand.at(xy)) is hand.canvas  # not on the minimap
        if clear and on_tissue and patch.holds([xy - 5, xy + 5]).all():
            yield xy


def taken_ms(hand: Hand, act: Callable[[], object]) -> float:
    """From the start of `act` until the window has been drawn again."""
    hand.settle()
    start_s = time.perf_counter()
    act()
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - start_s)


def click_ms(hand: Hand, xy: np.ndarray) -> float:
    editor = hand.context.workspace.editor
    before = editor.reading.cells
    taken = taken_ms(hand, lambda: hand.click(xy))
    assert editor.study.readings(uuid=editor.reading.uuid)[0].cells == before + 1
    return taken


def compare(label: str, ours: list[float], theirs: list[float], **target: float) -> None:
    """Print the ratio of two medians of `taken_ms`. The first of each list only warms up."""
    own_ms, other_ms = (np.median(each[1:]) for each in (ours, theirs))
    verdict(f"{label} ({own_ms:,.0f} / {other_ms:,.0f} ms)", own_ms / other_ms, **target)


@contextmanager
def bare_twin(hand: Hand) -> Iterator[Viewer]:
    """A napari window without the plugin, with copies of the layers on a canvas of one size."""
    viewer, own = Viewer(), hand.context.viewer
    try:
        for layer in own.layers:
            viewer.add_layer(copy_of(layer))
        QApplication.processEvents()
        window = napari_private.main_window(viewer)
        window.resize(
            window.size() + hand.canvas.size() - napari_private.canvas_widget(viewer).size()
        )
        QApplication.processEvents()
        viewer.scene.camera.update(own.scene.camera.model_dump(include={"center", "zoom"}))
        yield viewer
    finally:
        viewer.close()


def copy_of(layer: Layer) -> Layer:
    data, state, kind = layer.as_layer_data_tuple()
    return Layer.create(data, state, kind)
