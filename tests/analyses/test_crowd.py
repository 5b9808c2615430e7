"""In a crowd, the findings and `concord score` do without everyone's cells."""

import pytest

import napari_concord
from napari_concord.analyses.base import figures, scored
from napari_concord.api.agreement import sheet_of
from napari_concord.render.json import sheet_json
from napari_concord.simulate.crowd import simulate_crowd


def test_a_panel_gives_the_same_verdict_and_cells_wait_to_be_asked_for(monkeypatch):
    table = simulate_crowd([0.95, *[0.85] * 15, 0.4], 10, 25, size_px=512).table()
    whole = napari_concord.score(table)
    monkeypatch.setattr(scored, "CROWD_POINTS", 1000)
    with monkeypatch.context() as ungrouped:
        ungrouped.setattr(figures, "patch_cells", None)
        quick = sheet_json(sheet_of(napari_concord.score(table), [], True))
    assert quick["alpha"] is None
    assert "kappa_all and alpha are slow here: add --with kappa-all." in quick["notices"]
    asked = sheet_json(sheet_of(napari_concord.score(table), ["kappa-all"], True))
    monkeypatch.undo()

    assert asked["alpha"] == pytest.approx(whole.alpha)
    verdicts = [each for each in whole.findings["text"] if "adjudica" not in each]
    assert "rater_017" in verdicts[0]
    assert [
        each["text"] for each in quick["findings"] if "adjudica" not in each["text"]
    ] == verdicts
