"""What the report concludes, on real readings and on planted ones."""

import pandas as pd
import pytest

from napari_concord.analyses.base.result import Severity
from napari_concord.api.report import report_document
from napari_concord.simulate.crowd import simulate_crowd
from tests.analyses.reading import finding, frames, section

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def simulated(skills, patches=12, cells=40):
    return simulate_crowd(skills, patches, cells, size_px=512).table()


def page_of(rows, **options):
    """From (rater, image, x, class), on a line at 1 µm per pixel."""
    table = pd.DataFrame(rows, columns=["rater", "image", "x", "class"]).assign(y=0)
    return report_document(table, mpp=1, **options)


@pytest.fixture
def asthma(concord, data, tmp_path):
    def page(*flags):
        study, folder = tmp_path / "asthma.concord", data / "asthma"
        concord("init", study)
        concord("import", study, folder / "unassisted.csv", "--mpp", 0.25, "--round", 1)
        concord("import", study, folder / "assisted.csv", "--mpp", 0.25, "--round", 2, *flags)
        return report_document(study)

    return page


def test_the_asthma_study_in_two_rounds(asthma):
    page = asthma("--assisted", "--as-model", "algorithm")
    helped, below = finding(page, "Assistance"), finding(page, "below the rest")
    assert helped.headline == "Assistance raised agreement: mean kappa 0.83 to 0.93."
    assert "every proposal unseen scores 0.94" in helped.evidence[1]
    assert below.headline.startswith("expert_01 (mF1 0.71) and expert_05 (mF1 0.73) are clearly")
    for line in below.evidence[:2]:
        assert "comes mainly from mast cell" in line
        assert "mast cell taken for eosinophil" in line
    assert "37 of them by expert_01 and expert_05" in finding(page, "confused").evidence[0]
    assert finding(page, "sound").headline == "The anchor, ground_truth, appears sound."
    assert list(frames(page, "People and models")[0])[1:3] == ["human–human", "human–model"]


@pytest.mark.parametrize(
    ("flags", "words"), [((), "rose from round 1 to round 2"), (("--assisted",), "raised")]
)
def test_the_rise_shows_however_the_second_round_is_labelled(asthma, flags, words):
    assert finding(asthma(*flags), words).headline.endswith("mean kappa 0.83 to 0.93.")


def test_a_planted_poor_rater_is_named_and_nobody_else():
    page = report_document(simulated([0.95, 0.85, 0.85, 0.55, 0.85, 0.85]))
    below = finding(page, "below the rest")
    assert below.alert
    assert below.headline.startswith("rater_004 (")
    assert below.headline.endswith(") is clearly below the rest.")


def test_equal_raters_are_not_accused():
    below = finding(report_document(simulated([0.8] * 8)), "below the rest")
    assert below.headline.startswith("Nobody is clearly below")
    assert not below.alert


def test_few_controls_give_no_verdict():
    page = report_document(simulated([0.95, 0.85, 0.4, 0.85], patches=5))
    assert "too few controls" in finding(page, "below the rest").headline
    assert "could not be checked" in finding(page, "The anchor").headline


def test_hard_patches_are_not_held_against_the_one_who_got_them():
    rows = []
    for number in range(24):
        found = 4 if number < 12 else 10
        rows += [("anchor", f"p{number}", 50 * x, "t") for x in range(10)]
        raters = "bcd" + "u" * (number < 12)
        rows += [(rater, f"p{number}", 50 * x, "t") for rater in raters for x in range(found)]
    page = page_of(rows, anchor="anchor")
    assert frames(page, "Raters")[0]["rater"].iloc[-1] == "u"
    assert finding(page, "below the rest").headline == "Nobody is clearly below the rest."


def test_a_bad_anchor_comes_first():
    page = report_document(simulated([0.55, *[0.85] * 5]), anchor="rater_001")
    first = page.sections[0].parts[0]
    assert first.headline == "The anchor, rater_001, is not sound."
    assert (first.severity, first.rater) == (Severity.CRITICAL, "rater_001")


def test_adjudication_is_for_split_cells_and_an_outvoted_anchor():
    rows = [(rater, patch, 0, "t") for rater in "abcde" for patch in ("calm", "split", "outvoted")]
    rows += [("e", "calm", 100, "t")]
    rows += [(rater, "split", 100, "t" if rater < "c" else "l") for rater in "abcde"]
    rows += [(rater, "outvoted", 100, "t") for rater in "bcde"] + [("a", "outvoted", 200, "t")]
    page = page_of(rows, anchor="a")
    table = page.tables["patches"].set_index("patch")[["split_cells", "outvoted", "adjudication"]]
    assert table.T.to_dict("list") == {
        "split": [1, 0, "to do"],
        "outvoted": [0, 2, "to do"],
        "calm": [0, 0, ""],
    }
    assert finding(page, "adjudication").headline == "2 of 3 patches need adjudication."


def test_a_crowd_is_summed_up_and_its_tables_stay_whole():
    page = report_document(simulated(60, patches=10, cells=30))
    assert "reliably under the median" in finding(page, "below the rest").headline
    assert [len(table) for table in frames(page, "Classes")] == [5, 20, 4]
    assert len(frames(page, "Raters")[0]) == page.tables["classes"]["rater"].nunique() == 59
    assert len(page.tables["pairs"]) == 60 * 59 // 2


def test_one_class_has_no_confusion_and_says_so():
    page = page_of([(rater, "p", x, "t") for rater in "abc" for x in (0, 50)])
    assert "no classes can be confused" in section(page, "Classes").parts[1]
    assert frames(page, "Patches")[0]["kappa"].isna().all()


def test_a_score_that_one_stray_click_halves_says_so_beside_its_headline():
    same = [(rater, "a", 50 * n, "tumor") for rater in ("r1", "r2") for n in range(30)]
    overall = finding(page_of([*same, ("r2", "a", 5000, "stray")], anchor="r1"), "scores 0.50")
    assert overall.evidence[1] == "Without rare classes (stray), the score is 1.00."
    assert "too few controls" in overall.evidence[2]


def test_a_models_errors_stay_out_of_the_peoples_confusion_table():
    rows = [("r1", "a", 0, "x"), ("r2", "a", 0, "x"), ("net", "a", 0, "y")]
    confusion = frames(page_of(rows, anchor="r1", models=["net"]), "Classes")[-1]
    assert confusion[["x", "y"]].iloc[0].tolist() == [1, 0]
