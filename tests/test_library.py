import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import napari_concord as concord
from napari_concord import ConcordError, Study

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample_data"


def test_scores_in_a_notebook_are_the_expected_ones(data):
    expected = json.loads((data / "asthma" / "unassisted.expected.json").read_text())
    scores = concord.score(pd.read_csv(data / "asthma" / "unassisted.csv"), mpp=0.25)
    assert scores.anchor == expected["anchor"]
    mf1 = {each["rater"]: each["mf1"] for each in expected["raters"]}
    assert scores.raters.set_index("rater")["mf1"].to_dict() == pytest.approx(mf1, abs=1e-9)
    kappas = [
        pd.DataFrame(patches).set_index("patch")["kappa"].sort_index()
        for patches in (scores.patches, expected["patches"])
    ]
    pd.testing.assert_series_equal(*kappas, rtol=0, atol=1e-9)
    assert (scores.raters["low"] < scores.raters["mf1"]).all()
    at_ten = scores.radius_curve().query("radius_um == 10").set_index("rater")["mf1"]
    assert at_ten.to_dict() == pytest.approx(mf1, abs=1e-9)
    assert len(scores.pairs()) == 55
    assert "at or above the median rater's 0.92" in scores.anchor_check().attrs["note"]


def test_a_study_scores_as_the_table_that_it_gives_back(location):
    with Study.create(location) as study:
        assert study.add_images(SAMPLE / "images.csv") == len(study.patches())
        assert study.import_points(SAMPLE / "points.csv") > 0
        assert study.import_points(concord.read_points(SAMPLE / "points.csv")) == 0
        from_table = concord.score(study.points())
        pd.testing.assert_frame_equal(concord.score(study).classes, from_table.classes)
    pd.testing.assert_frame_equal(concord.score(location).raters, from_table.raters)


def test_points_go_to_another_tool_and_back(tmp_path):
    points = pd.DataFrame(
        {"rater": "007", "image": "a.png", "x": [1.5, 8], "y": [2.0, 9], "class": ["NA", "Zoë 李"]}
    )
    concord.write_points(points, tmp_path / "a.geojson")
    back = concord.read_points(tmp_path / "a.geojson", rater="007", image="a.png")
    pd.testing.assert_frame_equal(back.sort_values("x", ignore_index=True)[points.columns], points)


def test_bad_arguments_get_a_message(tmp_path):
    with pytest.raises(ConcordError, match="no study"):
        Study(tmp_path / "absent.concord")
    with Study.create(tmp_path / "s.concord") as study:
        with pytest.raises(ConcordError, match="existing='overwrite' is not one of 'refuse'"):
            study.import_points(SAMPLE / "points.csv", existing="overwrite")
        assert study.points().empty


def test_the_manuals_examples_run_without_qt_or_torch(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.S)
    (tmp_path / "sample_data").symlink_to(SAMPLE)
    check = "import sys; assert not {'torch', 'qtpy', 'napari'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", "\n".join([*blocks, check])], cwd=tmp_path, check=True)
    assert "Findings" in (tmp_path / "report.html").read_text()


def test_the_points_behind_the_scores():
    rows = [("a", 0, "t"), ("a", 50, "t"), ("a", 100, "l"), ("b", 1, "t"), ("b", 51, "l")]
    rows += [("b", 200, "l"), ("c", 2, "t"), ("c", 101, "l")]
    table = pd.DataFrame(rows, columns=["rater", "x", "class"]).assign(image="p.png", y=0)
    scores = concord.score(table, mpp=1, anchor="a")
    columns = ["x", "class", "status", "anchor_class"]
    assert scores.matches("b")[columns].fillna("").values.tolist() == [
        [1, "t", "matched", "t"],
        [51, "l", "conflict", "t"],
        [200, "l", "extra", ""],
        [100, "l", "missed", "l"],
    ]
    assert scores.matches().groupby(["rater", "image"]).size().to_dict() == {
        ("b", "p.png"): 4,
        ("c", "p.png"): 3,
    }
    settled = [[1, "t", 3], [100.5, "l", 2]]
    assert scores.consensus()[["x", "class", "votes"]].values.tolist() == settled
    assert scores.consensus(with_contested=True).query("contested")["x"].tolist() == [50.5, 200]
    assert scores.analysis("patches").tables["patches"]["contested_cells"].tolist() == [2]
    confusion = scores.confusion()
    assert confusion.loc["t", ["t", "l", "not marked"]].tolist() == [2, 1, 1]
    assert scores.confusion("b").loc["not marked", "l"] == 1
    assert scores.plot("radius-curve").axes[0].get_xlabel() == "match radius (µm)"
    for call, cause in (
        (lambda: scores.matches("a"), "is the anchor"),
        (lambda: scores.plot("rounds"), "no chart. Rounds: there is only one"),
        (lambda: scores.plot("kappa"), "no analysis 'kappa'"),
    ):
        with pytest.raises(ConcordError, match=cause):
            call()


def test_the_example_notebook_runs():
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(ROOT / "examples" / "disagreements.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    assert "<h2>Findings</h2>" in shown[0]["text/html"]
    assert "image/png" in shown[-1]


def test_the_detector_gives_a_points_table():
    found = concord.detect(SAMPLE / "images" / "patch_01.jpg", mpp=0.25)
    assert set(found["class"]) == {"tumor", "lymphocyte", "other"}
    assert found["score"].between(0, 1).all()
    both = pd.concat([found, found.assign(rater="copy", kind="person")])
    assert concord.score(both, anchor="copy").raters["mf1"].tolist() == [1]


def test_text_spans_are_scored_too(tmp_path):
    for rater, ends in {"a": (4, 9), "b": (4,)}.items():
        spans = [{"start": end - 4, "end": end, "label": "sign"} for end in ends]
        screen = {"text": "weak numb", "spans": spans, "answer": "accept"}
        (tmp_path / f"{rater}.jsonl").write_text(json.dumps(screen))
    scores = concord.score_text(tmp_path, models="b")
    assert scores.pairs[["span_concordance", "span_f1"]].values.tolist() == [[1 / 2, 2 / 3]]
    assert scores.disagreements["passage"].tolist() == ["numb"]
    assert scores.findings["text"][0] in scores._repr_html_()
    means = scores.by_kind.set_index(["measure", "group"])["mean"]
    assert means["span_f1", "human–model"] == 2 / 3
