"""Acting on a score: what each decision changes, what it must not, and its reversal."""

import pandas as pd
import pytest

from napari_concord import ConcordError, counts, reporting
from napari_concord.adjudication.progress import peoples_readings
from napari_concord.api.study import around
from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.packets import write_packets
from napari_concord.detector.study_data import training_data
from napari_concord.model.entities import State
from napari_concord.store.editor import Editor
from napari_concord.store.scoreboard import Scoreboard
from napari_concord.store.sent_back import comment_on
from tests.campaign.lab import Laptop, make_study, mark, marks_of, on_postgres, on_sqlite, queue_of

RIGHT, WRONG = (3, 4), (29, 29)  # 18 µm apart


@pytest.fixture
def store(location, tmp_path):
    with make_study(location, tmp_path, control=2, train=2) as store:
        store.actor = "The Lead"
        yield store


@pytest.fixture
def lead(store):
    """Three people have read every patch. The anchor and `good` agree, and `weak` does not."""
    for name, xy in (("anchor", RIGHT), ("good", RIGHT), ("weak", WRONG)):
        rater = store.ensure_rater(name)
        for patch in store.patches():
            mark(store, store.reading(patch.id, rater.id), xy, active_s=900)
    lead = around(store)
    lead.configure(anchor="anchor")
    return lead


def mf1(lead, name):
    """The live score and the report's must be the same."""
    tables = lead.score().raters, Scoreboard.load(lead._store).scores.raters
    [found] = {table.set_index("rater")["mf1"][name] for table in tables}
    return found


def correct(store, reading):
    editor = Editor(store, reading)
    editor.move(editor.points["id"][0], (editor.patch.x + RIGHT[0], editor.patch.y + RIGHT[1]))
    editor.finish()


def paid(lead, name):
    return lead.payroll().set_index("rater").loc[name]


@on_sqlite
def test_rejected_work_leaves_every_use_until_asked_for_or_reversed(lead, store, tmp_path):
    notices = []
    with reporting(notify=notices.append):
        decision = lead.reject("weak", "At chance level.", finding="weak scores 0.00.")
        lead.export(tmp_path / "points.csv")

    assert (decision.readings, decision.figures["mf1"], decision.figures["controls"]) == (4, 0, 2)
    assert set(pd.read_csv(tmp_path / "points.csv")["rater"]) == {"anchor", "good"}
    assert any(notice.startswith("Left out: 4 rejected readings.") for notice in notices)
    assert len(lead.points(with_rejected=True)) == 12
    assert set(counts(lead).table["rater"]) == {"anchor", "good"}
    assert {len(own) for own in peoples_readings(store, [1, 2, 3, 4]).values()} == {2}
    assert set(lead.score().consensus(with_contested=True)["people"]) == {2}
    assert set(lead.score(with_rejected=True).consensus(with_contested=True)["people"]) == {3}
    assert lead.score().patches["raters"].tolist() == [1, 1]
    assert mf1(lead, "weak") == 0  # the evidence stays
    with pytest.raises(ConcordError, match=r"4 readings \(rejected\)"):
        lead.points(labels="weak")
    lead.configure(anchor="")  # or training would take the anchor's alone
    assert len(training_data(store).train) == 4

    lead.reverse(decision.id, "The guideline was unclear.")
    assert (len(lead.points()), len(training_data(store).train)) == (12, 6)
    row = lead.decisions().iloc[-1]
    assert (row["by"], row["reason"], row["mf1"]) == ("The Lead", "At chance level.", 0)
    assert (row["anchor"], row["reversed_reason"]) == ("anchor", "The guideline was unclear.")
    with pytest.raises(ConcordError, match="already reversed"):
        lead.reverse(decision.id, "Again.")


@on_postgres
def test_a_correction_counts_everywhere_but_in_conformity(lead, store):
    decision = lead.send_back("weak", "Mark the centre.")
    returned = store.readings(rater_id=store.rater("weak").id)
    assert {comment_on(store, each) for each in returned} == {"Mark the centre."}
    assert (decision.exposed, store.patches(exposed=True)) == ([], [])
    assert (mf1(lead, "weak"), paid(lead, "weak")["sent_back"]) == (0, 4)
    assert "weak" not in set(lead.points()["rater"])

    while reading := queue_of(store, "weak").resume():
        correct(store, reading)
    lead.add_classes("new")
    lead.merge_classes("tumor", "new")  # the first versions keep the class that is gone
    assert {tuple(marks_of(store, each.uuid)) for each in returned} == {(RIGHT,)}
    assert set(lead.points(raters="weak")["y"]) == set(lead.points(raters="good")["y"])
    assert (mf1(lead, "weak"), mf1(lead, "good")) == (0, 1)
    assert lead.score().classes.set_index(["rater", "class"])["fp"]["weak", "new"] == 2

    lead.reverse(decision.id, "Sent to the wrong person.")
    assert {tuple(marks_of(store, each.uuid)) for each in returned} == {(WRONG,)}
    assert set(lead.points(raters="weak")["class"]) == {"new"}
    assert lead.check() == []


@on_sqlite
def test_a_picked_control_is_exposed_and_still_comes_back(lead, store):
    decision = lead.send_back("weak", "Look again.", patches=["control-0", "train-0"])
    assert decision.exposed == [each.name for each in store.patches(exposed=True)] == ["control-0"]
    assert queue_of(store, "weak").counts() == (2, 4)


@on_sqlite
def test_payroll_follows_the_decisions_and_bad_ones_change_nothing(lead, store, tmp_path):
    lead.accept("weak")
    lead.reject("weak", "Careless.", patches="train-1")
    lead.send_back("weak", "Once more.", last=1)  # which ends its acceptance
    correct(store, queue_of(store, "weak").resume())
    lead.change_rater("weak", name="=weak")
    lead.payroll(tmp_path / "pay.csv")
    row = pd.read_csv(tmp_path / "pay.csv").set_index("rater").loc["'=weak"]
    assert row[["finished", "accepted", "rejected", "undecided"]].tolist() == [4, 2, 1, 1]
    assert row[["hours", "accepted_hours", "accepted_cells"]].tolist() == [1, 0.5, 2]
    assert set(lead.decisions()["rater"]) == {"=weak"}

    before = store.revision()
    for refused, why in [
        (lambda: lead.reject("good", " "), "Give a reason"),
        (lambda: lead.send_back("good", "a\0b"), "not text"),
        (lambda: lead.send_back("good", "x" * 2001), "at most 2,000"),
        (lambda: lead.accept("good", sample=1, last=1), "in one way"),
        (lambda: lead.accept("=weak", patches="train-1"), "no finished reading of 'train-1'"),
        (lambda: lead.reject("anchor", "No."), "is the anchor"),
        (lambda: lead.read_again("good", "Why not."), "no campaign"),
        (lambda: lead.reverse(1, "No."), "no decision 1"),
        (lambda: lead.payroll(tmp_path / "pay.txt"), r"ends in \.csv"),
    ]:
        with pytest.raises(ConcordError, match=why):
            refused()
    assert store.revision() == before


@on_sqlite
def test_reading_again_goes_to_someone_else_and_outlasts_a_new_deal(store):
    lead = around(store)
    lead.campaign.plan(["anchor", "one"], anchor="anchor", seed=1)
    while reading := queue_of(store, "one").resume():
        mark(store, reading, WRONG)
    train = [patch.id for patch in store.patches(set="train")]
    theirs = {each.patch_id for each in store.readings(rater_id=2, patch_id=train)}
    decision = lead.read_again("one", "Doubtful.")
    lead.campaign.plan()

    def readers():
        return {len(store.readings(patch_id=patch_id)) for patch_id in theirs}

    assert (decision.readings, readers()) == (len(theirs), {2})
    lead.reverse(decision.id, "No budget.")
    assert readers() == {1}


@on_sqlite
def test_a_send_back_travels_in_a_packet_and_a_late_file_does_not_answer_it(store, tmp_path):
    lead = around(store)
    lead.campaign.plan(["anchor", "weak"], anchor="anchor", readers="all", seed=1)
    laptop = Laptop(tmp_path / "laptop", write_packets(store, tmp_path, ["weak"]).files["weak"])
    try:
        uuid = laptop.mark(0, WRONG).reading.uuid
        merge_results(store, [laptop.save()])
        lead.send_back("weak", "Mark the centre.")
        laptop.mark(0, (20, 20), finish=False)  # before the comment has arrived
        merge_results(store, [laptop.save()])
        assert comment_on(store, store.readings(uuid=uuid)[0]) == "Mark the centre."

        packet = write_packets(store, tmp_path, ["weak"], only_new=True).files["weak"]
        laptop.open(packet)
        assert comment_on(laptop.study, laptop.readings()[0]) == "Mark the centre."
        laptop.mark(0, RIGHT)
        laptop.open(packet)
        assert laptop.readings()[0].state == State.FINISHED
        assert not merge_results(store, [laptop.save()]).conflicts
    finally:
        laptop.close()
    assert store.readings(uuid=uuid)[0].state == State.FINISHED
    assert marks_of(store, uuid) == [RIGHT, (20, 20), WRONG]


@on_sqlite
def test_the_commands_record_the_name_that_is_given(lead, store, concord, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("LOGNAME", "login")
    study, why = store.location, ("--reason", "Why.")
    concord("decide", "accept", study, "good", "--last", 1)
    assert concord("name", " Saved ").out == "Saved\n"
    concord("decide", "send-back", study, "good", "--comment", "Again.", "--sample", 1)
    monkeypatch.setenv("CONCORD_NAME", "Variable")
    concord("decide", "reject", study, "weak", *why)
    concord("decide", "accept", study, "anchor", "--as", "Flag")
    made = concord("decide", "list", study, "--json").json
    assert [each["by"] for each in made] == ["login", "Saved", "Variable", "Flag"]
    assert "4 readings are rejected." in concord("score", study, "--with", "decisions").out
    concord("decide", "reverse", study, made[2]["id"], *why)
    assert concord("decide", "list", study).out.count("Variable") == 2
    assert [each["accepted"] for each in concord("payroll", study, "--json").json][::2] == [4, 0]
