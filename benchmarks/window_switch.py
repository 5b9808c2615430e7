"""Switching patches in the Review dock: by crowd, 500 times over, and against new layers."""

import ctypes
import gc
import platform
import time
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from napari import Viewer
from qtpy.QtWidgets import QApplication

from benchmarks.timing import verdict
from benchmarks.window_parts import (
    ANCHOR,
    RATER,
    bare_twin,
    compare,
    copy_of,
    crowd_study,
    workplace,
)
from napari_concord.plugin import launch
from tests.plugin.hand import Hand

ROUNDS, BARE_ROUNDS, SWITCHES = 15, 3, 500


def filled_and_drawn_ms(hand: Hand, act: Callable[[], object]) -> tuple[float, float]:
    """Until the layers hold the new patch, and until the window has been drawn too."""
    hand.settle()
    start_s = time.perf_counter()
    act()
    filled_s = time.perf_counter()
    QApplication.processEvents()
    return 1000 * (filled_s - start_s), 1000 * (time.perf_counter() - start_s)


def switches(hand: Hand, folder: Path, raters: int) -> np.ndarray:
    """Each reads the patch from its slide, and shows the overlay and two raters' points."""
    context = hand.context
    launch.open_window(
        crowd_study(folder / f"{raters}.concord", raters), None, ANCHOR, context.viewer
    )
    hand.settle()
    panel = launch.find_dock(context, "Review").widget().scores
    panel.choose_rater(RATER)
    panel.points.setChecked(True)

    def switch(patch: object) -> None:
        context.workspace.show(patch)
        for name in ("agreement", f"{RATER} · {context.workspace.classes[0].name}"):
            assert patch.holds(context.viewer.layers[name].data[:1, ::-1]).sum() == 1

    patches = context.workspace.study.patches()[:ROUNDS]
    return np.array([filled_and_drawn_ms(hand, partial(switch, patch)) for patch in patches])


def held(hand: Hand, count: int) -> np.ndarray:
    """The layers, Python objects and megabytes that the process holds after more switches."""
    patches = hand.context.workspace.study.patches()
    for number in range(count):
        hand.context.workspace.show(patches[number % len(patches)])
        if number % 5 == 0:
            QApplication.processEvents()
    hand.settle()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # it keeps freed pictures' pages, which are no leak
    megabytes = psutil.Process().memory_info().rss / 2**20
    # pandas and sqlite3 keep dead weak references, and prune them only every few hundred.
    objects = sum(type(each) is not weakref.ref for each in gc.get_objects())
    return np.array([len(hand.context.viewer.layers), objects, megabytes])


def replace_layers(twin: Viewer, own: Viewer) -> None:
    twin.layers.clear()
    for layer in own.layers:
        twin.add_layer(copy_of(layer))


def main() -> None:
    with workplace() as (hand, folder):
        few, many = (switches(hand, folder, raters) for raters in (5, 120))
        compare("Switching with 120 raters / with 5", many[:, 0], few[:, 0], at_most=1.5)

        before = held(hand, SWITCHES // 10)  # which fills the tile cache
        layers, objects, megabytes = held(hand, SWITCHES) - before
        verdict(f"Layers gained in {SWITCHES} switches", layers, at_most=0)
        verdict("Python objects gained per switch", objects / SWITCHES, at_most=1)
        verdict("MB gained per switch, whose picture has 4.7", megabytes / SWITCHES, at_most=0.1)

        own = hand.context.viewer
        with bare_twin(hand) as twin:
            # Removing a layer in one napari window can spoil the textures of another.
            hand.context.window.hide()
            replace = partial(replace_layers, twin, own)
            bare = np.array([filled_and_drawn_ms(hand, replace) for _ in range(BARE_ROUNDS)])
        label = f"Removing and adding the {len(own.layers)} layers / switching"
        compare(label, bare[:, 0], many[:, 0], at_least=20)
        compare("The same, with the drawing of both", bare[:, 1], many[:, 1], at_least=20)


if __name__ == "__main__":
    main()
