import json

import numpy as np
import pytest

from napari_concord.api.study import around
from napari_concord.campaign.blindness import telltale_controls
from napari_concord.campaign.practice import practice_feedback, verdict_text
from napari_concord.campaign.to_do import Step
from napari_concord.model.entities import TRIAL_ROUND, Image, Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import new_points
from napari_concord.store import history
from napari_concord.store.editor import Editor
from napari_concord.store.qualification import candidates, is_practice
from tests.campaign.lab import (
    add_model,
    add_slide,
    contents,
    make_study,
    mark,
    members,
    on_sqlite,
    patches_of,
    queue_of,
    repack,
)

CELLS = [(4, 4), (4, 26), (26, 4), (26, 26)]  # further apart than the match radius


def give(study, name, patches, cells=CELLS):
    rater = study.ensure_rater(name)
    own = ((p, new_points(np.add(cells, (p.x, p.y)), 1)) for p in patches)
    history.store(
        study, [history.replacement(study.reading(p.id, rater.id), x, name) for p, x in own]
    )


@pytest.fixture
def lead(location, tmp_path):
    """Ann is at work, and spared. A test draws 3 of 12 controls, after 2 for practice."""
    with make_study(location, tmp_path, control=14, train=20) as store:
        give(store, "expert", store.patches(set=PatchSet.CONTROL))
        lead = around(store)
        lead.campaign.plan("ann", anchor="expert", control_rate=0.2, seed=1)
        before = queue_of(store, "ann").readings()
        lead.qualification.set(0.8, practice=2, test_patches=3, keep_team="Known for years")
        assert queue_of(store, "ann").readings() == before
        lead.store = store
        yield lead


def sit(study, name, cells=4):
    """Finish the queue, finding so many of each patch's four cells. Returns the test's patches."""
    readings = [each for each in queue_of(study, name).readings() if each.head is None]
    for each in readings:
        mark(study, queue_of(study, name).claim(each), *CELLS[:cells])
    return {each.patch_id for each in readings if not is_practice(study, each)}


def standing(lead, name):
    return lead.qualification.candidates().set_index("rater").loc[name]


def steps(lead):
    return [task.step for task in lead.campaign.status().to_do]


def test_nobody_gets_paid_work_until_they_pass(lead):
    store, before = lead.store, queue_of(lead.store, "ann").readings()
    lead.qualification.add("bo")
    lead.campaign.plan("cy")
    for name in ("bo", "cy"):
        own = queue_of(store, name).readings()
        assert [is_practice(store, each) for each in own] == [True] * 2 + [False] * 3
        assert {each.round for each in own} == {TRIAL_ROUND}
    with pytest.raises(ConcordError, match="Nobody is left"):
        lead.campaign.pause("ann", hand_over=True)

    seen = {patch.id for patch in patches_of(store, "bo")}
    sit(store, "bo"), sit(store, "cy", cells=2)
    assert lead.campaign.status().qualification.is_due
    assert lead.qualification.judge() == ["bo", "cy"]
    assert not lead.campaign.status().qualification.is_due
    assert list(standing(lead, "bo")[["standing", "mf1"]]) == ["passed", 1]
    # Two of four cells, and no false one: F1 = 2·2 / (2·2 + 2).
    assert list(standing(lead, "cy")[["standing", "mf1"]]) == ["failed", pytest.approx(2 / 3)]
    assert "further test" in queue_of(store, "cy").obstacle()
    assert queue_of(store, "ann").readings() == before
    assert Step.SHARE in steps(lead)
    assert not lead.campaign.status().raters.set_index("rater")["finished"][["bo", "cy"]].any()

    lead.campaign.pause("ann", hand_over=True)
    lead.campaign.plan(min_controls=14)
    assert not patches_of(store, "cy")
    assert sum(patch.set == PatchSet.TRAIN for patch in patches_of(store, "bo")) == 20
    controls = {patch.id for patch in patches_of(store, "bo") if patch.set == PatchSet.CONTROL}
    assert (len(controls), controls & seen) == (9, set())
    assert any("fewer than the 14 controls" in each for each in lead.campaign.status().notices)


@on_sqlite
def test_more_patches_a_retake_and_an_override(lead):
    store, tests = lead.store, lead.qualification
    tests.add("bo")
    first = sit(store, "bo", cells=2)
    tests.judge()
    assert standing(lead, "bo")["close"]
    assert any("Offer more patches" in task.text for task in lead.campaign.status().to_do)

    assert tests.extend("bo", 2) == 2
    further = sit(store, "bo", cells=1)
    tests.judge()
    # 8 of 20 cells on the five patches together.
    assert list(standing(lead, "bo")[["patches", "mf1"]]) == [5, pytest.approx(16 / 28)]

    tests.retake("bo")
    unusable = queue_of(store, "bo").resume()
    Editor(store, unusable).mark_unusable("Out of focus")
    second = sit(store, "bo", cells=1)
    assert tests.judge() == []  # it gets a replacement
    second |= sit(store, "bo", cells=1)
    tests.judge()
    assert list(standing(lead, "bo")[["attempt", "patches", "mf1"]]) == [2, 3, pytest.approx(0.4)]
    assert len(first | further | second | {unusable.patch_id}) == 9

    tests.retake("bo")
    sit(store, "bo", cells=0)
    tests.judge()
    before = contents(store)
    for refused, words in (
        (lambda: tests.retake("bo"), "never seen, and there are 0"),
        (lambda: tests.override("bo", " "), "Give a reason"),
        (lambda: tests.override("ann", "Why not"), "may work already"),
        (lambda: tests.retake("expert"), "is the anchor"),
        (lambda: tests.set(1.5), "pass mark"),
        (lambda: tests.set(test_patches=13), "only 12"),
        (lambda: tests.set(practice="control-1", test="control-1"), "cannot share"),
    ):
        with pytest.raises(ConcordError, match=words):
            refused()
    assert contents(store) == before
    tests.override("bo", "Retrained in person")
    assert list(standing(lead, "bo")[["standing", "note"]]) == ["overridden", "Retrained in person"]
    lead.campaign.plan("bo")
    assert {patch.set for patch in patches_of(store, "bo")} == {PatchSet.TRAIN}


@on_sqlite
def test_through_packets_only_practice_has_answers(lead, laptop, tmp_path):
    store = lead.store
    add_model(store, store.patches())
    lead.campaign.offer_prefill(True)
    lead.qualification.add("bo")
    packet = lead.campaign.packets(tmp_path / "out", "bo").files["bo"]
    dealt = queue_of(store, "bo").readings()
    parts = members(packet)
    assert {n for n in parts if n.endswith(".points")} == {
        f"practice/{each.uuid}.points" for each in dealt[:2]
    }
    assert Step.MERGE in steps(lead)

    own = laptop(packet)
    editor = own.mark(0, *CELLS[:2], finish=False)
    editor.add((editor.patch.x + 26, editor.patch.y + 4), 2)
    assert practice_feedback(own.study, editor.reading, editor.patch, editor.points) is None
    editor.finish()
    feedback = practice_feedback(own.study, editor.reading, editor.patch, editor.points)
    assert str(feedback) == "You match 2 of 4 cells: 1 missed, 1 of another class."
    assert {(each.true, each.given) for each in feedback.slips} == {(1, None), (1, 2)}
    for position in range(1, 5):
        editor = own.mark(position, CELLS[0])
    assert practice_feedback(own.study, editor.reading, editor.patch, editor.points) is None

    lead.campaign.merge(own.save())
    assert Step.WRITE in steps(lead)
    own.open(lead.campaign.packets(tmp_path / "out", "bo").files["bo"])
    assert own.readings() == []
    [verdict] = candidates(own.study).values()
    assert verdict_text(verdict).startswith("You did not pass the test, with 0.40 on 3 patches.")
    with pytest.raises(ConcordError, match="has not qualified"):
        lead.campaign.packets(tmp_path / "out", "bo")

    manifest = json.loads(parts["manifest.json"])
    manifest["trials"][0]["reading"] = "0" * 32
    with pytest.raises(ConcordError, match="names a patch that it lacks"):
        laptop(repack(packet, parts | {"manifest.json": json.dumps(manifest).encode()}, seal=True))


@on_sqlite
def test_a_team_at_work_waits_unless_it_is_spared(planned, concord):
    where, before = planned.location, queue_of(planned, "r_b").readings()
    for reading in queue_of(planned, "r_a").readings():
        mark(planned, reading, *CELLS)
    args = "qualification", "set", where, "--test-patches", 2, "--practice", "control-0"
    stored = contents(planned)
    shown = concord(*args, "--preview", "--json").json
    assert (shown["practice"], shown["pool"], contents(planned)) == (["control-0"], 5, stored)

    assert "wait until they pass" in concord(*args).err
    assert {each.round for each in queue_of(planned, "r_b").readings()} == {TRIAL_ROUND}
    concord("qualification", "override", where, "r_b", "--reason", "Certified")
    now = queue_of(planned, "r_b").readings()
    assert {each.uuid for each in now} >= {
        each.uuid for each in before if planned.patch(each.patch_id).set != PatchSet.CONTROL
    }
    sit(planned, "r_c")
    assert "'r_c' passed" in concord("qualification", "judge", where).err
    concord("qualification", "more", where, "r_c", "--patches", 1)
    concord("qualification", "end", where, "--reason", "Deadline")
    assert all(each.round == 1 for each in queue_of(planned, "r_d").readings())
    assert "no qualification" in concord("qualification", "add", where, "x", ok=False).err


@on_sqlite
def test_onboarding_one_person_leaves_the_colleagues_their_order(study, tmp_path):
    add_slide(study, tmp_path, "more", 30, PatchSet.TRAIN)
    campaign = around(study).campaign
    campaign.plan(["ann", "bo"], control_rate=0.05, min_controls=2, repeat_rate=0.1, seed=2)
    before = {name: queue_of(study, name).readings() for name in ("ann", "bo")}
    campaign.plan("cy", onboarding=5)
    assert [patch.set for patch in patches_of(study, "cy")[:5]] == [PatchSet.CONTROL] * 5
    for name, was in before.items():
        now = queue_of(study, name).readings()
        assert now == [each for each in was if each in now]
        assert now[:12] == was[:12]
        assert sum(patch.set == PatchSet.CONTROL for patch in patches_of(study, name)) >= 2
    assert sum(patch.set != PatchSet.CONTROL for patch in patches_of(study, "cy")) >= 15
    assert not any("for a reader" in each for each in campaign.status().notices)
    campaign.plan()
    assert [patch.set for patch in patches_of(study, "ann")[:5]] != [PatchSet.CONTROL] * 5


@on_sqlite
def test_one_command_sets_up_a_campaign_and_lists_the_rest(location, tmp_path, concord):
    with make_study(location, tmp_path) as store:
        for n in range(12):
            add_slide(store, tmp_path, f"slide{n}", 4, None)
        out = concord("campaign", "setup", location, "ann", "bo", "--anchor", "expert",
                      "--min-controls", 6, "--pass-mark", 0.7).out  # fmt: skip
        assert "With 6 controls, a score near 0.70 is known to about ±0." in out
        assert "Have 'expert' read 24 more controls." in out
        assert "not ready" in queue_of(store, "ann").obstacle()
        sit(store, "expert")
        concord("qualification", "judge", location)
        for name in ("ann", "bo"):
            sit(store, name)
            concord("qualification", "judge", location)
        raters = around(store).campaign.status().raters.set_index("rater").loc[["ann", "bo"]]
        assert (raters["controls"] >= 6).all()
        assert list(raters["patches"] - raters["controls"]) == [14, 14]
        assert (
            "set up already"
            in concord("campaign", "setup", location, "x", "--anchor", "y", ok=False).err
        )


def test_only_a_size_that_a_person_could_notice_is_a_giveaway():
    def patch(width, height, patch_set, mpp=0.5):
        return Patch(
            0, "", Image(0, "", "", width, height, mpp, mpp), 0, 0, width, height, patch_set
        )

    others = [patch(500, 500, PatchSet.TRAIN), patch(486, 503, PatchSet.TRAIN)]
    odd = [patch(500, 400, PatchSet.CONTROL), patch(500, 500, PatchSet.CONTROL, 0.25)]
    assert telltale_controls([*others, patch(491, 492, PatchSet.CONTROL), *odd]) == odd


@on_sqlite
def test_a_feedback_sheet_draws_on_practice_before_any_blind_control(lead, tmp_path):
    store = lead.store
    lead.qualification.add("bo")
    for reading in queue_of(store, "bo").readings()[:2]:
        editor = mark(store, reading, *CELLS[:2])
        editor.add(np.add(CELLS[2:], (editor.patch.x, editor.patch.y)), 1)  # from the reference
    lead.qualification.override("bo", "In a hurry")
    lead.campaign.plan("bo", onboarding=3)
    sit(store, "bo", cells=2)
    lead.write_report(tmp_path / "bo.html", rater="bo")
    assert (tmp_path / "bo.html").read_text(encoding="utf-8").count("You: no mark") >= 4
    assert not store.patches(exposed=True)
