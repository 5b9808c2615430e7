"""Patches of 1024 × 1024 a second on a CUDA device, from a simulated slide to its points."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.detector_data import detection_s, simulated_slide
from benchmarks.timing import medians_s, verdict
from napari_concord.detector.inference import open_detector

PATCHES_A_SIDE = 32


def main() -> None:
    detectors = {"default": open_detector(), "--fast": open_detector(fast=True)}
    with TemporaryDirectory() as folder:
        slide = simulated_slide(Path(folder, "slide.tif"), (1024 * PATCHES_A_SIDE,) * 2)
        jobs = (partial(detection_s, detector, slide) for detector in detectors.values())
        times_s = medians_s(*jobs, rounds=3)
    for (name, detector), seconds in zip(detectors.items(), times_s, strict=True):
        how = f"{name}, {detector.predictor.precision}, batches of {detector.predictor.batch}"
        verdict(f"Patches a second ({how})", PATCHES_A_SIDE**2 / seconds, at_least=100)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("Not measured: there is no CUDA device.")
    print(f"On {torch.cuda.get_device_name()}; the target is for an H100.")
    main()
