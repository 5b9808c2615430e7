import pytest

from napari_concord import Study
from napari_concord.store.classes import examples
from tests.adjudication.panel import (
    AGREED,
    LYMPHOCYTE,
    MAJORITY,
    MINORITY,
    MISSED,
    OTHER,
    STRAY,
    TIE,
    TUMOR,
    read,
    reference,
)
from tests.campaign.lab import contents


@pytest.fixture
def run(concord, study):
    return lambda step, *args, **how: concord("adjudicate", step, study.location, *args, **how)


def test_a_patch_is_adjudicated_by_command(run, study):
    states = [cell["state"] for cell in run("cells", "a.png", "--json").json]
    assert states == ["at quorum"] * 2 + ["contested"] * 3
    assert "Accepted 2 cells" in run("quorum", "a.png").out
    run("skip", "a.png", "--at", *TIE)
    run("accept", "a.png", "--at", *TIE, "--class", "Lymphocyte", "--meeting")
    assert "Accepted as other" in run("accept", "a.png", "--at", MINORITY[0] + 2, 40).out
    run("add", "a.png", "--at", *MISSED, "--class", "tumor")
    run("comment", "a.png", "[b]a fold", "--at", *STRAY)
    run("reject", "a.png", "--at", *STRAY)
    run("finish", "a.png")
    assert reference(study) == {
        AGREED: TUMOR,
        MAJORITY: LYMPHOCYTE,
        TIE: LYMPHOCYTE,
        MINORITY: OTHER,
        MISSED: TUMOR,
    }
    assert "Undone: rejected. The patch is not finished" in run("undo", "a.png").out
    assert "Redone: rejected" in run("redo", "a.png").out
    assert "[b]a fold" in run("cells", "a.png").out
    assert "gives annotators an answer" in run("example", "a.png", "--at", *TIE).err
    assert [each.class_id for each in examples(study)] == [LYMPHOCYTE]
    with Study(study.location) as opened:
        log = opened.adjudication.log()
    assert log.loc[log["meeting"], "step"].tolist() == ["set class"]


def test_a_refused_step_changes_nothing(run, study):
    before = contents(study)
    for *command, message in [
        ("accept", "a.png", "--at", *TIE, "tied"),
        ("accept", "a.png", "--at", *MISSED, "no cell within"),
        ("reject", "a.png", "--at", "nan", 1, "no cell within"),
        ("add", "a.png", "--at", *MISSED, "--class", "stroma", "no class 'stroma'"),
        ("add", "c.png", "--at", *MISSED, "--class", "tumor", "no votes"),
        ("finish", "a.png", "--rest-by-consensus", "still needed on 1 cell"),
        ("agenda", "--keep", "No cell fits"),
        ("expose", "a.png", "z.png", "no patch 'z.png'"),
    ]:
        assert message in run(*command, ok=False).err
    assert contents(study) == before


def test_an_agenda_takes_blind_controls_only_when_asked(run, study):
    assert "0 of 0. Blind controls are left out" in run("agenda").out
    assert "1 blind control" in run("expose", "a.png").out
    run("agenda", "tumor", "lymphocyte", "--keep")
    with Study(study.location) as opened:
        items = opened.adjudication.last_agenda().items
    assert {(each.patch_id, each.x, each.y) for each in items} == {(1, *TIE), (1, *MAJORITY)}
    assert [patch.exposed for patch in study.patches()] == [True, False, False]


def test_a_cell_whose_consensus_moved_is_reopened_and_not_contested(study):
    with Study(study.location) as opened:
        opened.adjudication.reject("a.png", MINORITY)
        for rater in ("late 1", "late 2"):
            read(study, rater, "a.png", {MINORITY: OTHER})
        cells = opened.adjudication.cells("a.png").set_index("x")
    assert cells.loc[MINORITY[0], ["state", "marked_by"]].tolist() == ["reopened", 4]
