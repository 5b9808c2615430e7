"""A model's F1 on BRCA-M2C's 15 test patches, beside MCSpatNet's, the data set's own model.

python -m benchmarks.detector_accuracy [MODEL.safetensors]
"""

import sys
from pathlib import Path

from benchmarks.detector_data import BRCA, scores_on_test
from benchmarks.timing import verdict
from napari_concord.agreement.scoring import score
from napari_concord.detector.inference import open_detector
from napari_concord.formats import read_annotations
from napari_concord.model.reading_set import ReadingSet

AIMS = {10.0: 0.75, 3.0: 0.71}  # by radius in µm


def mcspatnet_mf1(radius_um: float) -> float:
    points = read_annotations([BRCA / "test-with-mcspatnet.csv"]).points
    scores = score(ReadingSet.from_table(points, 0.5), anchor="reference", radius_um=radius_um)
    return scores.raters["mf1"].dropna().item()


def main(model: Path | None) -> None:
    detector = open_detector(model)
    print(f"{detector.name}, in {detector.predictor.precision} on {detector.predictor.device}")
    for radius_um, own in scores_on_test(detector).items():
        rival = mcspatnet_mf1(radius_um)
        classes = ", ".join(f"{name} {f1 or 0:.4f}" for name, f1 in own["f1"].items())
        print(f"At {radius_um:g} µm: mF1 {own['mf1']:.4f} ({classes}); MCSpatNet {rival:.4f}")
        verdict("  mF1 less MCSpatNet's", own["mf1"] - rival, at_least=0)
        verdict("  mF1 against the aim", own["mf1"], at_least=AIMS[radius_um])
    if detector.info.architecture.views > 1:
        for radius_um, own in scores_on_test(open_detector(model, fast=True)).items():
            print(f"With --fast, at {radius_um:g} µm: mF1 {own['mf1']:.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
