"""Unsure cells and comments: on their way to the lead, in scores and exports, and answered."""

import json

import numpy as np
import pandas as pd
import pytest

import napari_concord
from napari_concord.api.study import around
from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.questions import giveaway_notices, questions
from napari_concord.model.entities import PatchSet, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.store import repairs
from napari_concord.store.answers import answers_to, replies_among
from napari_concord.store.doubts import doubts_of
from napari_concord.store.editor import Editor
from tests.campaign.lab import make_study, mark, members, on_sqlite, repack


@on_sqlite
def test_the_editor_and_the_study_agree_whatever_is_undone(study):
    random = np.random.default_rng(0)
    reading = study.reading(study.patches()[0].id, study.ensure_rater("r_a").id)
    editor = mark(study, reading, (1, 1), (9, 9), (20, 20))
    ids, states, undone = editor.points["id"].tolist(), [(set(), {})], []
    for step in random.integers(0, 4, 40):
        (unsure, comments), cell = states[-1], ids[random.integers(3)]
        if step == 0:
            editor.set_unsure(cell, cell not in unsure)
            states, undone = [*states, (unsure ^ {cell}, comments)], []
        elif step == 1:
            editor.comment(text := f"note {random.random()}", cell)
            states, undone = [*states, (unsure, comments | {cell: text})], []
        elif step == 2 and len(states) > 1:
            editor.undo()
            undone.append(states.pop())
        elif step == 3 and undone:
            editor.redo()
            states.append(undone.pop())
        stored = doubts_of(study, [editor.reading]).get(editor.reading.uuid)
        for doubts in filter(None, (editor.doubts, stored)):
            assert (doubts.unsure, doubts.comments) == states[-1]
        assert (stored is None) == (states[-1] == (set(), {}))
    assert editor.reading.state == State.FINISHED

    repairs.merge_classes(study, 1, 2)
    editor.reload()
    assert (editor.doubts.unsure, editor.doubts.comments) == states[-1]
    editor.mark_unusable("Folded")
    editor.comment("Only the left half")
    assert (editor.reading.state, editor.reading.note) == (State.UNUSABLE, "Folded")
    for wrong in ("a\0b", "x" * 2001):
        with pytest.raises(ConcordError, match="plain text"):
            editor.comment(wrong)


def test_doubts_come_in_results_and_answers_go_back_in_a_packet(planned, packet, laptop, tmp_path):
    own, lead = laptop(packet), around(planned)
    for position in range(len(own.readings())):
        editor = own.mark(position, (3, 4))
        editor.set_unsure(editor.points["id"])
    editor.comment("Folded?\nOr torn")
    merge_results(planned, [own.save()])
    listed = lead.doubts(only_open=True)
    assert listed["unsure"].sum() == len(own.readings())
    assert listed["comment"][listed["x"].isna()].tolist() == ["Folded?\nOr torn"]

    found = questions(planned)
    controls = [each for each in found if each.patch.set == PatchSet.CONTROL]
    with pytest.raises(ConcordError, match="holds the name"):
        lead.answer_doubts(controls[0].id, f"As on {controls[0].patch.name.upper()}.")
    lead.answer_doubts([each.id for each in controls], "A lymphocyte.")
    assert "giveaway" in "".join(giveaway_notices(questions(planned)))
    lead.answer_doubts(list(lead.doubts(only_open=True)["id"]), "A lymphocyte.")
    assert not giveaway_notices(questions(planned))

    # The rater has finished, so the packet holds the answers alone, and is written only once.
    second = write_packets(planned, tmp_path / "out", ["r_b"]).files["r_b"]
    with pytest.raises(ConcordError, match="no patches to send"):
        write_packets(planned, tmp_path / "out", ["r_b"])
    manifest = json.loads(members(second)["manifest.json"])
    assert {tuple(each) for each in manifest["answers"]} == {
        ("uuid", "reading", "number", "cell", "question", "text")
    }
    for _ in range(2):
        own.open(second)
    replies = replies_among(answers := answers_to(own.study, own.rater.id))
    assert len(answers) == len(found)
    assert set(replies) == {(each.reading.uuid, each.cell) for each in found}

    Editor(own.study, editor.reading).comment("Still not sure")
    merge_results(planned, [own.save()])
    assert lead.doubts(only_open=True)["comment"].tolist() == ["Still not sure"]


@on_sqlite
@pytest.mark.parametrize("detail", [{"cell": 0, "comment": "a\0"}, {"cells": "1", "unsure": True}])
def test_a_doubt_that_no_editor_wrote_is_refused(planned, packet, laptop, detail):
    own = laptop(packet)
    editor = own.mark(0, (3, 4))
    editor.comment("Fine")
    parts, name = members(results := own.save()), f"readings/{editor.reading.uuid}.json"
    sent = json.loads(parts[name])
    sent["edits"][-1]["detail"] = detail
    repack(results, parts | {name: json.dumps(sent).encode()}, seal=True)
    with pytest.raises(ConcordError, match="is no unsure mark or comment"):
        merge_results(planned, [results])


def test_scores_exports_and_commands(tmp_path, concord):
    def run(command, *words):
        return concord("doubts", command, store.location, *words).out

    with make_study(tmp_path / "s.concord", tmp_path, control=1) as store:
        store.configure(radius_um=1)
        study, [patch] = around(store), store.patches()
        anchor, rater = (store.reading(patch.id, store.ensure_rater(n).id) for n in ("r_a", "r_b"))
        mark(store, anchor, (2, 2), (10, 2), (18, 2), (26, 2), (2, 20))
        # Three matches, a class conflict, two extra points and a missed cell.
        editor = mark(store, rater, (2, 2), (10, 2), (18, 2), (26, 2), (10, 28), (20, 28))
        editor.reclassify(editor.points["id"][3], 2)
        before = study.score(anchor="r_a").raters["mf1"].tolist()
        for x, y in [(2, 2), (26, 2), (10, 28)]:
            run("set", patch.name, "--rater", "r_b", "--at", patch.x + x, patch.y + y, "--unsure")
        study.set_doubt(patch.name, "r_b", at=(patch.x + 26, patch.y + 2), comment="=1+1, or?")
        study.set_doubt(patch.name, "r_b", comment="Pale")

        scores = study.score(anchor="r_a")
        assert scores.raters["mf1"].tolist() == before
        [row] = scores.analysis("unsure").tables["unsure"].to_dict("records")
        assert row == {
            "rater": "r_b",
            **{"marked": 6, "unsure": 3, "disagreements": 4, "in_unsure": 2, "share": 0.5},
            **{"unsure_error_rate": 2 / 3, "sure_error_rate": 1 / 3},
        }
        assert scores.findings["text"].str.contains("50% of their disagreements").any()

        study.export(tmp_path / "out.csv")
        table = pd.read_csv(tmp_path / "out.csv")
        assert table.groupby("rater")["unsure"].sum().to_dict() == {"r_a": 0, "r_b": 3}
        assert table.dropna(subset="comment")[["x", "comment"]].to_numpy().tolist() == [
            [patch.x + 26, "'=1+1, or?"]
        ]
        assert table["patch_comment"].dropna().tolist() == ["Pale"]
        told = []
        with reporting(notify=told.append):
            assert len(napari_concord.read_points(tmp_path / "out.csv")) == 11
            study.export(qupath := tmp_path / "r_b.geojson", raters="r_b")
            assert len(napari_concord.read_points(qupath, rater="r_b", image="a.png")) == 6
            study.export(tmp_path / "r_b.xml", format="asap", raters="r_b")
        names = [
            each["properties"].get("name", "")
            for each in json.loads(qupath.read_text())["features"]
        ]
        assert sorted(n for n in names if "unsure" in n) == [
            "unsure",
            "unsure",
            "unsure: =1+1, or?",
        ]
        assert "holds no comments on patches" in " ".join(told)
        assert "holds no unsure marks or comments" in " ".join(told)

        on_patch, _, conflict, _ = (each["id"] for each in json.loads(run("list", "--json")))
        run("answer", conflict, "--text", "Tumor.")
        run("close", on_patch)
        assert study.doubts()["state"].tolist() == ["closed", "open", "answered", "open"]
        assert "Tumor." in run("list")
        editor.reload()
        editor.reclassify(editor.points["id"], 1)
        said = study.score(anchor="r_a").findings["text"]
        assert said.str.contains("changed after the lead had answered").any()
