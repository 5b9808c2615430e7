import pytest

TABLE = "rater,image,x,y,class\nr1,a.png,1.5,2.0,Tumour\nr2,a.png,,,\n"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    return tmp_path / "in.csv"


def test_there_and_back_through_a_folder(concord, table, tmp_path):
    assert "is a folder of 2 files" in concord("convert", table, "-o", tmp_path / "q.geojson").err
    concord("convert", tmp_path / "q.geojson", "-o", tmp_path / "b.csv", "--map", "tumour=tumor")
    assert (tmp_path / "b.csv").read_text() == TABLE.replace("Tumour", "tumor")


def test_a_dry_run_shows_each_rater_and_writes_nothing(concord, table, tmp_path):
    lines = concord("convert", table, "-o", tmp_path / "b.csv", "--dry-run").out.splitlines()
    assert lines[0].split() == ["rater", "images", "empty", "points", "Tumour"]
    assert [line.split() for line in lines[2:]] == [["r1", *"1011"], ["r2", *"1100"]]
    assert list(tmp_path.iterdir()) == [table]


def test_a_slide_supplies_its_pixel_size(concord, data, tmp_path):
    (tmp_path / "d.tsv").write_text("Centroid X µm\tCentroid Y µm\n4.99\t49.9\n", encoding="utf-8")
    slide = data / "slides/CMU-1-Small-Region.svs"
    concord("convert", tmp_path / "d.tsv", "--image", slide, "-o", tmp_path / "b.csv")
    assert f"d,{slide.name},9.5,99.5,unclassified" in (tmp_path / "b.csv").read_text()


def test_the_formats_are_listed(concord):
    assert "ImageJ Cell Counter XML" in concord("convert", "--list").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give --dry-run"),
        (["-o", "in.csv"], "one of the files to read"),
        (["-o", "b.xml"], "Give --format"),
        (["-o", "b.csv", "--map", "a"], "needs two class names"),
        (["-o", "b.csv", "--from", "asap"], "not valid XML"),
    ],
)
def test_refusals_change_nothing(flags, message, concord, table, monkeypatch):
    monkeypatch.chdir(table.parent)
    assert message in concord("convert", table, *flags, ok=False).err
    assert list(table.parent.iterdir()) == [table]
    assert table.read_text() == TABLE
