import numpy as np
import pandas as pd
import pytest
from scipy import stats

from napari_concord.agreement.groups import PAPER_COMPARISONS, PAPER_GROUPS
from napari_concord.experiment import results as stored
from napari_concord.experiment.results import Results
from napari_concord.experiment.verdicts import Outcome, verdicts
from napari_concord.experiment.verdicts import tests_table as table_of_tests
from napari_concord.model.errors import ConcordError


def results_of(*tables, hours=(25, 25, 50, 50, 74, 100), comparisons=PAPER_COMPARISONS):
    """Each table holds one seed's mF1 by stratum and group."""
    runs = pd.concat(
        table.rename_axis("stratum")
        .reset_index()
        .melt("stratum", var_name="group", value_name="mf1")
        .assign(seed=seed)
        for seed, table in enumerate(tables)
    )
    groups = pd.DataFrame({"group": PAPER_GROUPS, "patches": [2, 2, 4, 4, 6, 8], "hours": hours})
    groups = groups.assign(lowest_mf1=np.nan, highest_mf1=np.nan)
    return Results("organ", groups, runs, list(comparisons), {})


@pytest.fixture
def paper(data):
    return pd.read_csv(data / "group-results.csv", index_col="organ") / 100


def test_the_papers_table_gives_its_tests_and_its_conclusion(paper):
    results = results_of(paper)
    tests = table_of_tests(results)
    assert [float(f"{p:.3g}") for p in tests["p_normal"]] == [0.00613, 0.000531, 0.0213]
    assert tests["p_exact"].round(5).tolist() == [0.00418, 0.00006, 0.02139]
    assert round(tests["p_exact_ties"][2], 4) == 0.0190
    first, _, last = verdicts(results)
    assert first.headline == (
        "Training on p75-100 in place of p0-25 gave a better detector, for as many hours."
    )
    assert last.headline == (
        "Dropping the least conforming 25% of the patches gave a better detector, for 26% fewer "
        "hours."
    )
    assert "with p25-100, a change of +0.002 (95% interval +0.000 to +0.004" in last.evidence[0]
    interval = stats.ttest_rel(paper["p75-100"], paper["p0-25"]).confidence_interval()
    assert (first.low, first.high) == pytest.approx(tuple(interval))


def test_each_way_that_it_can_fall():
    def last(shifts, **options):
        base = pd.DataFrame(dict.fromkeys(PAPER_GROUPS, np.linspace(0.5, 0.7, 8)))
        tables = [base.assign(**{"p25-100": base["p0-100"] + shift}) for shift in shifts]
        return verdicts(results_of(*tables, **options))[-1]

    assert "a worse detector" in last([-0.01, -0.02]).headline
    assert "a worse detector" in last([-0.01], comparisons=[("p0-100", "p25-100")]).headline
    assert last([0.05, -0.01, -0.01]).outcome is Outcome.WITHIN_SEEDS
    assert last([0.01 * (-1) ** np.arange(8)]).outcome is Outcome.NO_DIFFERENCE
    same = last([0, 0], hours=np.nan)
    assert same.headline.endswith("gave no difference, for 25% fewer patches.")
    assert "nan" not in " ".join(same.evidence)


def test_results_come_back_from_the_study_unless_they_are_newer(study, paper, monkeypatch):
    assert stored.latest_results(study) is None
    paper.iloc[0] = np.nan
    stored.store_results(study, results := results_of(paper, hours=np.nan))
    pd.testing.assert_frame_equal(stored.latest_results(study).summary, results.summary)
    monkeypatch.setattr(stored, "VERSION", stored.VERSION + 1)
    stored.store_results(study, results)
    with pytest.raises(ConcordError, match="newer"):
        stored.latest_results(study)
