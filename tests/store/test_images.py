import pytest

from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.store import create_study
from napari_concord.store.image_names import ImageNames
from napari_concord.store.images import PixelSizeMissing, add_images
from napari_concord.store.patches import NewPatch, add_patches, remove_patches


def test_a_list_gives_sets_patients_attributes_and_rectangles(study, tmp_path, picture):
    picture("in/c.png"), picture("in/d.png")
    listing = tmp_path / "in" / "list.csv"
    listing.write_text(
        "image,mpp,set,patient,organ,x,y,width,height\n"
        "c.png,0.25,control,007,Breast,,,,\n"
        "d.png,0.25,train,NA,Lung,0,0,50,50\n"
        "d.png,0.25,train,NA,Lung,100,0,50,50\n"
    )
    assert str(add_images(study, [listing])) == "2 images and 3 patches"
    c, *d = study.patches()[2:]
    assert (c.name, c.set, c.image.patient, c.is_whole) == ("c.png", "control", "007", True)
    assert c.attributes == {"organ": "Breast"}
    assert [(patch.x, patch.width, patch.image.patient) for patch in d] == [
        (0, 50, "NA"),
        (100, 50, "NA"),
    ]
    again = add_images(study, [listing])
    assert (again.images, again.patches, again.already_there) == (0, 0, 2)


def test_all_bad_images_are_listed_and_none_is_added(study, tmp_path, picture, contents):
    before = contents(study)
    picture("in/good.png")
    (tmp_path / "in" / "bad1.png").write_text("no")
    (tmp_path / "in" / "bad2.tif").write_text("no")
    with pytest.raises(ConcordError, match=r"(?s)bad1.png.*bad2.tif"):
        add_images(study, [tmp_path / "in"], mpp=0.5)
    with pytest.raises(ConcordError, match=r"good.png has no pixel size.*--mpp"):
        add_images(study, [tmp_path / "in" / "good.png"])
    assert contents(study) == before


def test_one_file_name_in_two_folders_needs_its_folder(study, picture):
    add_images(study, [picture("x/s.ome.tif"), picture("y/s.ome.tif"), picture("t.png")], mpp=1)
    names = ImageNames(study.images())
    assert names.find("C:\\scans\\Y\\s.ome.tif").path == "y/s.ome.tif"
    assert names.find("x/s").path == "x/s.ome.tif"
    assert names.find("T").path == "t.png"
    assert all(names.find(names.shortest(image)) == image for image in study.images())
    with pytest.raises(ConcordError, match="could be any of"):
        names.find("s.ome.tif")


def test_the_whole_patch_gives_way_to_rectangles_and_comes_back(study, picture):
    add_images(study, [picture("c.png")], mpp=0.5, set=PatchSet.TEST)
    image = study.images()[-1]
    (drawn,) = add_patches(study, [NewPatch(image, (150, -10, 100, 50))])
    assert study.patches(image_id=image.id) == [drawn]
    assert (drawn.x, drawn.y, drawn.width, drawn.height, drawn.set) == (150, 0, 50, 40, "test")
    remove_patches(study, [drawn.id])
    assert [patch.is_whole for patch in study.patches(image_id=image.id)] == [True]


def test_a_patch_that_was_read_stays(study, editor):
    editor.add((5, 5), 1)
    add_patches(study, [NewPatch(editor.patch.image, (0, 0, 50, 50))])
    with pytest.raises(ConcordError, match="has readings"):
        remove_patches(study, [editor.patch.id])
    assert len(study.patches(image_id=editor.patch.image.id)) == 2


def test_sampling_is_seeded_and_needs_no_pixels_of_small_images(concord, data, tmp_path, picture):
    from napari_concord.store import Study

    places = []
    for name, seed in (("s1", 1), ("s2", 1), ("s3", 2)):
        path = tmp_path / f"{name}.concord"
        concord("init", path)
        concord("add", path, data / "slides" / "CMU-1-Small-Region.svs")
        concord("add", path, picture("small.png"), "--mpp", 0.5)
        concord("sample", path, "-n", 3, "--size-um", 100, "--seed", seed, "--set", "control")
        with Study(path) as study:
            places.append([(p.x, p.y, p.width) for p in study.patches(set="control")])
    assert places[0] == places[1] != places[2]
    assert [width for _, _, width in places[0]] == [200] * 3


def test_one_slide_without_a_pixel_size_does_not_cost_the_others_theirs(data, tmp_path, concord):
    slides = [data / "slides" / name for name in ("CMU-1-Small-Region.svs", "tcga-no-mpp.svs")]
    with create_study(tmp_path / "asked.concord") as study:
        with pytest.raises(PixelSizeMissing) as refusal:
            add_images(study, slides)
        assert refusal.value.names == [str(slides[1])]
        assert add_images(study, slides, missing_mpp=0.25).notices == []
        assert [image.mpp_x for image in study.images()] == [0.499, 0.25]
    concord("init", tmp_path / "told.concord")
    outcome = concord("add", tmp_path / "told.concord", *slides, "--mpp", 0.25)
    assert "0.25 µm in place of 0.499" in outcome.err
