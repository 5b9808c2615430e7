"""The lead's window: how soon it shows work saved on PostgreSQL, and opens the largest study."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from qtpy.QtTest import QTest

from benchmarks.big_study import big_study
from benchmarks.timing import verdict
from benchmarks.window_parts import ANCHOR, RATER, crowd_study, workplace
from napari_concord.plugin import launch
from napari_concord.store import Study
from napari_concord.store.copying import copy_study
from napari_concord.store.editor import Editor
from tests.plugin.hand import Hand
from tests.postgres_server import running_server

READINGS, OPENINGS, PATIENCE_S = 10, 3, 60


def until_s(start_s: float, done: Callable[[], object]) -> float:
    while not done():
        assert time.perf_counter() < start_s + PATIENCE_S
        QTest.qWait(10)
    return time.perf_counter() - start_s


def arrivals(hand: Hand, folder: Path, url: str) -> None:
    """With 120 raters on 150 controls, while the window is still grouping their cells."""
    with Study(crowd_study(folder / "crowd.concord", 120)) as study:
        copy_study(study, url)
    launch.open_window(url, None, ANCHOR, hand.context.viewer)
    table, delays_s = launch.find_dock(hand.context, "Review").widget().scores.raters, []
    until_s(time.perf_counter(), lambda: len(table.frame))
    with Study(url) as elsewhere:
        for patch in elsewhere.patches()[:READINGS]:
            before = table.frame.loc[RATER, "mF1"]
            editor = Editor(elsewhere, elsewhere.reading(patch.id, elsewhere.rater(RATER).id))
            start_s = time.perf_counter()
            editor.remove(editor.points["id"][:50])
            delays_s.append(until_s(start_s, lambda b=before: table.frame.loc[RATER, "mF1"] != b))
    hand.context.workspace.close()
    print("Seconds from a save to the lead's table:", *(f"{each:.2f}" for each in delays_s))
    verdict(f"The longest of {READINGS}, in seconds", max(delays_s), at_most=2)


def opening_s(hand: Hand, path: Path) -> tuple[float, float]:
    """Until a patch is shown, and until the scores are."""
    hand.context.workspace.close()
    start_s = time.perf_counter()
    launch.open_window(path, None, ANCHOR, hand.context.viewer)
    table = launch.find_dock(hand.context, "Review").widget().scores.raters
    patch_s = until_s(start_s, lambda: hand.context.workspace.patch)
    return patch_s, until_s(start_s, lambda: len(table.frame))


def main() -> None:
    with workplace() as (hand, folder), running_server() as server:
        os.environ["XDG_DATA_HOME"] = str(folder)
        arrivals(hand, folder, server.new_database())
        first_s = []
        for share in (0.01, 1):
            path = big_study(folder / str(share), share)
            patch_s, scores_s = np.median([opening_s(hand, path) for _ in range(OPENINGS)], axis=0)
            first_s.append(patch_s)
            print(
                f"At {share:g} of full size: a patch in {patch_s:.2f} s, scores in {scores_s:.2f} s"
            )
        verdict("The first patch, against a hundredth", first_s[1] / first_s[0], at_most=1.5)


if __name__ == "__main__":
    main()
