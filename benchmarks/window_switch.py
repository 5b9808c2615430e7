"""Switching patches in the Review dock: against new layers, by crowd, and 500 times over."""

import gc
from functools import partial
from pathlib import Path

import psutil
from napari import Viewer
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

from benchmarks.timing import verdict
from benchmarks.window_parts import (
    ANCHOR,
    RATER,
    bare_twin,
    compare,
    copy_of,
    crowd_study,
    taken_ms,
    workplace,
)
from napari_concord.plugin import launch
from napari_concord.plugin.jobs import Job
from tests.plugin.hand import Hand

ROUNDS, SWITCHES = 15, 500


def switch(hand: Hand, patch: object) -> None:
    """Until the pixels, the overlay and both raters' points are in their layers."""
    idle = [job for job in hand.desk.findChildren(Job) if not job.running]
    hand.desk.workspace.show(patch)
    for job in idle:
        if job.running:
            job.wait()
            QApplication.sendPostedEvents(None, QEvent.Type.MetaCall)


def switches(hand: Hand, folder: Path, raters: int) -> list[float]:
    desk = hand.desk
    launch.open_window(crowd_study(folder / f"{raters}.concord", raters), None, ANCHOR, desk.viewer)
    hand.settle()
    panel = launch.find_dock(desk, "Review").widget().scores
    panel.choose_rater(RATER)
    panel.points.setChecked(True)
    patches = desk.workspace.study.patches()[:ROUNDS]
    return [taken_ms(hand, partial(switch, hand, patch)) for patch in patches]


def replace_layers(twin: Viewer, own: Viewer) -> None:
    twin.layers.clear()
    for layer in own.layers:
        twin.add_layer(copy_of(layer))


def held(hand: Hand, count: int) -> tuple[int, int, float]:
    """The layers, Python objects and megabytes that the process holds after more switches."""
    patches = hand.desk.workspace.study.patches()
    for number in range(count):
        switch(hand, patches[number % len(patches)])
        if number % 5 == 0:
            QApplication.processEvents()
    hand.settle()
    gc.collect()
    megabytes = psutil.Process().memory_info().rss / 2**20
    return len(hand.desk.viewer.layers), len(gc.get_objects()), megabytes


def main() -> None:
    with workplace() as (hand, folder):
        few, many = (switches(hand, folder, raters) for raters in (5, 120))
        compare("Switching with 120 raters / with 5", many, few, at_most=1.5)
        own = hand.desk.viewer
        with bare_twin(hand) as twin:
            bare = [taken_ms(hand, partial(replace_layers, twin, own)) for _ in range(3)]
        label = f"Removing and adding the {len(own.layers)} layers / switching"
        compare(label, bare, many, at_least=20)
        before, after = held(hand, 50), held(hand, SWITCHES)  # the first fill the tile cache
        layers, objects, megabytes = (a - b for a, b in zip(after, before, strict=True))
        verdict(f"Layers gained in {SWITCHES} switches", layers, at_most=0)
        verdict("Python objects gained per switch", objects / SWITCHES, at_most=1)
        verdict(
            "Megabytes gained per switch (its picture has 4.7)", megabytes / SWITCHES, at_most=0.1
        )


if __name__ == "__main__":
    main()
