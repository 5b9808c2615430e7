import json
import re
import subprocess
import sys

import pytest

from napari_concord.simulate.crowd import simulate_crowd

RELEASED = (
    *("distribution", "chance", "radius_curve", "anchor_check", "drift", "pairs", "rounds"),
    *("intra_rater", "assistance", "alpha", "confused", "patches", "notices"),
)
BRCA = ("--mpp", 0.5, "--anchor", "reference")


def assert_holds(found, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for own, value in zip(found, expected, strict=True):
            assert_holds(own, value)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=0, abs=1e-9)
    else:
        assert found == expected


@pytest.fixture
def write(tmp_path):
    def table(*rows, more=""):
        path = tmp_path / "points.csv"
        path.write_text("\n".join([f"rater,image,x,y,class{more}", *rows]), encoding="utf-8")
        return path

    return table


@pytest.fixture
def simulated(tmp_path):
    path = tmp_path / "crowd.csv"
    simulate_crowd(4, 10, 30, size_px=400).table().to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("table", "suffix", "flags"),
    [
        ("asthma/unassisted", "", ("--mpp", 0.25)),
        ("asthma/assisted", "", ("--mpp", 0.25)),
        ("mitosis/unassisted", "", ("--anchor", "ground_truth")),
        ("mitosis/assisted", "", ("--anchor", "ground_truth")),
        ("brca/test-with-mcspatnet", ".10um", BRCA),
        ("brca/test-with-mcspatnet", ".3um", (*BRCA, "--radius-um", 3)),
    ],
)
def test_reproduces_an_independent_implementation(concord, data, table, suffix, flags):
    expected = json.loads((data / f"{table}{suffix}.expected.json").read_text())
    assert_holds(concord("score", data / f"{table}.csv", *flags, "--json").json, expected)


def test_a_study_scores_as_its_table_does(concord, data, tmp_path):
    study, table = tmp_path / "m.concord", data / "mitosis/unassisted.csv"
    concord("init", study)
    concord("add", study, data / "mitosis/images.csv")
    concord("import", study, table)
    flags = ("--anchor", "ground_truth", "--json", "--with", "pairs", "--with", "drift")
    flags += ("--as-model", "ground_truth")  # as a person, a study's anchor would enter the ICC
    assert_holds(concord("score", study, *flags).json, concord("score", table, *flags).json)


def test_the_summary_shows_scores_with_their_limits(concord, simulated):
    rater = concord("score", simulated, "--json").json["raters"][0]
    lines = concord("score", simulated).out.splitlines()
    assert lines[0].startswith("Anchor: rater_001 (automatic). Radius: 10 µm.")
    shown = next(line.split()[2:] for line in lines if re.match(rf" *\d +{rater['rater']}", line))
    interval = f"{rater['low']:.3f}–{rater['high']:.3f}"
    errors = [str(rater[key]) for key in ("missed", "extra", "conflicts")]
    assert shown[:6] == ["10", f"{rater['mf1']:.3f}", interval, *errors]
    assert any("approx. 95% interval" in line for line in lines)


@pytest.mark.parametrize("anchor", ["rater_002", "consensus"])
def test_every_analysis_comes_as_text_and_json(concord, simulated, anchor):
    flags = ("score", simulated, "--anchor", anchor, "--with", "all", "--as-model", "rater_004")
    result = concord(*flags, "--json").json
    assert set(RELEASED) <= set(result)
    assert len(result["pairs"]["pairs"]) == 6
    assert result["anchor_check"]["finding"] in concord(*flags).out


def test_classes_can_be_merged_and_chosen(concord, write):
    table = write("a,p,0,0,x", "a,p,50,0,z", "b,p,0,0,y")
    flags = ("--mpp", 1, "--map", "x=xy", "--map", "y=xy", "--classes", "xy", "--json")
    rater = concord("score", table, *flags).json["raters"][0]
    assert (list(rater["classes"]), rater["mf1"]) == (["xy"], 1)


def test_assisted_readings_get_a_ranking_of_their_own(concord, write):
    table = write("a,p,0,0,t,no", "b,p,0,0,t,no", "c,p,90,0,t,yes", more=",assisted")
    result = concord("score", table, "--mpp", 1, "--json").json
    assert [rater["rater"] for rater in result["raters"]] == ["b"]
    assert [rater["rater"] for rater in result["assisted_scores"]["raters"]] == ["c"]
    assert "pre-fill alone" in concord("score", table, "--mpp", 1).out
    assert "pre-fill alone" not in concord("score", table, "--mpp", 1, "--unassisted").out


def test_names_stay_text(concord, write):
    table = write("007,p,0,0,rater", "[bold]Zoë 李,p,0,0,rater", "NA,p,0,0,not marked")
    out = concord("score", table, "--mpp", 1, "--with", "all").out
    assert all(name in out for name in ("Anchor: 007", "[bold]Zoë 李", "NA "))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("anchor", [(), ("--anchor", "consensus")])
@pytest.mark.parametrize(
    ("rows", "explanation"),
    [
        (["a,p,0,0,t"], "needs a second rater"),
        (["a,p,0,0,t", "b,q,0,0,t"], "Nobody finished a control patch that the anchor"),
        (["a,p,,,", "b,p,,,", "c,p,,,"], "No reading holds a cell"),
    ],
)
def test_nothing_to_score_is_explained(concord, write, rows, explanation, anchor):
    flags = ("score", write(*rows), "--mpp", 1, "--with", "all", *anchor)
    outcome, result = concord(*flags), concord(*flags, "--json").json
    if anchor and len(rows) < 3:
        explanation = "no consensus"
    assert explanation in outcome.out + outcome.err
    assert "nan" not in outcome.out.lower().split()
    assert all(rater["mf1"] is None for rater in result["raters"])
    assert result["mean_kappa"] is result["alpha"] is result["anchor_check"]["suspect"] is None


@pytest.mark.filterwarnings("error")
def test_one_class_in_full_agreement_has_no_kappa_and_says_why(concord, write):
    table = write("a,p,0,0,t", "b,p,0,0,t", "c,p,0,0,t")
    assert (
        "all ratings fall in one category"
        in concord("score", table, "--mpp", 1, "--with", "all").out
    )


@pytest.mark.filterwarnings("error")
def test_a_new_study_has_nothing_to_score(concord, tmp_path):
    concord("init", tmp_path / "new.concord")
    assert "nothing to score" in concord("score", tmp_path / "new.concord", "--with", "all").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--anchor", "nobody"), "no rater named 'nobody'"),
        (("--radius-um", 0), "match radius"),
        (("--radius-um", "nan"), "match radius"),
        (("--round", 2), "Round 2 has nothing"),
        (("--quorum", 50), "from 0 to 1"),
        (("--classes", "tumour"), "no class named 'tumour'"),
    ],
)
def test_a_bad_flag_gets_one_message(concord, simulated, flags, message):
    outcome = concord("score", simulated, *flags, ok=False)
    assert message in outcome.err
    assert not outcome.out


def test_scoring_loads_neither_qt_nor_torch_nor_matplotlib(simulated):
    command = [sys.executable, "-X", "importtime", "-m", "napari_concord", "score", simulated]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numba" in loaded
    assert not loaded & {"matplotlib", "torch", "qtpy", "napari", "PyQt6", "PySide6"}
