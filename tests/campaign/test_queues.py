from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from napari_concord.campaign import planning
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan, Scheme
from napari_concord.campaign.planning import new_round, pause, plan_campaign, resume
from napari_concord.campaign.status import campaign_status
from napari_concord.model.entities import PatchSet, State
from napari_concord.model.errors import ConcordError
from napari_concord.store import Study
from napari_concord.store.editor import Editor
from napari_concord.store.patches import update_patches
from tests.campaign.lab import (
    add_slide,
    contents,
    mark,
    marks_of,
    on_postgres,
    on_sqlite,
    patches_of,
    queue_of,
    work,
)

TEAM = ["r_a", "r_b", "r_c", "r_d"]


def readers(study, patch_set, team=TEAM):
    return Counter(p.name for name in team for p in patches_of(study, name) if p.set == patch_set)


def test_a_team_works_through_its_queues(planned):
    order = [reading.uuid for reading in queue_of(planned, "r_b").readings()]
    assert [reading.uuid for reading in work(planned, "r_b")] == order
    assert queue_of(planned, "r_b").counts() == (len(order), len(order))
    assert list(readers(planned, PatchSet.TRAIN).values()) == [1] * 18
    assert list(readers(planned, PatchSet.VALIDATION).values()) == [3] * 2
    assert len(readers(planned, PatchSet.CONTROL, ["r_a"])) == 6


@on_sqlite
def test_skipped_patches_come_round_and_a_begun_one_comes_first(planned):
    queue = queue_of(planned, "r_b")
    first = queue.resume()
    second = queue.after(first)
    mark(planned, second, (1, 1), finish=False)
    assert queue_of(planned, "r_b").resume().uuid == second.uuid
    assert queue.after(queue.readings()[-1]).uuid == first.uuid
    assert queue.before(second).uuid == first.uuid


@on_sqlite
def test_later_patches_and_raters_leave_what_was_seen_where_it_is(planned, tmp_path):
    done = work(planned, "r_b", 2)
    shown = queue_of(planned, "r_b").resume()
    add_slide(planned, tmp_path, "later", 10, PatchSet.TRAIN)
    assert "10 patches wait for a reader" in " ".join(campaign_status(planned).notices)
    planned.ensure_rater("r_e")
    assert "Ask the study's lead" in queue_of(planned, "r_e").obstacle()
    plan_campaign(planned, raters=["r_e"])
    assert queue_of(planned, "r_b").readings()[:3] == [*done, shown]
    assert list(readers(planned, PatchSet.TRAIN, [*TEAM, "r_e"]).values()) == [1] * 28
    assert len(readers(planned, PatchSet.TRAIN, ["r_e"])) >= 5
    assert "wait" not in " ".join(campaign_status(planned).notices)


@on_sqlite
def test_a_paused_raters_queue_waits_for_them(planned):
    queue = queue_of(planned, "r_b")
    own = set(readers(planned, PatchSet.TRAIN, ["r_b"]))
    pause(planned, "r_b")
    plan_campaign(planned)
    assert queue.resume() is None
    assert "paused" in queue.obstacle()
    assert own.isdisjoint(readers(planned, PatchSet.TRAIN))
    resume(planned, "r_b")
    assert queue.resume()
    assert list(readers(planned, PatchSet.TRAIN).values()) == [1] * 18


def test_handing_over_moves_the_rest_and_keeps_the_work(planned):
    [done] = work(planned, "r_b", 1)
    begun = mark(planned, queue_of(planned, "r_b").resume(), (7, 7), finish=False).reading
    left = len(patches_of(planned, "r_b")) - 1
    assert pause(planned, "r_b", hand_over=True) == left
    assert (marks_of(planned, done.uuid), marks_of(planned, begun.uuid)) == ([(3, 4)], [(7, 7)])
    trained = readers(planned, PatchSet.TRAIN)
    assert set(trained.values()) == {1}
    everything = {patch.name for patch in planned.patches(set=PatchSet.TRAIN)}
    assert set(trained) == everything - {planned.patch(done.patch_id).name}


@on_sqlite
def test_the_last_rater_cannot_hand_over(study):
    plan_campaign(study, raters=["r_a"])
    before = contents(study)
    with pytest.raises(ConcordError, match="Nobody is left"):
        pause(study, "r_a", hand_over=True)
    assert contents(study) == before


@on_postgres
def test_concurrent_clients_never_get_one_training_patch_twice(study, location, tmp_path):
    """The lead keeps dealing again, which moves every patch that nobody has been shown."""
    team = [f"r{number}" for number in range(6)]
    add_slide(study, tmp_path, "more", 30, PatchSet.TRAIN)
    plan_campaign(study, raters=team)

    def client(name):
        with Study(location) as own:
            queue, shown = queue_of(own, name), []
            reading = queue.resume()
            while reading:
                shown.append(reading.patch_id)
                reading = queue.after(mark(own, reading).reading)
            return shown

    with ThreadPoolExecutor(len(team)) as pool:
        clients = [pool.submit(client, name) for name in team]
        for _ in range(12):
            plan_campaign(study)
        shown = Counter(patch_id for each in clients for patch_id in each.result())
    shown.update(patch_id for name in team for patch_id in client(name))
    assert [shown[patch.id] for patch in study.patches(set=PatchSet.TRAIN)] == [1] * 48


def test_an_exposed_control_is_never_served_blind_again(study, tmp_path, laptop):
    plan_campaign(study, Plan(onboarding=6, repeat_rate=0.5, seed=0), TEAM, anchor="r_a")
    far = laptop(write_packets(study, tmp_path, ["r_c"]).files["r_c"])
    queue = queue_of(study, "r_b")
    [done] = work(study, "r_b", 1)
    mark(study, queue.resume(), (1, 1), finish=False)
    controls = [patch.id for patch in study.patches(set=PatchSet.CONTROL)]
    update_patches(study, controls, exposed=True)

    assert [r.uuid for r in queue.readings() if r.patch_id in controls] == [done.uuid]
    far.open(write_packets(study, tmp_path, ["r_c"]).files["r_c"])
    assert not any(
        r.patch_id in controls for r in study.readings(uuid=[r.uuid for r in far.readings()])
    )
    plan_campaign(study, raters=["r_e"])
    assert not readers(study, PatchSet.CONTROL, ["r_c", "r_d", "r_e"])
    assert len(readers(study, PatchSet.CONTROL, ["r_a"])) == 6
    new_round(study, again=True)
    assert not readers(study, PatchSet.CONTROL, ["r_b", "r_c", "r_d", "r_e"])


@on_sqlite
def test_nor_is_it_served_without_a_campaign(study):
    study.ensure_rater("r_b")
    study.configure(anchor_id=study.ensure_rater("r_a").id)
    update_patches(study, [study.patch("control-0").id], exposed=True)
    assert [len(patches_of(study, name)) for name in ("r_a", "r_b")] == [26, 25]


@on_sqlite
@pytest.mark.parametrize(("again", "patches"), [(False, 24), (True, 26)])
def test_a_new_round_holds_the_unread_patches_or_all(study, again, patches):
    plan_campaign(study, Plan(Scheme.EVERYONE), ["r_a", "r_b"])
    done = work(study, "r_b", 2)
    begun = mark(study, queue_of(study, "r_b").resume(), (1, 1), finish=False).reading
    assert new_round(study, again=again) == 2
    assert queue_of(study, "r_b").counts() == (0, patches)
    assert queue_of(study, "r_b").resume().uuid == begun.uuid
    assert study.readings(round=1) == sorted(done, key=lambda each: each.patch_id)


def test_status_counts_progress_hours_and_speed(planned):
    work(planned, "r_b", 3, active_s=600)
    flagged = Editor(planned, queue_of(planned, "r_b").resume())
    flagged.active_s = 1800
    flagged.mark_unusable("out of focus")
    status = campaign_status(planned)
    table = status.raters.set_index("rater")
    r_b, queue = table.loc["r_b"], patches_of(planned, "r_b")
    assert (r_b.finished, r_b.unusable, r_b.patches, r_b.cells) == (3, 1, len(queue), 3)
    assert (r_b.hours, r_b.cells_per_hour) == (1, 6)
    assert r_b.controls == sum(p.set == PatchSet.CONTROL for p in queue[:3] + queue[4:])
    assert table["cells_per_hour"].isna().tolist() == [True, False, True, True]
    assert [(f.patch, f.rater, f.reason) for f in status.flags] == [
        (queue[3].name, "r_b", "out of focus")
    ]
    assert flagged.reading.state == State.UNUSABLE


@on_sqlite
def test_a_plan_past_the_limit_is_refused(study, monkeypatch):
    monkeypatch.setattr(planning, "MAX_READINGS", 100)
    before = contents(study)
    with pytest.raises(ConcordError, match="104 readings, and the limit is 100"):
        plan_campaign(study, Plan(Scheme.EVERYONE), TEAM)
    assert contents(study) == before
