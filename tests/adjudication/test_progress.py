"""The adjudicated rater as the rest of the product sees it."""

import pandas as pd

from napari_concord.adjudication.progress import AdjudicationState, progress_by_patch
from napari_concord.adjudication.session import Adjudication
from napari_concord.detector.study_data import training_data
from napari_concord.model.entities import PatchSet
from napari_concord.store.editor import Editor
from napari_concord.store.patches import update_patches
from tests.adjudication.panel import AGREED, MISSED, PEOPLE, TUMOR, read


def test_new_changed_and_withdrawn_readings_flag_the_patch(study, settled):
    def news():
        own = progress_by_patch(study)[settled.patch.id]
        assert own.status == (AdjudicationState.STALE if own.news else AdjudicationState.DONE)
        return {rater.name for rater in study.raters() if rater.id in own.news}

    assert len(progress_by_patch(study)[settled.patch.id].voters) == len(PEOPLE)
    editor = Editor(study, study.reading(settled.patch.id, study.rater("r_a").id))
    editor.active_s += 5
    editor.save_time()
    assert news() == set()
    editor.add(MISSED, TUMOR)
    assert news() == {"r_a"}
    editor.undo()
    assert news() == set()
    editor.mark_unusable("blurred")
    read(study, "r_b", "a.png", {AGREED: TUMOR}, round=2, assisted=True)
    read(study, "late", "a.png", {})
    assert news() == {"r_a", "r_b", "late"}

    settled.finish()  # on the ballot from before
    assert news() == {"r_a", "r_b", "late"}
    work = Adjudication(study, "a.png")
    for case in work.to_decide():
        work.set_class(case, TUMOR)
    assert news() == {"r_a", "r_b", "late"}
    work.finish()
    assert news() == set()


def test_it_is_an_anchor_and_scores_say_who_voted(study, settled, concord):
    Adjudication(study, "b.png").accept_quorum()  # unfinished, so it must not count
    read(study, "late", "a.png", {AGREED: TUMOR})
    scored = concord("score", study.location, "--anchor", "adjudicated", "--json").json
    assert [patch["patch"] for patch in scored["patches"]] == ["a.png"]
    raters = {row["rater"]: row for row in scored["raters"]}
    assert [name for name, row in raters.items() if not row["voted"]] == ["late"]
    assert raters["late"]["mf1"] == 1 / 3
    shown = concord("score", study.location, "--anchor", "adjudicated")
    assert "voted in the adjudication" in shown.out + shown.err


def test_it_is_exported_and_trained_on(study, settled, concord, tmp_path):
    concord("export", study.location, "-o", tmp_path / "out.csv", "--rater", "adjudicated")
    table = pd.read_csv(tmp_path / "out.csv").sort_values("x")
    assert table["class"].tolist() == ["tumor", "lymphocyte", "lymphocyte", "other"]
    assert set(table["kind"]) == {"reference"}

    update_patches(study, [settled.patch.id], set=PatchSet.TRAIN)
    (example,) = training_data(study).train
    assert sorted(example.points()[1]) == [0, 1, 1, 2]


def test_the_command_lists_patches_and_writes_the_log(study, settled, concord, tmp_path):
    settled.comment(None, "=1+1")
    read(study, "late", "a.png", {})
    listed = concord("adjudication", study.location).out
    assert [line.split()[0] for line in listed.splitlines()[2:4]] == ["a.png", "b.png"]
    assert "new readings" in listed.splitlines()[2]
    assert "1 of 2 adjudicated, 1 of them with new readings since." in listed

    concord("adjudication", study.location, "--log", tmp_path / "log.csv")
    log = pd.read_csv(tmp_path / "log.csv")
    assert log.loc[0, ["by", "patch", "step", "class", "votes"]].tolist() == [
        *("lead", "a.png", "set class", "lymphocyte"),
        "tumor 2, lymphocyte 2, not marked 1",
    ]
    assert log["comment"].iloc[-1] == "'=1+1"
    for name, cause in ((study.location, "is a study"), ("log.txt", ".csv")):
        assert cause in concord("adjudication", study.location, "--log", name, ok=False).err
    minutes = concord("adjudication", study.location, "--minutes", tmp_path / "m.html", ok=False)
    assert "no meeting" in minutes.err
