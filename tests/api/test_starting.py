"""A study that starts from an image."""

import numpy as np
import pytest
from PIL import Image

from napari_concord.api import starting
from napari_concord.api.starting import start_study
from napari_concord.api.study import Study
from napari_concord.model.errors import ConcordError
from napari_concord.simulate.pyramid import write_pyramid


@pytest.fixture
def slide(tmp_path):
    (tmp_path / "slides").mkdir()
    write_pyramid(path := tmp_path / "slides" / "a.1.tif", np.zeros((64, 64, 3), np.uint8), 0.5)
    return path


def test_it_lies_beside_the_image_and_replaces_nothing(concord, slide):
    assert "a.1.concord" in concord("start", slide, "--preset", "ki-67", "--as", "Ana").out
    with Study(slide.with_suffix(".concord")) as study:
        assert study.raters()["rater"].tolist() == ["Ana"]
        assert study.indices().values.tolist() == [
            ["Ki-67", "positive / (positive + negative)", 0.2]
        ]
        assert study.target() == 500
    with start_study(slide, ["a", "b"]) as second:
        assert second.location == str(slide.with_name("a.1 (2).concord"))
    assert [each.name for each in starting.earlier_studies(slide)] == [
        "a.1.concord",
        "a.1 (2).concord",
    ]


def test_a_read_only_folder_sends_it_to_the_documents(slide, tmp_path, monkeypatch):
    monkeypatch.setattr(starting, "can_write_in", lambda _: False)
    monkeypatch.setattr(starting.platformdirs, "user_documents_path", lambda: tmp_path / "papers")
    with start_study(slide, preset="mitotic-count") as study:
        assert study.location == str(tmp_path / "papers" / "Concord" / "a.1.concord")
        assert study.read_patch("a.1.tif").shape == (64, 64, 3)
    assert list(slide.parent.iterdir()) == [slide]


def test_a_refusal_leaves_nothing(slide):
    Image.new("RGB", (8, 8)).save(plain := slide.with_name("plain.png"))
    for images, options, cause in (
        (plain, {"preset": "ki-67"}, "no pixel size"),
        (slide, {}, "no classes"),
        (slide, {"preset": "ki-68"}, "no preset"),
        (slide.with_name("gone.svs"), {"preset": "ki-67"}, "no file"),
    ):
        with pytest.raises(ConcordError, match=cause):
            start_study(images, **options)
    assert set(slide.parent.iterdir()) == {slide, plain}
