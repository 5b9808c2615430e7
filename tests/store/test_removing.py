import pytest
from PIL import Image

from napari_concord.model.errors import ConcordError
from napari_concord.store import create_study
from napari_concord.store.handouts import hand_out
from napari_concord.store.images import add_images
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.removing import remove_unread
from napari_concord.store.tallies import patch_tally, rater_tally


def test_a_whole_image_leaves_but_a_slide_or_a_handed_out_patch_stays(location, tmp_path):
    for name in "abc":
        Image.new("RGB", (64, 64)).save(tmp_path / f"{name}.png")
    with create_study(location) as study:
        add_images(study, sorted(tmp_path.glob("*.png")), mpp=0.5)
        add_patches(study, [NewPatch(study.images()[0], (0, 0, 8, 8))])
        b, c, cut = study.patches()
        hand_out(study, [study.reading(c.id, study.ensure_rater("r_a").id)])
        with pytest.raises(ConcordError, match=r"'c\.png' was handed to a rater"):
            remove_unread(study, [b.id, c.id])
        remove_unread(study, [b.id, cut.id])
        assert [image.name for image in study.images()] == ["a.png", "c.png"]
        tally = patch_tally(study)[["name", "readings"]]
        assert tally.to_numpy().tolist() == [["c.png", 0], ["a.png", 0]]
        assert rater_tally(study).to_numpy().tolist() == [["r_a", "person", False, 0, 0]]
