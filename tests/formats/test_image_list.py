import pytest

from napari_concord.formats import read_image_list
from napari_concord.model.errors import ConcordError


def test_further_columns_stay_text(save):
    path = save("l.csv", "Image;MPP;Set;patient;Organ\nimg\\a.png;0,25;Control;007;NA\nb.png;0,5\n")
    table = read_image_list(path)
    assert list(table) == ["image", "mpp", "set", "patient", "Organ", "line"]
    assert table.to_numpy().tolist() == [
        ["img/a.png", 0.25, "control", "007", "NA", 2],
        ["b.png", 0.5, "", "", "", 3],
    ]


def test_rectangles_of_a_slide(save):
    table = read_image_list(save("l.csv", "image,patch,x,y,width,height\ns.svs,p,0,10,20,30"), 0.5)
    assert table.iloc[0].tolist() == ["s.svs", "p", 0, 10, 20, 30, 0.5, 2]


def test_a_list_can_be_one_column(save):
    assert read_image_list(save("l.csv", "image\na.png\n\nb.png"))["line"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file\na.png", "no column 'image'"),
        ("image\n", "lists no images"),
        ("image,set\n,test", "line 2: the image is blank"),
        ("image,set\na,exam", "set is 'exam'"),
        ("image,mpp\na,72", "outside"),
        ("rater,image,x,y,class\nr,a,1,2,t", "import it instead"),
        ("image,x,y,width,height\na,0,0,0,5", "width must be"),
        ("image,x,y,width,height\na,0,,5,5", "y must be"),
    ],
)
def test_a_bad_list_is_refused(content, message, save):
    with pytest.raises(ConcordError, match=message):
        read_image_list(save("l.csv", content))


def test_a_real_list(data):
    table = read_image_list(data / "brca/images.csv")
    assert table["set"].value_counts().to_dict() == {"train": 80, "test": 15, "validation": 10}
