"""Time and memory of `concord detect --fast` on a simulated slide, and on one ten times larger."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.detector_data import detection_s, simulated_slide
from benchmarks.timing import verdict
from napari_concord.detector.inference import open_detector

SIZES_PX = (4608, 1920), (9216, 9600)
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(slide: Path) -> tuple[float, float]:
    """Seconds, without starting up, and the process's peak memory in GB."""
    seconds = detection_s(open_detector(device="cpu", fast=True), slide)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_BYTES / 1e9


def main() -> None:
    results = []
    for size_px in SIZES_PX:
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            slide = simulated_slide(Path(folder, "slide.tif"), size_px)
            results.append(fresh.submit(measure, slide).result())
        print("{:,} × {:,} px: {:.1f} s, {:.2f} GB".format(*size_px, *results[-1]), flush=True)
    (small_s, small_gb), (large_s, large_gb) = results
    verdict("Time, times the smaller slide's", large_s / small_s, at_most=12)
    verdict("Memory, times the smaller slide's", large_gb / small_gb, at_most=1.5)
    verdict("Memory in GB", large_gb, at_most=3)


if __name__ == "__main__":
    main()
