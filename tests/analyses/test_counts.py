"""`concord counts`, agreement on the result, the case sheet and non-inferiority."""

import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from PIL import Image

from napari_concord import ConcordError, Study, score, write_report
from napari_concord.api.counts import counts
from napari_concord.simulate.crowd import simulate_crowd

KI67 = {"indices": {"Ki-67": "pos / (pos + neg)"}, "cut_offs": {"Ki-67": "20%"}}
FLAGS = ("--ratio", "Ki-67=pos/pos+neg", "--cut-off", "Ki-67=0.2")


def points(readings, **columns):
    """From (positive, negative) by (rater, image). Cell n lies at (10 + 20 n, 10)."""
    rows = []
    for (rater, image), (positive, negative) in readings.items():
        labels = ["pos"] * positive + ["neg"] * negative
        rows += [(rater, image, 10.0 + 20 * n, 10.0, label) for n, label in enumerate(labels)]
        rows += [(rater, image, np.nan, np.nan, None)] * (not labels)
    return pd.DataFrame(rows, columns=["rater", "image", "x", "y", "class"]).assign(**columns)


@pytest.fixture
def study(tmp_path):
    """Three images of 0.25 mm², of two patients. Only the first is a control."""
    for name in "abc":
        Image.new("RGB", (500, 500), "pink").save(tmp_path / f"{name}.png")
    (tmp_path / "images.csv").write_text(
        "image,mpp,slide,patient,set\na.png,1,S1,P1,control\nb.png,1,S2,P1,\nc.png,1,S3,P2,\n"
    )
    with Study.create(tmp_path / "s.concord", ["pos", "neg"]) as study:
        study.add_images(tmp_path / "images.csv")
        study.add_index_preset("Ki-67")
        readings = {"a.png": (1, 9), "b.png": (4, 1), "c.png": (0, 0)}
        study.import_points(points({("<b>Ann", image): own for image, own in readings.items()}))
        yield study


@pytest.mark.parametrize("name", ["asthma", "mitosis"])
def test_the_expected_counts(concord, data, name):
    table = data / name / "unassisted.csv"
    found = concord("counts", table, "--anchor", "ground_truth", "--json").json["measures"]
    expected = json.loads(table.with_suffix(".counts.expected.json").read_text())["measures"]
    for ours, theirs in zip(found, expected, strict=True):
        pairs = [*zip(ours["raters"], theirs.pop("raters"), strict=True), (ours, theirs)]
        for got, wanted in pairs:
            assert {key: got[key] for key in wanted} == pytest.approx(wanted, abs=1e-9)


def test_the_mitosis_findings_say_how_far_the_counts_spread(data):
    first = score(data / "mitosis/unassisted.csv", anchor="ground_truth").findings.iloc[0]
    assert "(ICC 0.67): their totals run from 14 to 44 where the anchor has 35." in first["text"]
    assert pd.isna(first["rater"])


def test_one_rater_by_patient_pools_before_dividing(study, concord):
    table = study.counts(by="patient").table.set_index("patient")
    assert table.loc["P1", ["patches", "area_mm2", "pos", "pos per mm²"]].tolist() == [
        2,
        0.5,
        5,
        10,
    ]
    assert table["Ki-67"].tolist() == pytest.approx([5 / 15, np.nan], nan_ok=True)
    assert table["Ki-67 at 20%"].tolist() == ["at or above", "undefined"]
    shown = concord("counts", study.location, "--by", "slide")
    assert all(words in shown.out for words in ("S3", "undefined", "80.0%", "37.6–96.4%"))
    assert "Anchor" not in shown.out
    assert "'Ki-67' is undefined in 1 row" in shown.err


def test_indices_follow_their_classes(study, concord):
    assert study.target() == 500
    assert study.classes()["class"].tolist() == ["pos", "neg"]
    study.change_class("pos", name="Ki67+")
    study.add_classes("unstained")
    study.merge_classes("neg", "unstained")
    listed = concord("index", "list", study.location, "--json").json
    formula = '"Ki67+" / ("Ki67+" + unstained)'
    assert listed == [{"name": "Ki-67", "formula": formula, "cut_off": 0.2}]
    assert "not a class" in concord("index", "set", study.location, "x", "neg", ok=False).err
    concord("index", "set", study.location, "MIB-1", formula, "--replacing", "ki-67")
    concord("index", "preset", study.location, "mitotic-count")
    assert study.indices()["name"].tolist() == ["MIB-1", "Mitotic count"]
    assert study.counts().table["MIB-1"][0] == 0.1


def test_the_case_sheet(study, concord, tmp_path):
    study.add_regions("a.png", [[(99.5, -1), (600, -1), (600, 600), (99.5, 600)]], leave_out=True)
    concord("sheet", study.location, "P1", "--by", "patient", "-o", page := tmp_path / "case.html")
    html = page.read_text("utf-8")
    for words in (
        *("Ki-67: 50.0% (95% interval 23.7–76.3%)", "from 5 / 10", "At or above the cut-off"),
        *("Counted by &lt;b&gt;Ann", "no record of a model", "0.3 mm²", "5 points outside"),
    ):
        assert words in html
    assert html.count("data:image/jpeg") == 2
    study.add_circle_region("b.png", 80, 80, 0.02)
    study.write_case_sheet(page, "b.png")
    assert all(words in page.read_text("utf-8") for words in ("Close-up", "●</i> neg", "0.02 mm²"))
    study.add_regions("b.png", [[(-9, -9), (200, -9), (200, 200), (-9, 200)]], leave_out=True)
    study.write_case_sheet(page, "b.png")
    assert "The counted area is 0 mm²" in page.read_text("utf-8")
    (tmp_path / "c.png").unlink()
    assert "no picture" in concord("sheet", study.location, "c.png", "-o", page).err
    assert "Ki-67: undefined" in page.read_text("utf-8")
    with pytest.raises(ConcordError, match="no slide 'S9'"):
        study.write_case_sheet(page, "S9", by="slide")


def test_split_cases_and_a_steady_bias(tmp_path):
    positives = {"ref": [1, 2, 5, 8, 0], "ann": [1, 2, 5, 8, 0], "bob": [2, 3, 6, 9, 1]}
    readings = {
        (r, f"p{n}"): (p, 10 - p) for r, own in positives.items() for n, p in enumerate(own)
    }
    table = points(readings, mpp=1.0)
    found = counts(table, anchor="ref", **KI67)
    split = found.splits[["unit", "at_or_above", "below", "dissenter"]].to_numpy().tolist()
    assert split == [["p0", "bob", "ann; ref", "bob"]]
    ki67 = found.agreement.set_index("measure").loc["Ki-67"]
    assert ki67[["people", "agreement", "kappa"]].tolist() == pytest.approx([2, 0.8, 11 / 21])
    bias = found.bias.set_index(["measure", "rater"]).loc["Ki-67"]
    assert bias["biased"].tolist() == [False, True]
    bob = bias.loc["bob", ["total", "anchor_total", "bias", "other_side", "kappa"]]
    assert bob.tolist() == pytest.approx([0.42, 0.32, 0.1, 1, 6 / 11])
    assert "on 1 of 5 patches" in found.findings["text"][0]
    assert found.findings["rater"][1] == "bob"
    assert set(found.findings["text"]) <= set(score(table, anchor="ref", **KI67).findings["text"])
    assert found.plot("Ki-67").axes[0].lines[2].get_ydata()[0] == pytest.approx(10)
    against_others = counts(table, anchor="consensus").bias.query("measure == 'pos'")
    assert against_others["bias"].tolist() == pytest.approx([-0.5, 1, -0.5])

    write_report(table, page := tmp_path / "bob.html", anchor="ref", rater="bob", **KI67)
    html = page.read_text("utf-8")
    assert "consistently high; across the cut-off on 1 of 5 patches" in html
    assert ">ann<" not in html


def test_few_complete_units_give_pairs_and_none_a_stated_undefined():
    pairs = [("a", "b"), ("b", "c"), ("a", "c")] * 3
    readings = {(r, f"p{n}"): (n + (r == "a"), 0) for n, pair in enumerate(pairs) for r in pair}
    found = counts(points(readings | {("d", "elsewhere"): (1, 0)}))
    assert "only 0 of 9 are complete" in found.agreement["note"][0]
    assert found.pairs["icc"].tolist() == pytest.approx([18 / 19, 18 / 19, 1])
    assert "'d': no patch in common" in found.notices[0]
    apart = counts(points({("a", "p"): (1, 1), ("b", "q"): (1, 1)}))
    assert "agreement on counts is undefined" in repr(apart)


def test_only_whole_units_and_one_round_are_compared():
    readings = {(r, image): (3, 1) for r in "abc" for image in "pq"}
    del readings["c", "q"]
    first = points(readings).assign(patch=lambda t: t["image"], image="slide", round=1)
    found = counts(pd.concat([first, first.assign(round=2)]), by="image")
    assert found.table["pos"].tolist() == [6, 6, 6, 6, 3, 3]
    assert found.bias["rater"].unique().tolist() == ["b"]
    assert "round 1" in found.notices[0]
    assert "leaves out 1 row" in found.notices[1]


def test_names_stay_text_and_inputs_are_spared(concord, tmp_path):
    table = points({("=1+1", "007"): (1, 3), ("#N/A", "007"): (2, 2)})
    table.replace({"neg": "round"}).to_csv(source := tmp_path / "points.csv", index=False)
    flags = ("--ratio", "=x=pos/pos+round", "--cut-off", "=x=0.3")
    concord("counts", source, *flags, "-o", tmp_path / "out.xlsx")
    book = load_workbook(tmp_path / "out.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n", "b"}
    rows = pd.DataFrame(list(book["Counts"].values)[1:], columns=next(book["Counts"].values))
    wanted = rows[["rater", "patch", "round", "round (measure)", "=x"]].to_numpy().tolist()
    assert wanted == [["#N/A", "007", 1, 2, 0.5], ["=1+1", "007", 1, 3, 0.25]]
    concord("counts", source, *flags, "-o", tmp_path / "out.csv")
    assert "\n'=1+1,007," in (tmp_path / "out.csv").read_text("utf-8-sig")
    for words, *more in (
        ("not replaced", "-o", source),
        (".csv or .xlsx", "-o", tmp_path / "out.txt"),
        ("'neg', which is not a class", *FLAGS),
        ("no index or class 'y'", "--cut-off", "y=1"),
        ("needs a name", "--ratio", "pos/pos+round"),
        ("No image has a patient", "--by", "patient"),
    ):
        assert words in concord("counts", source, *more, ok=False).err


def test_non_inferiority_in_one_of_three_sentences(concord, tmp_path):
    crowd = simulate_crowd([0.7, 0.7, 0.7, 0.95, 0.05], 12, 60, size_px=600).table()
    crowd.to_csv(table := tmp_path / "crowd.csv", index=False)
    models = ("--as-model", "rater_004", "--as-model", "rater_005")
    good, bad = concord("score", table, *models, "--with", "non-inferiority", "--json").json[
        "non_inferiority"
    ]
    assert good["panel"] == ["rater_001", "rater_002", "rater_003"]
    assert good["text"].startswith("rater_004 is non-inferior")
    assert bad["text"].startswith("rater_005 is inferior")
    near = -bad["difference"] + (bad["high"] - bad["low"]) / 4
    text = concord("score", table, *models[:2], "--candidate", "rater_005", "--margin", near).out
    assert text.count("The data cannot tell whether rater_005") == 1
    assert "more patches, each from a new slide, would probably settle it" in text

    one_slide = crowd.assign(patch=crowd["image"], image="slide")
    found = score(one_slide, candidates="rater_004").analysis("non-inferiority").findings
    assert "3 slides or more, and these are from 1" in found["evidence"][0]
    assert "--candidate" in concord("score", table, "--with", "non-inferiority").out
    assert "between 0 and 1" in concord("score", table, "--margin", 5, ok=False).err


def test_a_table_states_its_slides_patients_and_areas(concord, tmp_path):
    (table := tmp_path / "points.csv").write_text(
        "rater;image;x;y;class;Slide;Patient;area_mm2\n"
        "ann;a;1;1;pos;S1;007;0,5\nann;a;5;1;pos;S1;007;0,5\nann;b;1;1;pos;S2;007;1,5\n"
        "ann;c;;;;S3;;\n"
    )
    found = concord("counts", table, "--by", "patient", "--json").json
    rows = [(row["patient"], row["pos"], row["pos per mm²"]) for row in found["counts"]]
    assert rows == [("007", 3, 1.5), ("S3 (no patient)", 0, None)]
    table.write_text(table.read_text() + "bob;a;1;1;pos;S1;008;0,5\n")
    assert "both '007' and '008'" in concord("counts", table, ok=False).err


def test_an_empty_study_and_one_whose_anchor_is_a_person(study, tmp_path):
    with Study.create(tmp_path / "empty.concord") as empty:
        found = empty.counts()
        assert "nothing to count" in repr(found)
        found.write(tmp_path / "empty.xlsx")
    study.import_points(points({("Bob", "b.png"): (0, 5), ("Bob", "c.png"): (1, 0)}))
    found = study.counts(anchor="Bob")
    assert found.agreement.set_index("measure").loc["pos", ["people", "units"]].tolist() == [2, 2]
    assert found.splits["unit"].tolist() == ["b.png"]
