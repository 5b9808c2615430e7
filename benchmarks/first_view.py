"""The time and memory until the window first shows a 100,000² slide, against a 10,000² one.

It needs a display: on a server, run it under `xvfb-run`.
"""

import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QApplication

from benchmarks.timing import medians_s, verdict
from napari_concord.plugin.launch import open_window
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.simulate.tissue import simulate_tissue
from napari_concord.store import create_study
from napari_concord.store.images import add_images

PATIENCE_S = 60
SLIDES = {"10,000²": (10_000, None), "100,000²": (100_000, None), "flat 100,000²": (100_000, 1)}


def make_study(path: Path, side_px: int, levels: int | None) -> Path:
    """One patch, which is the whole slide."""
    slide = path.with_suffix(".tif")
    pixels = simulate_tissue((256, 256)).pixels
    write_repeated_pyramid(slide, (side_px, side_px), pixels, 0.25, levels=levels)
    with create_study(path, preset="three") as study:
        add_images(study, [slide])
    return path


def shows_tissue(viewer: Viewer) -> bool:
    screen = viewer.screenshot(flash=False).astype(int)
    return (screen[..., 0] > screen[..., 1] + 20).mean() > 0.25


def open_and_wait(viewer: Viewer, study: Path) -> None:
    open_window(study, as_rater="rater_1", viewer=viewer)
    deadline_s = time.monotonic() + PATIENCE_S
    while not shows_tissue(viewer):
        if time.monotonic() > deadline_s:
            sys.exit(f"{study} was not shown within {PATIENCE_S} s.")
        QApplication.processEvents()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        studies = [
            make_study(Path(folder) / f"{number}.concord", *slide)
            for number, slide in enumerate(SLIDES.values())
        ]
        viewer = Viewer()
        times_s = medians_s(*(partial(open_and_wait, viewer, each) for each in studies), rounds=7)
        viewer.close()
    for name, taken_s in zip(SLIDES, times_s, strict=True):
        print(f"First view of a {name} slide: {taken_s:.2f} s")
    verdict("First view, 100,000² over 10,000²", times_s[1] / times_s[0], at_most=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, otherwise KiB
    peak_gb = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    verdict("Peak memory of the whole run, GB", peak_gb, at_most=1.5)


if __name__ == "__main__":
    main()
