from pathlib import Path

import pytest
from PIL import Image

from napari_concord.store import create_study
from napari_concord.store.images import add_images
from napari_concord.store.suggesting import suggest_class, suggest_pattern


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("r_a/s1.geojson", "{rater}/{image}.*"),
        ("r_a/s1.png.xml", "{rater}/{image}.*"),
        ("s1/r_a.geojson", "{image}/{rater}.*"),
        ("s1_ann.geojson", "{image}_{rater}.*"),
        ("r_a-s1.geojson", "{rater}-{image}.*"),
        ("s1.geojson", None),
        ("r_a/s2.geojson", None),
    ],
)
def test_a_pattern_must_name_an_image_of_the_study(file, pattern, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "s1.png")
    path = Path(tmp_path, "exports", file)
    path.parent.mkdir(parents=True)
    path.touch()
    with create_study(tmp_path / "s.concord") as study:
        add_images(study, [tmp_path / "s1.png"], mpp=0.5)
        assert suggest_pattern(study, [tmp_path / "exports"]) == pattern


@pytest.mark.parametrize(
    ("name", "suggested"),
    [
        ("Tumour cells", "tumor"),
        ("Lymphocytes", "lymphocyte"),
        ("non-tumor", None),
        ("CD4 cell", None),
        ("OTHERS", "others"),
        ("other cells", None),
    ],
)
def test_only_the_same_word_is_suggested(name, suggested):
    assert suggest_class(name, ["tumor", "lymphocyte", "CD8 cell", "other", "others"]) == suggested
