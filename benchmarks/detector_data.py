"""The real data that the detector's benchmarks share."""

import sys
from pathlib import Path

from napari_concord.formats import read_annotations
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import Kind
from napari_concord.study import Study, create_study
from napari_concord.study.images import add_images
from napari_concord.study.importing import import_annotations

BRCA = Path(__file__).resolve().parents[2] / "shared" / "data" / "brca"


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
