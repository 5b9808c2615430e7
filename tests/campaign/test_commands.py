from PIL import Image

from napari_concord.campaign import opened_packet
from napari_concord.store import Study
from napari_concord.store.classes import examples
from tests.campaign.lab import Laptop, contents, make_study, marks_of, on_sqlite, work


def test_a_whole_campaign_by_command(concord, location, tmp_path, laptop):
    def run(command, *args):
        return concord("campaign", command, location, *args)

    def status():
        return run("status", "--json").json

    for n in range(12):
        Image.new("RGB", (16, 16), "pink").save(tmp_path / f"{n}.png")
    concord("init", location, "--preset", "three")
    concord("add", location, tmp_path, "--mpp", 0.5)
    assert "no campaign yet" in run("status").out
    assert "3 control, 8 train, 1 validation" in run("split", "--control", 3, "--validation", 1).out
    planned = run(
        "plan", "r_a", "r_b", "[b]r_c", "--anchor", "r_a", "--onboarding", 2, "--no-prefill"
    )
    assert "[b]r_c" in planned.out
    assert "fewer than 10 controls" in planned.err
    run("plan", "--control-rate", 0)
    now = status()
    assert (now["plan"]["onboarding"], now["anchor"], now["prefill"]) == (2, "r_a", False)
    assert [each["controls"] for each in now["raters"]] == [3, 2, 2]

    run("prefill", "--on")
    assert status()["prefill"]
    run("prefill", "--off")
    assert "r_b-1.concord-packet" in run("packets", "-o", "out").out
    home, office = (laptop(tmp_path / "out" / "r_b-1.concord-packet") for _ in range(2))
    uuid = home.mark(0, (1, 1), (2, 2), active_s=360).reading.uuid
    head = office.mark(0, (3, 3), active_s=720).reading.head
    assert "1 in conflict" in run("merge", home.save(), office.save().parent).out
    assert head[:10] in run("conflicts").out
    assert "no conflicts" in run("conflicts", "--keep", head[:10]).out
    r_b = status()["raters"][1]
    assert (r_b["finished"], r_b["hours"], r_b["cells_per_hour"]) == (1, 0.2, 5)
    assert status()["raters"][0]["cells_per_hour"] is None

    run("pause", "r_b", "--hand-over")
    assert "r_b (paused)" in run("status").out
    run("resume", "r_b")
    assert "Excluded 1" in run("exclude", "0.png").out
    run("plan", "--readers", "all")
    assert "Round 2: everyone reads every patch" in run("round", "--again").out
    assert [each["patches"] for each in status()["raters"]] == [11, 11, 11]
    assert run("status", "--round", 1, "--json").json["raters"][1]["finished"] == 1
    with Study(location) as study:
        assert marks_of(study, uuid) == [(3, 3)]


@on_sqlite
def test_making_controls_warns_of_the_leak(concord, location, tmp_path):
    with make_study(location, tmp_path, train=3) as study:
        work(study, study.ensure_rater("expert").name, 1)
    made = concord("campaign", "controls", location, "--read-by", "expert")
    assert "1 control, 2 train" in made.out
    assert "Patient 'train-patient' has patches in control and train" in made.err


@on_sqlite
def test_an_annotator_saves_results_by_command(concord, planned, packet, tmp_path, monkeypatch):
    monkeypatch.setattr(opened_packet, "packets_folder", lambda: tmp_path / "laptop")
    own = Laptop(tmp_path / "laptop", packet)
    uuid = own.mark(0, (1, 1)).reading.uuid
    own.close()
    assert "with 1 patch" in concord("campaign", "results", packet, "-o", "a.concord-results").out
    concord("campaign", "merge", planned.location, "a.concord-results")
    assert marks_of(planned, uuid) == [(1, 1)]


@on_sqlite
def test_the_guideline_by_command(concord, study, tmp_path):
    Image.new("P", (3000, 1500)).save(tmp_path / "large.gif")
    guide = "campaign", "guide", study.location
    concord(*guide, "Tumor", "--definition", "Large nuclei", "--picture", "large.gif")
    concord(*guide, "tumor", "--clear-pictures", "--picture", "train-slide.png", "--caption", "007")
    assert "Large nuclei" in concord(*guide).out
    assert [(each.class_id, each.caption) for each in examples(study)] == [(1, "007")]


@on_sqlite
def test_bad_input_names_its_cause_and_changes_nothing(concord, study):
    before = contents(study)
    for command, *args, message in [
        ("packets", "-o", "out", "no campaign yet"),
        ("plan", "needs raters"),
        ("plan", "r_a", "--control-rate", 10, "share from 0 to 0.9"),
        ("plan", "r_a", "--readers", 2, "the team has 1"),
        ("plan", "r_a", "--readers", "some", "'blind', 'all' or a number"),
        ("plan", "r_a", "--anchor", "r_z", "no rater 'r_z'"),
        ("pause", "r_z", "no rater 'r_z'"),
        ("controls", "nowhere", "no patch 'nowhere'"),
        ("merge", ".", "holds no .concord-results"),
        ("conflicts", "--keep", "abc", "version 'abc'"),
        ("guide", "--definition", "x", "Name the class"),
        ("guide", "tumor", "--definition", "x", "--picture", study.location, "not a picture"),
        ("guide", "tumor", "--picture", "absent.png", "Cannot read absent.png"),
    ]:
        assert message in concord("campaign", command, study.location, *args, ok=False).err
    assert contents(study) == before
