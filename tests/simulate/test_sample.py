from pathlib import Path

import numpy as np
import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.simulate.anatomy import at
from napari_concord.simulate.sample import copy_sample
from napari_concord.slides import open_slide
from napari_concord.store import Study
from napari_concord.store.editor import Editor
from napari_concord.store.images import add_images
from napari_concord.store.importing import import_annotations, read_for

SOURCE = Path(__file__).resolve().parents[2] / "sample_data"


@pytest.fixture
def sample(tmp_path):
    return copy_sample(tmp_path / "new" / "demo")


def test_the_sample_is_small():
    assert sum(path.stat().st_size for path in SOURCE.rglob("*") if path.is_file()) < 3_000_000


def test_the_study_holds_exactly_its_tables(sample):
    with Study(sample) as study:
        assert study.anchor_name() == "sim_expert"
        assert (len(study.raters()), len(study.patches()), len(study.readings())) == (6, 13, 63)
        added = add_images(study, [sample.parent / "images.csv"])
        imported = import_annotations(study, read_for(study, [sample.parent / "points.csv"]))
    assert (added.images, added.patches, imported.new, imported.unchanged) == (0, 0, 0, 63)


def test_the_anchor_marks_nuclei_on_every_picture(sample):
    with Study(sample) as study:
        anchors = study.readings(rater_id=study.settings.anchor_id)
        assert len(anchors) == 13
        for reading in anchors:
            patch = study.patch(reading.patch_id)
            with open_slide(study.image_path(patch.image)) as slide:
                red = slide.read(patch.x, patch.y, patch.width, patch.height)[..., 0]
            xy = xy_of(Editor(study, reading).points) - (patch.x, patch.y)
            shifts = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]) * 2 / patch.image.mpp_x
            beside = [at(red, (xy + shift).clip(0, len(red) - 1)).mean() for shift in shifts]
            assert at(red, xy).mean() < min(beside) < red.mean()


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    with pytest.raises(ConcordError, match="not empty"):
        copy_sample(tmp_path)
    with pytest.raises(ConcordError, match="Cannot copy the sample"):
        copy_sample(tmp_path / "points.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
