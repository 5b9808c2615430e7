"""Whose points an export takes, their votes, and the account that it gives."""

import json

import numpy as np
import pandas as pd
import pytest

from napari_concord.adjudication.session import Adjudication
from napari_concord.detector.study_data import training_data
from napari_concord.model.entities import Kind, State
from napari_concord.model.errors import ConcordError
from napari_concord.store.classes import update_class

ALL, MOST, TIED, STRAY = (10, 10), (70, 10), (40, 45), (85, 55)


@pytest.fixture
def panel(shop):
    """Three people read a training and a validation patch. On the control, c is better than b."""
    for name in ("control", "train", "validation"):
        shop.add(f"{name}.png", name)
    for name, xy in (("anchor", [ALL, MOST]), ("b", [ALL]), ("c", [ALL, MOST])):
        shop.finish("control.png", name, xy)
    shop.store.configure(anchor_id=shop.store.rater("anchor").id)
    for patch in ("train.png", "validation.png"):
        shop.finish(patch, "a", [ALL, MOST, TIED], [0, 1, 0])
        shop.finish(patch, "b", [(12, 10), STRAY], [1, 0])
        shop.finish(patch, "c", [(11, 13), MOST, TIED], [0, 1, 1])
    shop.finish("train.png", "b", [ALL], round=2, assisted=True)
    shop.finish("train.png", "net", [(13, 9), (60, 60)], kind=Kind.MODEL)
    return shop


def rows(table, *columns, split="train"):
    return table[table.split == split][list(columns)].to_numpy().tolist()


def adjudicate(shop, patch):
    work = Adjudication(shop.store, patch)
    work.accept_quorum()
    work.set_class(work.case_at(TIED), 2)
    work.reject(work.case_at(STRAY))
    work.finish()


def test_the_consensus_comes_with_every_cells_votes(panel):
    export = panel.export(labels="consensus")
    votes = ("votes_tumor", "votes_-ve", "not_marked", "voters")
    assert rows(export.points, "x", "y", "class", *votes) == [
        [11, 10, "tumor", 2, 1, 0, 3],
        [*MOST, "-ve", 0, 2, 1, 3],
    ]
    assert rows(export.other_cells, "x", "y", "reason", *votes) == [
        [*TIED, "tied", 1, 1, 1, 3],
        [*STRAY, "too few votes", 1, 0, 2, 3],
    ]
    ignored = export.pixels(export.examples.ignore[0])
    assert np.argwhere(ignored).mean(axis=0).tolist() == [*TIED[::-1]]
    assert (ignored > 0).sum() == 317  # the pixels within 10 of one
    assert "6 unassisted readings of round 1" in export.notices
    assert export.said == "2 examples (1 train, 1 validation) with 4 cells"
    table = pd.read_csv(export.folder / "points.csv")
    assert table["class"].tolist()[:2] == ["tumor", "'-ve"]
    assert table.x.tolist() == export.points.x.tolist()


def test_without_labels_it_takes_what_training_takes(panel):
    def check():
        export, data = panel.export(), training_data(panel.store)
        for split, examples in (("train", data.train), ("validation", data.validation)):
            theirs = [np.column_stack(each.points()).tolist() for each in examples]
            theirs = [sorted([x, y, c + 1] for x, y, c in own if c >= 0) for own in theirs]
            groups = export.points[export.points.split == split].groupby("example")
            ours = [sorted(own[["x", "y", "class_id"]].to_numpy().tolist()) for _, own in groups]
            assert sorted(ours) == sorted(theirs)
        return export

    export = check()
    assert rows(export.examples, "labels", "round", "assisted") == [
        ["a", 1, False],
        ["b", 2, True],
        ["c", 1, False],
    ]
    assert "1 assisted reading of round 2" in export.notices
    assert export.manifest["readings"]["assisted_share"] == pytest.approx(1 / 6)
    assert "16.7% were assisted" in export.card
    account = export.readings.fillna({"reason": "", "split": ""})
    assert len(account) == len(panel.store.readings())
    assert rows(account, "rater", "round", "use", "reason") == [
        ["a", 1, "labels", ""],
        ["b", 1, "votes only", "the rater's reading of another round was taken"],
        ["b", 2, "labels", ""],
        ["c", 1, "labels", ""],
        ["net", 1, "left out", "a model's"],
    ]
    panel.finish("train.png", "anchor", [STRAY])
    assert rows(check().examples, "labels") == [["anchor"]]
    adjudicate(panel, "validation.png")
    assert rows(check().examples, "labels", split="validation") == [["adjudicated"]]


def test_the_best_a_named_rater_or_the_adjudicated_reference(panel):
    assert panel.export(labels="best").examples.labels.tolist() == ["c", "c"]
    assert rows(panel.export(labels="B").examples, "round") == [[2]]
    export = panel.export(labels="b", round=1)
    assert rows(export.points, "x", "votes_tumor", "votes_-ve") == [[12, 2, 1], [85, 1, 0]]
    assert rows(export.other_cells, "reason") == [["not in the labels"]] * 2
    export = panel.export(labels="net")
    assert rows(export.points, "x", "votes_tumor", "not_marked") == [[13, 2, 0], [60, 0, 3]]
    assert "the chosen rater has not finished the patch" in export.notices
    assert rows(panel.export(labels="consensus", raters=["a"]).points, "voters") == [[1]] * 3
    with pytest.raises(ConcordError, match="has been adjudicated"):
        panel.export(labels="adjudicated")
    adjudicate(panel, "train.png")
    panel.finish("train.png", "late", [ALL])
    export = panel.export(labels="adjudicated", round=1)
    assert sorted(rows(export.points, "x", "class_id", "not_marked")) == [
        [11, 1, 0],
        [40, 2, 2],
        [70, 2, 2],
    ]
    assert "3 readings (the patch is not adjudicated)" in export.notices
    assert "changed since the adjudication of 1 patch" in export.notices


def test_other_exports_take_labels_and_say_what_they_took(panel, concord, tmp_path):
    def export(name, *flags):
        return concord("export", panel.store.location, "-o", tmp_path / name, *flags).err

    said = export("all.csv")
    assert "10 unassisted readings of round 1, 1 assisted reading of round 2" in said
    assert set(pd.read_csv(tmp_path / "all.csv").rater) == {"anchor", "a", "b", "c", "net"}
    assert "lacks 2 cells" in export("agreed.csv", "--labels", "consensus")
    table = pd.read_csv(tmp_path / "agreed.csv")
    assert table[["rater", "kind"]].drop_duplicates().to_numpy().tolist() == [
        ["consensus", "reference"]
    ]
    assert table.x.tolist() == [10, 70, 11, 70, 11, 70]
    assert panel.actions.points(labels="best").rater.tolist() == ["anchor"] * 2 + ["c"] * 6
    assert "1 assisted reading of round 2" in export("own", "--group", "p0-100")
    export("group", "--group", "p0-100", "--labels", "consensus")
    manifest = json.loads((tmp_path / "group" / "manifest.json").read_bytes())
    assert [(each["rater"], each["cells"]) for each in manifest["readings"]] == [("consensus", 1)]
    assert pd.read_csv(tmp_path / "group" / "points.csv").x.tolist() == [10.5]
    assert rows(panel.export(group="p50-100").examples, "labels") == [["c"]]


def test_merged_classes_are_one_and_a_study_without_sets_is_all_training(shop):
    shop.add("a.png", None)
    shop.add("empty.png", None)
    shop.finish("a.png", "a", [ALL, MOST], [0, 1])
    shop.finish("empty.png", "a", [], [])
    update_class(shop.store, 1, merged_into=2)
    export = shop.export(masks="dots")
    assert rows(export.points, "class", "class_id", "votes_-ve") == [["-ve", 1, 1]] * 2
    assert rows(export.examples, "cells") == [[2], [0]]
    assert "no training set" in export.notices
    assert "Includes tumor." in export.card


def test_no_patient_spans_two_splits_and_controls_stay_secret(shop):
    layout = {"a": "train", "b": "train", "c": "test", "d": "control"}
    patients = {"P1": layout, "P2": {"e": "train", "f": "validation"}, "P3": {"g": "control"}}
    for patient, sets in (patients | {"P4": {"h": None}}).items():
        for name, set in sets.items():
            shop.add(f"{name}.png", set, (24, 24), patient=patient)
            shop.finish(f"{name}.png", "r", [ALL])
    shop.finish("a.png", "slow", [ALL], state=State.OPEN)
    export = shop.export(with_names=True)
    splits = export.examples.set_index("patch_name").split.to_dict()
    assert splits == {"a.png": "train", "b.png": "train", "f.png": "validation"}
    assert "Left out 2 patches whose patient" in export.notices
    assert export.readings.reason.value_counts().to_dict() == {
        "a control": 2,
        "its patient or slide is in another split": 2,
        "the patch is in no set": 1,
        "not finished": 1,
    }
    secret = export.readings.query("reason == 'a control'")
    assert secret[["patch", "patch_name", "cells"]].isna().all(axis=None)
    examples = shop.export(with_names=True, with_controls=True).examples
    assert examples.set_index("patch_name").split.to_dict() == splits | {
        "d.png": "train",
        "g.png": "control",
    }
    assert examples.groupby("case").patient.unique().map(list).tolist() == [["P1"], ["P2"], ["P3"]]
