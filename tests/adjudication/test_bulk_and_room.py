"""Close votes, steps on many cells, Finish all, the room's votes, and what version 1 stored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from napari_concord import Study
from napari_concord.adjudication.session import Adjudication
from napari_concord.model.errors import ConcordError
from tests.adjudication.panel import (
    AGREED,
    LYMPHOCYTE,
    MAJORITY,
    MINORITY,
    OTHER,
    PEOPLE,
    STRAY,
    TIE,
    TUMOR,
    read,
    reference,
)
from tests.campaign.lab import contents


def test_six_of_eleven_is_close_and_a_reference_among_them_is_asked_about(study, concord, tmp_path):
    marked_by = {40: 11, 100: 7, 160: 6, 220: 5}
    names = [*(f"reader {n}" for n in range(10)), "Ground_Truth"]
    rows = [(n, x) for x, count in marked_by.items() for n in names[-count:]]
    table = pd.DataFrame(rows, columns=["rater", "x"]).assign(y=40, image="c.png")
    table.assign(**{"class": "tumor"}).to_csv(path := tmp_path / "points.csv", index=False)
    asking = "import", study.location, path, "--dry-run"
    assert "Is 'Ground_Truth' a reference?" in concord(*asking).err
    for flag in ("--as-person", "--as-reference"):
        assert "Is '" not in concord(*asking, flag, "Ground_Truth").err
    concord(*asking[:-1])
    assert [case.xy[0] for case in Adjudication(study, "c.png").close_votes()] == [160]
    work = Adjudication(study, "a.png")
    assert [case.xy for case in work.close_votes()] == [MAJORITY]
    work.accept_quorum()
    assert [case.xy for case in work.close_votes()] == [MAJORITY]
    work.accept(work.close_votes())
    assert work.close_votes() == []


def test_finish_all_leaves_contested_patches_and_logs_every_vote(study, concord):
    for turn, rater in enumerate(PEOPLE[:3]):
        read(study, rater, "c.png", {AGREED: TUMOR, MAJORITY: OTHER if turn else TUMOR})
    with Study(study.location) as opened:
        opened.adjudication.accept("b.png", [TIE, MINORITY], "other")
        opened.adjudication.reject("b.png", STRAY)
        opened.adjudication.accept("b.png", MAJORITY)
        before, run = contents(study), ("adjudicate", "finish-all", study.location)
        assert "Would finish 2 patches" in concord(*run, "--dry-run").out
        assert contents(study) == before
        assert "Left for their close votes: 1 patch" in concord(*run, "--keep-close").out
        assert opened.adjudication.status()["status"].tolist() == ["to do", "adjudicated", "to do"]
        table = opened.adjudication.finish_all()
        assert table.to_numpy().tolist() == [["a.png", False, 3, 1], ["c.png", True, 0, 1]]
        log = opened.adjudication.log().set_index(["patch", "step"]).sort_index()["votes"]
    assert reference(study, "c.png") == {AGREED: TUMOR, MAJORITY: OTHER}
    assert log["c.png", "accept at quorum"].tolist() == ["tumor 3", "other 2, tumor 1"]
    assert log["b.png", "set class"].tolist() == [
        "tumor 2, lymphocyte 2, not marked 1",
        "not marked 3, other 2",
    ]


def test_the_rooms_votes_are_counted_against_each_persons_own(study, concord):
    study.ensure_rater("guest")
    vote = "adjudicate", "vote", study.location, "a.png", "--at", *TIE
    people = ("r_a=tumor", "r_b=Not marked", "=1+1=tumor", "guest=other")
    assert "2 changed" in concord(*vote, *(x for each in people for x in ("--person", each))).out
    # Two had said tumor, so at least two of these four have come round.
    assert "At least 2 changed" in concord(*vote, "--hands", "tumor=4", "--hands", "other=0").out
    before = contents(study)
    for wrong in ((), ("--hands", "tumor=x"), ("--hands", "tumor=1", "--person", "r_a=tumor")):
        concord(*vote, *wrong, ok=False)
    with Study(study.location) as opened:
        with pytest.raises(ConcordError, match="from 0 to"):
            opened.adjudication.vote("a.png", TIE, hands={"tumor": -1})
        log = opened.adjudication.log()
        assert opened.adjudication.cells("a.png")["state"].iloc[2] == "contested"
    assert contents(study) == before
    assert log[["room_votes", "changed_mind", "meeting"]].to_numpy().tolist() == [
        ["tumor 2, other 1, not marked 1", 2, True],
        ["tumor 4", 2, True],
    ]


def test_what_version_1_decided_opens_whole_and_can_be_carried_on(tmp_path):
    path = Path(__file__).parents[1] / "fixtures" / "v1_adjudication" / "study.concord"
    with Study(shutil.copy(path, tmp_path)) as study:
        work = study.adjudication
        assert work.status()["status"].tolist() == ["adjudicated", "begun"]
        assert [(item.x, item.y) for item in work.last_agenda().items] == [TIE, MAJORITY] * 2
        assert work.cells("a.png")["class"].tolist() == [
            *("tumor", "lymphocyte", "lymphocyte", "", "", "other")
        ]
        log = work.log()
        tie = log[(log[["x", "y"]] == TIE).all(axis=1)]
        assert tie["comment"].tolist() == ["", "small and round", ""]
        assert set(tie["votes"]) == {"tumor 2, lymphocyte 2, not marked 1"}
        assert set(log.loc[log["step"] == "accept at quorum", "votes"]) == {""}
        assert work.redo("b.png") == "rejected"
        work.reject("b.png", MINORITY)
        assert work.finish_all()["finished"].tolist() == [True]
        opened = work.open("b.png")
        assert reference(opened.study, "b.png") == {AGREED: TUMOR, MAJORITY: LYMPHOCYTE, TIE: TUMOR}
