"""The CPU's fast path against the same network in eager float32: throughput, and mF1."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.detector_data import detection_s, scores_on_test, simulated_slide
from benchmarks.timing import medians_s, verdict
from napari_concord.detector.inference import Detector
from napari_concord.detector.model_file import load_model
from napari_concord.detector.model_info import SHIPPED_MODEL
from napari_concord.model.words import counted


def main() -> None:
    model = load_model(SHIPPED_MODEL)
    detectors = [Detector(model, "cpu", eager=eager) for eager in (False, True)]
    with TemporaryDirectory() as folder:
        patch = simulated_slide(Path(folder, "patch.tif"), (1024, 1024))
        fast_s, eager_s = medians_s(*(partial(detection_s, d, patch) for d in detectors), rounds=3)
    print(
        f"A patch of 1024 × 1024 on {counted(torch.get_num_threads(), 'thread')}: {fast_s:.2f} s "
        f"in {detectors[0].predictor.precision}, {eager_s:.2f} s in eager float32"
    )
    verdict("Throughput, times eager float32's", eager_s / fast_s, at_least=2)
    fast, eager = map(scores_on_test, detectors)
    for radius_um in fast:
        own, plain = fast[radius_um]["mf1"], eager[radius_um]["mf1"]
        label = f"Change in mF1 at {radius_um:g} µm, from {plain:.4f} to {own:.4f}"
        verdict(label, abs(own - plain), at_most=0.005)


if __name__ == "__main__":
    main()
