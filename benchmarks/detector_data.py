"""The data and measures that the detector's benchmarks share."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_concord.detector.in_images import checked_images, points_in_images
from napari_concord.detector.inference import Detector
from napari_concord.detector.region_detection import DetectionTask
from napari_concord.detector.study_data import StudyExamples
from napari_concord.detector.validation import Validation
from napari_concord.formats import read_annotations
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.simulate.tissue import simulate_tissue
from napari_concord.store import Study, create_study
from napari_concord.store.images import add_images
from napari_concord.store.importing import import_annotations

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BRCA = DATA / "brca"


def brca_study(location: Path) -> Study:
    """BRCA-M2C (Abousamra et al., ICCV 2021), with its published labels as reference and anchor."""
    if not BRCA.is_dir():
        print(f"Skipped: BRCA-M2C is not in {BRCA}.")
        sys.exit()
    study = create_study(location, ["tumor", "lymphocyte", "other"])
    add_images(study, [BRCA / "images.csv"])
    points = read_annotations([BRCA / "points.csv"]).points.assign(kind=Kind.REFERENCE.value)
    import_annotations(study, Annotations(points.astype({"kind": "category"})))
    study.configure(anchor_id=study.rater("reference").id)
    return study


def scores_on_test(detector: Detector) -> dict[float, dict]:
    """By radius in µm, mF1 and F1 by class on the 15 test patches, at the stored thresholds."""
    with TemporaryDirectory() as folder, brca_study(Path(folder, "brca.concord")) as study:
        examples = StudyExamples(study)
        validation = Validation(detector, examples.data([], examples.trusted(PatchSet.TEST)))
    scores = validation.scores(detector.info.thresholds)
    return {each["radius_um"]: each for each in scores["by_radius"]}


def simulated_slide(path: Path, size_px: tuple[int, int]) -> Path:
    """JPEG tiles of simulated tissue at 0.5 µm, with no glass to skip."""
    write_repeated_pyramid(path, size_px, simulate_tissue((256, 256))[0], 0.5)
    return path


def detection_s(detector: Detector, slide: Path) -> float:
    """From opening the slide to a table of its points."""
    start_s = time.perf_counter()
    points_in_images(checked_images([slide]), DetectionTask(detector))
    return time.perf_counter() - start_s
