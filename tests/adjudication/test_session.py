from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_concord.adjudication import ballot, session
from napari_concord.adjudication.cases import CellState
from napari_concord.adjudication.examples import save_example
from napari_concord.adjudication.log import decision_log
from napari_concord.adjudication.session import Adjudication
from napari_concord.agreement.consensus import Consensus
from napari_concord.agreement.crowd import Crowd
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.store import Study, history
from napari_concord.store.classes import examples, update_class
from napari_concord.store.editor import Editor
from napari_concord.store.repairs import merge_classes, rename_rater, set_rater_kind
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
    make_study,
    read,
    reference,
)

SETTLED = {AGREED: TUMOR, MAJORITY: LYMPHOCYTE, TIE: LYMPHOCYTE, MINORITY: OTHER}


def places(cases):
    return [case.xy for case in cases]


def standing(work):
    return sorted((c.xy, c.state, c.class_id, c.remarks) for c in work.cases.values())


def test_a_patch_is_adjudicated_and_nobodys_reading_changes(location, tmp_path):
    with make_study(location, tmp_path) as study:
        before, revision = study.readings(), study.revision()
        work = Adjudication(study, "a.png")
        assert (study.readings(), study.revision()) == (before, revision)
        assert places(work.at_quorum()) == [AGREED, MAJORITY]
        assert places(work.to_decide()) == [TIE, MINORITY, STRAY]
        tie, minority, stray = work.to_decide()
        assert work.ballot.tally(tie.row) == "tumor 2, lymphocyte 2, not marked 1"

        assert work.accept_quorum() == 2
        with pytest.raises(ConcordError, match="tied"):
            work.accept(tie)
        work.set_class(tie, LYMPHOCYTE)
        work.accept(minority)
        with pytest.raises(ConcordError, match=r"1 cell.* undecided"):
            work.finish()
        work.reject(stray)
        work.add(MISSED, TUMOR)
        work.finish()

        rater = study.rater("adjudicated")
        assert rater.kind == Kind.REFERENCE
        assert reference(study) == SETTLED | {MISSED: TUMOR}
        assert [each for each in study.readings() if each.rater_id != rater.id] == before
        assert standing(Adjudication(study, "a.png")) == standing(work)


def test_it_resumes_after_a_restart_with_skips_comments_and_undo(study):
    work = Adjudication(study, "a.png")
    tie, minority, _ = work.to_decide()
    work.accept_quorum()
    work.skip(tie)
    work.comment(minority, "  a plasma cell ")
    work.accept(minority)
    with Study(study.location, actor="second lead") as again:
        work = Adjudication(again, "a.png")
        assert places(work.to_decide()) == [STRAY, TIE]
        assert work.case_of(work.undo()).xy == MINORITY
        assert work.nearest(MINORITY, 1).remarks == ["a plasma cell"]
        assert MINORITY not in reference(study)
        work.redo()
        work.reject(work.to_decide()[0])
        work.undo()
    log = decision_log(study)[["by", "step", "x", "class", "comment", "undone"]]
    assert log.to_numpy().tolist() == [
        ["lead", "accept at quorum", AGREED[0], "tumor", "", False],
        ["lead", "accept at quorum", MAJORITY[0], "lymphocyte", "", False],
        ["lead", "skip cell", TIE[0], "", "", False],
        ["lead", "comment", MINORITY[0], "", "a plasma cell", False],
        ["lead", "accept cell", MINORITY[0], "other", "", False],
        ["second lead", "reject cell", STRAY[0], "", "", True],
    ]


def test_a_tie_cannot_be_finished_away(study):
    work = Adjudication(study, "a.png")
    with pytest.raises(ConcordError, match="tied"):
        work.finish(rest_by_consensus=True)
    assert work.record is None


def test_undoing_what_was_finished_reopens_the_patch(study, settled):
    settled.add(MISSED, TUMOR)
    settled.undo()
    assert settled.finished
    work = Adjudication(study, "a.png")
    work.undo()
    assert not work.finished
    assert places(work.to_decide()) == [STRAY]


def test_new_readings_reopen_only_the_cells_whose_consensus_moved(study, settled):
    settled.add(MISSED, TUMOR)
    fresh, beside = (60.0, 140.0), (MISSED[0] + 2, MISSED[1])
    for number in range(6):
        cells = {(AGREED[0] + 4, AGREED[1]): TUMOR, MAJORITY: TUMOR, TIE: LYMPHOCYTE}
        read(study, f"new {number}", "a.png", cells | {STRAY: TUMOR, beside: TUMOR, fresh: OTHER})
    work = Adjudication(study, "a.png")
    assert sorted(places(work.to_decide())) == [MAJORITY, STRAY]
    assert places(work.at_quorum()) == [fresh]
    with pytest.raises(ConcordError, match="votes have changed"):
        work.finish(rest_by_consensus=True)
    work.accept(work.nearest(MAJORITY, 1))
    work.reject(work.nearest(STRAY, 1))
    work.finish(rest_by_consensus=True)
    assert reference(study) == SETTLED | {MAJORITY: TUMOR, MISSED: TUMOR, fresh: OTHER}
    assert not Adjudication(study, "a.png").to_decide()


def test_a_cell_added_beside_a_contested_one_does_not_decide_it(study):
    work = Adjudication(study, "a.png")
    work.add((STRAY[0] + 10, STRAY[1]), TUMOR)
    assert STRAY in places(Adjudication(study, "a.png").to_decide())


def test_bad_steps_change_nothing(study):
    work = Adjudication(study, "a.png")
    for step, message in [
        (lambda: work.add((STRAY[0] + 1, STRAY[1]), TUMOR), "already a cell"),
        (lambda: work.add((-5, 5), TUMOR), "outside"),
        (lambda: work.add((np.nan, 5), TUMOR), "outside"),
        (lambda: work.set_class(work.to_decide()[0], 99), "not in the study"),
        (lambda: work.comment(None, " "), "characters"),
        (lambda: work.comment(None, "x" * 2001), "2,000"),
        (lambda: Adjudication(study, "c.png").finish(), "Nobody has finished"),
    ]:
        with pytest.raises(ConcordError, match=message):
            step()
    assert all(rater.kind == Kind.PERSON for rater in study.raters())


def test_limits_and_newer_versions_are_refused(study, monkeypatch):
    monkeypatch.setattr(session, "VERSION", session.VERSION + 1)
    Adjudication(study, "a.png").accept_quorum()
    with pytest.raises(ConcordError, match="newer version"):
        Adjudication(study, "a.png")
    monkeypatch.setattr(ballot, "MAX_VOTES", 16)
    with pytest.raises(ConcordError, match="17 points, and at most 16"):
        Adjudication(study, "b.png")


def test_two_windows_never_overwrite_each_other(study):
    one, other = Adjudication(study, "a.png"), Adjudication(study, "a.png")
    for xy in (STRAY, MINORITY):
        one = Adjudication(study, "a.png")
        one.reject(one.nearest(xy, 1))
        with pytest.raises(history.ReadingMoved):
            other.accept(other.nearest(xy, 1))
        assert other.nearest(xy, 1).state == CellState.REJECTED
    assert reference(study) == {}


@pytest.mark.parametrize("kind", [Kind.PERSON, Kind.REFERENCE])
def test_a_rater_who_has_the_name_is_left_alone(study, kind):
    read(study, "Adjudicated", "a.png", {MISSED: OTHER})
    set_rater_kind(study, study.rater("adjudicated").id, kind)
    Adjudication(study, "a.png").accept_quorum()
    assert reference(study) == {MISSED: OTHER}
    assert AGREED in reference(study, rater="adjudicated 2")


def test_decisions_outlive_renaming_merging_and_corrections(study, settled):
    rater = study.rater("adjudicated")
    rename_rater(study, rater.id, "panel")
    merge_classes(study, OTHER, LYMPHOCYTE)
    editor = Editor(study, study.reading(settled.patch.id, rater.id))
    editor.move(settled.nearest(AGREED, 1).key, (AGREED[0] + 3, AGREED[1]))
    work = Adjudication(study, "a.png")
    assert not work.to_decide() + work.at_quorum()
    assert work.nearest(STRAY, 1).state == CellState.REJECTED
    assert len(work.cases) == 5
    assert decision_log(study)["step"].iloc[-1] == "move"


def test_each_person_votes_once_and_models_never(study):
    read(study, "r_a", "a.png", {MISSED: TUMOR}, round=2)
    read(study, "r_b", "a.png", {MISSED: TUMOR}, round=2, assisted=True)
    read(study, "net", "a.png", {MISSED: TUMOR})
    set_rater_kind(study, study.rater("net").id, Kind.MODEL)
    study.configure(round=2)
    work = Adjudication(study, "a.png")
    assert work.ballot.tally(work.nearest(MISSED, 1).row) == "not marked 4, tumor 1"
    work.accept_quorum()
    assert work.record.reading.round == 1


def test_classes_that_are_scored_as_one_vote_together(study):
    update_class(study, LYMPHOCYTE, merged_into=OTHER)
    said = (TUMOR, TUMOR, TUMOR, LYMPHOCYTE, LYMPHOCYTE, LYMPHOCYTE, OTHER)
    for number, class_id in enumerate(said):
        read(study, f"r{number}", "c.png", {AGREED: class_id})
    Adjudication(study, "c.png").finish(rest_by_consensus=True)
    assert reference(study, "c.png") == {AGREED: LYMPHOCYTE}


def test_empty_readings_give_an_empty_reference(study):
    for rater in ("r_a", "r_b"):
        read(study, rater, "c.png", {})
    work = Adjudication(study, "c.png")
    work.finish()
    assert work.finished
    assert reference(study, "c.png") == {}


def test_accepting_the_quorum_gives_the_consensus_of_the_scores(study):
    random = np.random.default_rng(1)
    truth = random.uniform(10, 190, (25, 2))
    for number in range(6):
        seen = (truth + random.normal(0, 2, truth.shape))[random.random(25) < 0.75]
        read(study, f"r{number}", "c.png", {tuple(xy): random.choice([1, 1, 2]) for xy in seen})
    work = Adjudication(study, "c.png")
    work.accept_quorum()
    points = [history.points_of(study, each) for each in work.ballot.voters]
    crowd = Crowd.of([(xy_of(own), own["class_id"] - 1) for own in points])
    xy, labels = Consensus(crowd, work.ballot.reach, [True] * 6, 3).marks()
    assert len(xy) > 10
    assert sorted(work.record.points[["x", "y", "class_id"]].tolist()) == sorted(
        zip(*xy.T, labels + 1, strict=True)
    )


def test_an_example_is_saved_once_and_names_no_patch(study, settled):
    case = settled.nearest(MINORITY, 1)
    assert save_example(study, settled.patch, case)
    assert not save_example(study, settled.patch, case)
    (example,) = examples(study)
    assert (example.class_id, example.png[1:4]) == (OTHER, b"PNG")
    assert "a.png" not in example.caption
    with pytest.raises(ConcordError, match="class first"):
        save_example(study, settled.patch, settled.nearest(STRAY, 1))


_STEPS = ("quorum", "class", "reject", "skip", "comment", "add", "undo", "undo", "redo", "resume")
_folders = count()


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(_STEPS), st.integers(0, 9)), min_size=6, max_size=16))
def test_any_steps_resume_as_they_stood_and_undo_to_nothing(tmp_path, steps):
    with make_study(tmp_path / f"{next(_folders)}.concord", tmp_path) as study:
        work = Adjudication(study, "a.png")
        start = standing(work)
        for turn, (step, choice) in enumerate(steps):
            case = list(work.cases.values())[choice % len(work.cases)]
            if step == "resume":
                work = Adjudication(study, "a.png")
                continue
            call, *args = {
                "quorum": [work.accept_quorum],
                "class": [work.set_class, case, 1 + choice % 3],
                "reject": [work.reject, case],
                "skip": [work.skip, case],
                "comment": [work.comment, case, f"remark {turn}"],
                "add": [work.add, (20.0 + 18 * turn, 55.0), TUMOR],
                "undo": [work.undo],
                "redo": [work.redo],
            }[step]
            call(*args)
            fresh = Adjudication(study, "a.png")
            assert standing(fresh) == standing(work)
            assert places(fresh.to_decide()) == places(work.to_decide())
        while work.undo():
            pass
        assert standing(work) == start
