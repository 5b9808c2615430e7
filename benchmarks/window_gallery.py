"""The gallery of a reading of 100,000 cells, against one of 1,000 on the same simulated slide."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from qtpy.QtWidgets import QApplication

from benchmarks.window_parts import compare, slide_study, workplace
from napari_concord.model.points import Origin, new_points
from napari_concord.plugin import launch
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.plugin.gallery.grid import TileGrid
from napari_concord.store import history
from tests.plugin.hand import Hand

SIDE_PX, ROUNDS, SCROLLS = 20_480, 4, 8
SIZES = 100_000, 1_000
ORDERS = "Least sure first", "Odd ones first"


def study_of(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    with slide_study(path := folder / "gallery.concord", SIDE_PX) as study:
        (patch,), class_ids = study.patches(), [each.id for each in study.classes()]
        for cells in SIZES:
            xy, classes = rng.uniform(0, SIDE_PX - 1, (cells, 2)), rng.choice(class_ids, cells)
            points = new_points(xy, classes, Origin.ACCEPTED, score=rng.random(cells))
            reading = study.reading(patch.id, study.ensure_rater(str(cells)).id)
            history.store(study, [history.replacement(reading, points, "")])
    return path


def page_ms(grid: Callable[[], TileGrid], act: Callable[[], object]) -> tuple[float, float]:
    """Until every picture in view is drawn; and the most work that the window did in one go."""
    start_s, longest_s, step = time.perf_counter(), 0.0, act
    while True:
        before_s = time.thread_time()
        step()
        QApplication.processEvents()
        longest_s, step = max(longest_s, time.thread_time() - before_s), lambda: time.sleep(0.002)
        tiles = [grid().tile_at(at) for at in grid().in_view()]
        if tiles and all(grid().thumbnails.get(tile) is not None for tile in tiles):
            grid().viewport().repaint()
            return 1000 * (time.perf_counter() - start_s), 1000 * longest_s


def measure(hand: Hand, order: str, taken: dict[str, list[float]]) -> None:
    """The gallery forgets its pictures when it closes, so each opening reads them all."""
    context, rng = hand.context, np.random.default_rng(1)
    own = launch.find_dock(context, "Annotate").widget().gallery
    own.order.setCurrentText(order)
    own.order.activated.emit(own.order.currentIndex())

    def grid() -> TileGrid:
        return GalleryDock.of(context).grid

    for _ in range(ROUNDS):
        hand.settle()
        taken[f"The first page, {order.lower()}"].append(
            page_ms(grid, lambda: hand.key("Shift+G"))[0]
        )
        bar = grid().verticalScrollBar()
        for place in rng.integers(bar.maximum(), size=SCROLLS // ROUNDS).tolist():
            _, longest_ms = page_ms(grid, lambda: bar.setValue(place))  # noqa: B023
            taken[f"The window's longest work in a scroll, {order.lower()}"].append(longest_ms)
        hand.key("Shift+G")


def main() -> None:
    with workplace() as (hand, folder):
        path, workspace = study_of(folder), hand.context.workspace
        taken = {cells: defaultdict(list) for cells in SIZES}
        for cells in SIZES:
            launch.open_window(path, str(cells), viewer=hand.context.viewer)
            workspace.show(workspace.study.patches()[0])
            hand.context.canvas.view.centre_on((SIDE_PX / 2, SIDE_PX / 2), 200)
            assert len(workspace.editor.points) == cells
            for order in ORDERS:
                measure(hand, order, taken[cells])
        for step in taken[SIZES[0]]:
            compare(f"{step}, 100,000 / 1,000 cells", *(taken[n][step] for n in SIZES), at_most=2)


if __name__ == "__main__":
    main()
