import shutil
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_concord.api.study import around
from napari_concord.campaign.conflicts import conflicts, resolve
from napari_concord.campaign.inbox import Inbox
from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.planning import pause
from napari_concord.model.entities import State
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.store import Study, history, journal
from napari_concord.store.checking import check_study
from napari_concord.store.editor import Editor
from napari_concord.store.repairs import merge_classes, merge_raters, rename_rater
from tests.campaign.lab import (
    Laptop,
    contents,
    copy_of,
    mark,
    marks_of,
    on_postgres,
    on_sqlite,
    outcome,
    queue_of,
)


def test_results_bring_points_states_time_and_undo(planned, packet, laptop):
    own = laptop(packet)
    edited = own.mark(0, (-0.5, 31.5), (2, 2), (9, 9), finish=False, active_s=42)
    edited.undo()
    edited.move(edited.points["id"][1], (edited.patch.x + 2.25, edited.patch.y + 3))
    edited.finish()
    own.mark(1)
    Editor(own.study, own.readings()[2]).mark_unusable("=1+1 <b>fold</b>")
    merged = merge_results(planned, [own.save()])

    first, empty, flagged, untouched = queue_of(planned, "r_b").readings()[:4]
    assert str(merged) == "1 file: 3 readings updated"
    assert marks_of(planned, first.uuid) == [(-0.5, 31.5), (2.25, 3)]
    assert (first.active_s, first.finished_at) == (42, edited.reading.finished_at)
    assert (empty.state, empty.cells) == (State.FINISHED, 0)
    assert (flagged.state, flagged.note) == (State.UNUSABLE, "=1+1 <b>fold</b>")
    assert untouched.state == State.QUEUED
    assert check_study(planned) == []
    Editor(planned, first).undo()
    assert marks_of(planned, first.uuid) == [(-0.5, 31.5), (2, 2)]


def test_merging_again_or_an_old_file_changes_nothing(planned, packet, laptop):
    own = laptop(packet)
    editor = own.mark(0, (1, 1))
    old = own.save()
    editor.undo()
    new = own.save()
    merge_results(planned, [new])
    mark(planned, planned.readings(uuid=editor.reading.uuid)[0], (5, 5))
    before = contents(planned)
    assert not merge_results(planned, [old, new, old]).readings
    assert contents(planned) == before
    assert marks_of(planned, editor.reading.uuid) == [(5, 5)]


def test_one_bad_file_or_a_cancel_keeps_all_out(planned, packet, laptop, tmp_path):
    def cancel(done, total):
        if done:
            raise Cancelled

    own = laptop(packet)
    own.mark(0, (1, 1))
    good, bad = own.save(), tmp_path / "cut.concord-results"
    bad.write_bytes(good.read_bytes()[:-30])
    before = contents(planned)
    with pytest.raises(ConcordError, match=r"cut\.concord-results"):
        merge_results(planned, [good, bad])
    with pytest.raises(Cancelled):
        merge_results(planned, [good], cancel)
    assert contents(planned) == before


STEPS = st.tuples(
    st.integers(0, 1),  # the computer
    st.integers(0, 1),  # the patch
    st.sampled_from(["add", "add", "undo", "finish", "flag", "look", "save", "save"]),
)


@on_sqlite
def test_the_order_of_files_does_not_matter(planned, packet, tmp_path):
    """One annotator works on two computers, and the files arrive in any order, some twice."""
    numbers = count()
    Laptop(tmp_path / "fresh", packet).close()

    def act(own, position, step):
        editor = Editor(own.study, own.readings()[position])
        editor.active_s += 1
        {
            "add": lambda: editor.add((editor.patch.x + len(editor.points), editor.patch.y), 1),
            "undo": editor.undo,
            "finish": editor.finish,
            "flag": lambda: editor.mark_unusable("blurred"),
            "look": editor.save_time,
        }[step]()

    @settings(max_examples=12)
    @given(st.lists(STEPS, min_size=8, max_size=16), st.randoms())
    def check(steps, random):
        folders = [tmp_path / f"computer{next(numbers)}" for _ in range(2)]
        laptops = [Laptop(shutil.copytree(tmp_path / "fresh", each), packet) for each in folders]
        files = []
        for computer, position, step in steps:
            if step == "save":
                files.append(laptops[computer].save())
            else:
                act(laptops[computer], position, step)
        files += [each.save() for each in laptops]
        with (
            copy_of(planned, folders[0] / "a.concord") as one,
            copy_of(planned, folders[0] / "b.concord") as other,
        ):
            merge_results(one, files)
            for path in [*reversed(files), *random.sample(files, 2)]:
                merge_results(other, [path])
            assert outcome(one) == outcome(other)
            for position, reading in enumerate(queue_of(one, "r_b").readings()[:2]):
                heads = {each.readings()[position].head for each in laptops} - {None}
                kept = [v.head for c in conflicts(one) if c.reading == reading for v in c.versions]
                assert set(kept or [reading.head]) == (heads or {None})
        for each in laptops:
            each.close()

    check()


def test_a_conflict_keeps_both_versions_until_the_lead_chooses(planned, packet, laptop):
    home, work = laptop(packet), laptop(packet)
    uuid = home.mark(0, (1, 1), (2, 2)).reading.uuid
    work.mark(0, (9, 9))
    files = [home.save(), work.save()]
    assert merge_results(planned, files).conflicts == {uuid}
    [conflict] = conflicts(planned)
    assert [len(each.points) for each in conflict.versions] == [2, 1]

    resolve(planned, uuid, conflict.versions[1].head)
    merge_results(planned, files)
    assert (conflicts(planned), marks_of(planned, uuid)) == ([], [(9, 9)])
    with pytest.raises(ConcordError, match="changed meanwhile"):
        resolve(planned, uuid, conflict.versions[0].head)

    work.mark(0, (8, 8))
    merge_results(planned, [work.save()])
    assert (conflicts(planned), marks_of(planned, uuid)) == ([], [(8, 8), (9, 9)])
    home.mark(0, (3, 3), (4, 4), (5, 5))
    merge_results(planned, [home.save()])
    assert (len(conflicts(planned)), marks_of(planned, uuid)) == (1, [(8, 8), (9, 9)])
    assert check_study(planned) == []


@on_sqlite
def test_a_file_never_displaces_the_leads_own_correction(planned, packet, laptop):
    own = laptop(packet)
    uuid = own.mark(0, (1, 1)).reading.uuid
    merge_results(planned, [own.save()])
    mark(planned, planned.readings(uuid=uuid)[0], (2, 2))
    own.mark(0, (3, 3), (4, 4))
    merge_results(planned, [own.save()])
    [conflict] = conflicts(planned)
    assert [each.source for each in conflict.versions] == ["this study", "results file"]
    assert marks_of(planned, uuid) == [(1, 1), (2, 2)]


@on_postgres
def test_edits_from_an_outage_show_as_a_conflict_or_count(planned, postgres, location):
    with Study(location) as away:
        disputed, viewed = (
            mark(away, each, (1, 1), finish=False) for each in queue_of(away, "r_b").readings()[:2]
        )
        postgres.stop()
        try:
            for editor in (disputed, viewed):
                editor.add((editor.patch.x + 2, editor.patch.y + 2), 1)
                editor.finish()
            away.close()
        finally:
            postgres.start()
    mark(planned, disputed.reading, (3, 3))
    onlooker = Editor(planned, viewed.reading)
    onlooker.active_s += 9
    onlooker.save_time()
    journal.send(planned)

    [conflict] = conflicts(planned)
    assert marks_of(planned, viewed.reading.uuid) == [(1, 1), (2, 2)]
    assert marks_of(planned, conflict.reading.uuid) == [(1, 1), (3, 3)]
    resolve(planned, conflict.reading.uuid, conflict.versions[1].head)
    assert marks_of(planned, conflict.reading.uuid) == [(1, 1), (2, 2)]


def test_work_that_arrives_after_a_hand_over_is_kept(planned, packet, laptop):
    own = laptop(packet)
    uuid = own.mark(0, (1, 1)).reading.uuid
    pause(planned, "r_b", hand_over=True)
    assert "after a hand-over" in merge_results(planned, [own.save()]).notices[0]
    assert marks_of(planned, uuid) == [(1, 1)]


@on_sqlite
def test_results_follow_repairs_made_while_the_packet_was_out(planned, packet, laptop):
    own = laptop(packet)
    uuid = own.mark(0, (1, 1)).reading.uuid
    merge_results(planned, [own.save()])
    merge_classes(planned, 1, 3)
    robert = planned.ensure_rater("robert")
    merge_raters(planned, planned.rater("r_b").id, robert.id)
    rename_rater(planned, robert.id, "Robert B")
    own.mark(0, (2, 2))
    assert not merge_results(planned, [own.save()]).conflicts
    [reading] = planned.readings(uuid=uuid)
    assert reading.rater_id == robert.id
    assert history.points_of(planned, reading)["class_id"].tolist() == [3, 3]


@on_sqlite
def test_the_inbox_refuses_a_half_copied_file_until_it_is_whole(planned, packet, laptop, tmp_path):
    own = laptop(packet)
    uuid = own.mark(0, (1, 1)).reading.uuid
    whole, path = own.save().read_bytes(), tmp_path / "in" / "r_b.concord-results"
    path.parent.mkdir()
    (path.parent / "notes.txt").touch()
    inbox, before = Inbox(path.parent, around(planned).campaign.merge), contents(planned)
    for size in (0, len(whole) // 2):
        path.write_bytes(whole[:size])
        [arrival] = inbox.check()
        assert f"{path} is incomplete" in arrival.refusal
        assert (inbox.check(), list(inbox.refused)) == ([], [path])
        assert contents(planned) == before
    path.write_bytes(whole)
    assert inbox.check()[0].merged.readings == {uuid}
    assert (inbox.check(), inbox.refused) == ([], {})
