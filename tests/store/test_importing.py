import json

import pandas as pd
import pytest

from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.store import Study, create_study, history
from napari_concord.store.editor import Editor
from napari_concord.store.images import add_images
from napari_concord.store.import_log import past_imports, undo_import
from napari_concord.store.importing import Existing, import_annotations, read_for
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.placing import Completed, CompletedUnknown
from napari_concord.store.repairs import rename_rater

ROWS = [
    ("r1", "a.png", 10, 10, "tumor"),
    ("r1", "a.png", 150, 90, "Lymphocyte"),
    ("r2", "a.png", None, None, None),
]
MOVED = [("r1", "a.png", 11, 10, "tumor"), ("r3", "b.png", 1, 1, "other")]


def xs(study):
    """The x of each point, by rater and patch."""
    names = {rater.id: rater.name for rater in study.raters()}
    return {
        (names[r.rater_id], study.patch(r.patch_id).name): sorted(history.points_of(study, r)["x"])
        for r in study.readings(state="finished")
    }


def test_an_import_keeps_empty_readings_and_changes_nothing_when_repeated(study, load, contents):
    assert load(study, ROWS).new == 2
    assert xs(study) == {("r1", "a.png"): [10, 150], ("r2", "a.png"): []}
    before = contents(study)
    assert load(study, ROWS[::-1]).unchanged == 2
    assert contents(study) == before


def test_a_reading_is_overwritten_only_when_asked(study, load, contents):
    load(study, ROWS)
    before = contents(study)
    with pytest.raises(ConcordError, match=r"r1 on a.png.*--existing"):
        load(study, MOVED)
    assert load(study, MOVED, existing=Existing.REPLACE, dry_run=True).replaced == 1
    assert contents(study) == before
    assert load(study, MOVED, existing=Existing.KEEP).kept == 1
    assert xs(study)["r1", "a.png"] == [10, 150]
    load(study, MOVED, existing=Existing.REPLACE)
    assert xs(study)["r1", "a.png"] == [11]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("r9", "a.png", 250, 10, "tumor"), r"\(250, 10\) lies outside.*200 × 100"),
        (("r9", "a.png", 10, 150, "tumor"), "look swapped"),
        (("r9", "c.png", 1, 1, "tumor"), "no image 'c.png'"),
        (("r9", "a.png", 1, 1, "stroma"), r"no class 'stroma'.*--map"),
        (("r1", "x/a.png", 1, 1, "tumor"), "two readings"),
    ],
)
def test_one_bad_row_imports_nothing(study, load, contents, row, message):
    before = contents(study)
    with pytest.raises(ConcordError, match=message):
        load(study, [*ROWS, row])
    assert contents(study) == before


def test_a_cancelled_import_leaves_nothing(study, contents):
    def cancel_at_the_end(done, total):
        if done == total:
            raise Cancelled

    before, table = (
        contents(study),
        pd.DataFrame(ROWS, columns=["rater", "image", "x", "y", "class"]),
    )
    with pytest.raises(Cancelled):
        import_annotations(study, read_for(study, table), progress=cancel_at_the_end)
    assert contents(study) == before


def test_points_can_come_before_their_pictures(location, load, picture):
    with create_study(location) as study:
        with pytest.raises(ConcordError, match="no pixel size"):
            load(study, ROWS)
        load(study, ROWS, {"mpp": 0.5})
        assert [each.name for each in study.classes()] == ["Lymphocyte", "tumor"]
        add_images(study, [picture("later/a.png")], mpp=0.5)
        (patch,) = study.patches()
        assert (patch.image.path, patch.width, len(study.readings())) == ("later/a.png", 200, 2)


def test_undoing_imports_restores_what_was_there(study, load, contents):
    empty = contents(study, without=["event"])
    load(study, ROWS)
    first = xs(study)
    load(study, MOVED, existing=Existing.REPLACE)
    second, earlier = past_imports(study)
    with pytest.raises(ConcordError, match="would lose work"):
        undo_import(study, earlier.id)
    undo_import(study, second.id)
    assert xs(study) == first
    undo_import(study, earlier.id)
    assert contents(study, without=["event"]) == empty
    assert past_imports(study) == []


def test_an_import_that_was_edited_is_not_undone(study, load):
    load(study, ROWS)
    Editor(study, study.readings()[0]).add((5, 5), 1)
    with pytest.raises(ConcordError, match=r"'r1' on 'a.png' has changed"):
        undo_import(study, past_imports(study)[0].id)
    assert len(xs(study)) == 2


class TestSlideCoordinates:
    POINTS = [("r1", "s.tif", x, 10, "tumor") for x in (10, 49.5, 190)]  # noqa: RUF012

    @pytest.fixture
    def slide(self, study, picture):
        add_images(study, [picture("s.tif")], mpp=0.5)
        return study.images()[-1]

    @pytest.fixture
    def divided(self, study, slide):
        add_patches(study, [NewPatch(slide, (x, 0, 50, 50), f"p{x}") for x in (0, 50, 100)])

    def test_an_unvisited_patch_is_never_taken_for_an_empty_one(self, study, divided, load):
        with pytest.raises(CompletedUnknown, match="--completed"):
            load(study, self.POINTS)
        assert load(study, self.POINTS, completed=Completed.MARKED).outside == 1
        assert xs(study) == {("r1", "p0"): [10], ("r1", "p50"): [49.5]}
        load(study, self.POINTS, completed=Completed.ALL)
        assert xs(study)["r1", "p100"] == []

    def test_the_rectangles_in_a_file_become_its_patches(self, study, slide, load):
        annotations = read_for(
            study, pd.DataFrame(self.POINTS, columns=["rater", "image", "x", "y", "class"])
        )
        annotations.regions.loc[0] = ("r1", "s.tif", "left", 0, 0, 60, 50)
        annotations.regions.loc[1] = ("r1", "s.tif", "middle", 100, 0, 50, 50)
        assert import_annotations(study, annotations).outside == 1
        assert xs(study) == {("r1", "left"): [10, 49.5], ("r1", "middle"): []}
        assert import_annotations(study, annotations).unchanged == 2

    @pytest.mark.parametrize("output", ["out.csv", "out.geojson"])
    def test_an_export_comes_back_into_the_same_patches(
        self, study, divided, load, concord, output
    ):
        load(study, self.POINTS, completed=Completed.ALL)
        concord("export", study.location, "-o", output)
        rename_rater(study, study.rater("r1").id, "r2")
        concord("import", study.location, output, "--rater", "r1", "--image", "s.tif")
        found = xs(study)
        assert len(found) == 6
        assert all(found["r2", name] == found["r1", name] for name in ("p0", "p50", "p100"))

    def test_outlines_go_to_qupath(self, study, divided, concord, tmp_path):
        concord(
            "export", study.location, "-o", "outlines", "--outlines", "--format", "qupath-geojson"
        )
        (path,) = (tmp_path / "outlines").rglob("s.*geojson")
        features = json.loads(path.read_text())["features"]
        assert [f["properties"]["name"] for f in features] == ["p0", "p50", "p100"]
        assert features[1]["geometry"]["coordinates"][0][0] == [50, 0]


def test_awkward_names_survive_a_round_trip(location, load, concord, tmp_path):
    names = ["<b>x</b>", "=1+1", "../x", "007", "NA", "Zoë 李", "'; DROP TABLE rater; --"]
    with create_study(location) as study:
        load(study, [(name, "a.png", 1.25, 2, name) for name in names], {"mpp": 0.5})
        original = xs(study)
    concord("export", location, "-o", "out.csv")
    concord("init", "copy.concord")
    concord("import", "copy.concord", "out.csv")
    with Study(tmp_path / "copy.concord") as copy:
        assert xs(copy) == original
        assert sorted(each.name for each in copy.classes()) == sorted(names)


def test_a_study_scores_as_its_table_does(location, concord, data):
    table = data / "mitosis" / "unassisted.csv"
    concord("init", location)
    concord("add", location, data / "mitosis" / "images.csv")
    concord("import", location, table)
    concord("export", location, "-o", "back.csv")
    expected = concord("score", table, "--anchor", "ground_truth", "--json").json
    assert concord("score", "back.csv", "--anchor", "ground_truth", "--json").json == expected
    found = concord("score", location, "--anchor", "ground_truth", "--json").json
    # The method leaves only a table's anchor out of the ICC, and in the study it is a person.
    assert "0.67" in str(expected["findings"].pop(0))
    assert "0.70" in str(found["findings"].pop(0))
    assert found == expected
