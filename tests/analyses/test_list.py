"""A new statistic is one new file: every face finds it."""

import subprocess
import sys

import pandas as pd
import pytest

import napari_concord
from napari_concord import analyses
from napari_concord.simulate.crowd import simulate_crowd

NEW = """
from functools import partial

import pandas as pd

from napari_concord.analyses.base import charts
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Chart, Finding, Result, Severity, Table


def _result(scored):
    table = pd.DataFrame({"points": [len(scored.readings.xy)]})
    chart = Chart(partial(charts.histogram, values=[1], x_label="share", y_label=""), "Shares.")
    parts = [Table(table, "All the points"), chart]
    return Result("Point count", parts, {"total": table}, methods="Points were counted.")


def _findings(scored):
    yield Finding("There are too many points.", ["Count them."], Severity.CRITICAL, "rater_002")


ANALYSIS = Analysis(_result, _findings)
"""


@pytest.fixture
def new_file(tmp_path, monkeypatch):
    (folder := tmp_path / "more").mkdir()
    (folder / "point_count.py").write_text(NEW)
    monkeypatch.setattr(analyses, "__path__", [*analyses.__path__, str(folder)])
    yield
    sys.modules.pop("napari_concord.analyses.point_count", None)


def test_one_new_file_reaches_every_face(new_file, concord, tmp_path):
    points, table = simulate_crowd(3, 2, 10, size_px=300).table(), tmp_path / "crowd.csv"
    points.to_csv(table, index=False)
    headline, total = "There are too many points.", [{"points": len(points)}]

    text = concord("score", table, "--with", "point-count").out
    assert f"Findings\n========\nCRITICAL: {headline}\n    Count them." in text
    assert "All the points" in text
    found = concord("score", table, "--with", "all", "--json").json
    assert found["point_count"] == {"total": total}
    first = {"severity": "critical", "rater": "rater_002", "text": headline}
    assert found["findings"][0] == first | {"evidence": "Count them."}

    concord("report", table, "-o", tmp_path / "r.html", "--csv", tmp_path / "tables")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(words in page for words in (headline, "<h2>Point count</h2>", "were counted."))
    assert pd.read_csv(tmp_path / "tables/total.csv").to_dict("records") == total

    scores = napari_concord.score(table)
    assert scores.findings["text"][0] == headline
    assert scores.analysis("point-count").tables["total"].to_dict("records") == total
    assert "All the points" in scores.analysis("point-count")._repr_html_()
    assert scores.plot("point-count").axes[0].get_xlabel() == "share"


def test_an_unknown_analysis_is_refused_with_the_choices(concord):
    assert "radius-curve" in concord("score", "any.csv", "--with", "kappa", ok=False).err


def test_the_help_lists_the_analyses_and_loads_none():
    command = [sys.executable, "-X", "importtime", "-m", "napari_concord", "score", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [name for name in analyses.names() if name not in done.stdout] == []
    assert "pandas" not in done.stderr
