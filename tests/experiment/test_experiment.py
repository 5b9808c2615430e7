import json
from dataclasses import replace

import numpy as np
import pytest

from napari_concord.api.report import report_document
from napari_concord.api.study import around
from napari_concord.detector.model_info import read_info
from napari_concord.experiment.design import design_experiment
from napari_concord.experiment.results import latest_results
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.errors import Cancelled
from napari_concord.store.classes import update_class
from napari_concord.store.patches import update_patches
from tests.detector.conftest import Dots

QUICK = ("--recipe", "tiny", "--init", "random", "--device", "cpu")
ENDS = [("p0-25", "p75-100")]


@pytest.fixture
def run(study, tiny, tmp_path):
    from napari_concord.detector.training import TrainingOptions
    from napari_concord.experiment.runs import run_experiment

    def run(folder, *args, seeds=2, by=None):
        options = TrainingOptions(tiny, init="random", device="cpu")
        design = design_experiment(study, by, ENDS)
        return run_experiment(design, tmp_path / folder, options, seeds, *args)

    return run


def section_of(study):
    return next(s for s in report_document(around(study)).sections if "experiment" in s.title)


def checksums(folder):
    return {path.name: read_info(path).checksum for path in folder.glob("*.safetensors")}


@pytest.mark.usefixtures("tiny")
@pytest.mark.long
def test_the_better_raters_give_the_better_detector(concord, study, finish, tmp_path):
    flags = ("--compare", "p0-25,P75-100", "--seeds", 1, "--steps", 100)
    done = concord("experiment", study.location, *QUICK, *flags)
    headline = "Training on p75-100 in place of p0-25 gave a better detector, for as many hours."
    assert headline in done.out
    assert "One person made all of" in done.err
    results = latest_results(study)
    assert (results.by, results.table.shape) == ("organ", (6, 2))
    assert results.summary["mf1"]["p0-25"] < 0.5 < 0.8 < results.summary["mf1"]["p75-100"]
    page = (tmp_path / "dots.experiment" / "report.html").read_text("utf-8")
    assert all(text in page for text in (headline, "annotation hours", "&lt;i&gt;5", "p, exact"))
    again = concord("experiment", study.location, *QUICK, *flags, "--json")
    assert "2 of 2 runs are done" in again.err
    assert again.json["tests"][0]["p_exact"] == 2 / 2**6
    assert not section_of(study).parts[0].text
    finish(study, "train_10.png", "poor", [], [])
    assert "have changed" in section_of(study).parts[0].text


@pytest.mark.long
def test_an_interrupted_grid_resumes_and_redoes_only_what_changed(run, study, finish, tmp_path):
    def stop(done, total):
        if done > 0.6 * total:
            raise Cancelled

    def notices_of(**options):
        notices = []
        run("broken", lambda *_: None, notices.append, **options)
        return notices

    with pytest.raises(Cancelled):
        run("broken", stop)
    folder = tmp_path / "broken"
    assert (len(checksums(folder)), len(list(folder.glob("*.unfinished")))) == (2, 1)
    assert notices_of()[0].startswith("2 of 4")
    assert run("whole").runs.equals(run("broken").runs)
    before = checksums(folder)
    assert before == checksums(tmp_path / "whole")
    assert len({*before.values()}) == 4
    assert {read_info(folder / name).recipe["steps"] for name in before} == {4}
    assert len(notices_of(by="patch")) == 1
    next(folder.glob("*.json")).write_text("{")
    assert notices_of()[0].startswith("3 of 4")
    finish(study, "train_10.png", "poor", [(5, 5)], [0])
    assert [line[:6] for line in notices_of()[:2]] == ["2 of 4", "2 mode"]


@pytest.mark.long
def test_two_processes_with_their_own_disks_share_out_the_runs(
    run, study, tiny, torchrun, tmp_path
):
    printed = torchrun(f"""
import os
from napari_concord.cli import main
from napari_concord.detector.recipes import RECIPES, Architecture, Recipe

RECIPES["tiny"] = {tiny!r}
folder = os.path.join({str(tmp_path)!r}, "rank" + os.environ["RANK"])
flags = "--compare", "p0-25,p75-100", "--seeds", "2", "--json", "--folder", folder
main(["experiment", {study.location!r}, *{QUICK}, *flags])
""")
    first, second = (checksums(tmp_path / f"rank{rank}") for rank in (0, 1))
    assert len(first) == len(second) == 2
    alone = run("alone")
    assert first | second == checksums(tmp_path / "alone")
    assert [row["mf1"] for row in json.loads(printed)["runs"]] == alone.runs["mf1"].tolist()


def test_it_scores_against_the_adjudicated_reference_else_the_consensus(
    study, finish, dot_detector
):
    from napari_concord.detector.validation import Validation

    def counts():
        design = design_experiment(study)
        found = Validation(dot_detector(), design.data["p0-25"]).counts((0.4, 0.4), [0])
        return found[0, 0].sum(axis=0).tolist(), design.references

    drawn, patch = Dots(96, 64, 20), "validation_20.png"
    assert counts() == ([8, 0, 0], {"one person's reading": 6})
    # Only the anchor marks the first cell, and the vote on the second's class is tied.
    finish(study, patch, "good", drawn.xy[1:], drawn.labels[1:] ^ (np.arange(7) == 0))
    finish(study, patch, "poor", drawn.xy[2:], drawn.labels[2:])
    finish(study, patch, "a model", drawn.xy, drawn.labels, Kind.MODEL)
    assert counts() == ([6, 1, 0], {"the consensus": 1, "one person's reading": 5})
    finish(study, patch, "ruling", drawn.xy[:3], drawn.labels[:3], Kind.REFERENCE, based_on={"": 1})
    assert counts() == ([3, 5, 0], {"the adjudicated reference": 1, "one person's reading": 5})
    update_class(study, 2, scored=False)
    tumor = drawn.labels == 0
    assert counts()[0] == [tumor[:3].sum(), tumor[3:].sum(), 0]


@pytest.mark.usefixtures("torch")
def test_no_patch_has_a_say_in_its_own_thresholds(study):
    from napari_concord.experiment.runs import _fair_counts

    class Recorder:
        def best_thresholds(self, among):
            return among

        def counts(self, tuning, scored):
            pairs.append((scored, tuning))
            return np.array(scored).reshape(-1, 1, 1, 1)

    pairs, scored = [], design_experiment(study, with_test=True).scored
    patients = zip(scored, "aabcccd", strict=True)
    patches = [replace(own, image=replace(own.image, patient=name)) for own, name in patients]
    assert _fair_counts(Recorder(), patches).ravel().tolist() == list(range(7))
    assert pairs == [([0, 1, 3, 4, 5], [2]), ([2], [0, 1, 3, 4, 5]), ([6], [0, 1, 2, 3, 4, 5])]


def test_what_would_spoil_it_is_explained_before_any_training(concord, study, tmp_path):
    def refusal(*flags):
        return concord("experiment", study.location, *flags, ok=False).err

    def ids(name):
        return [patch.id for patch in study.patches(set=PatchSet(name))]

    plan = concord("experiment", study.location, "--dry-run").out
    assert plan.startswith("6 groups × 3 seeds, each trained for 12,000 steps")
    assert "2 values of 'site'" in refusal("--by", "Site")
    assert "no attribute 'stain'. Choose --by from 'patch', 'organ'" in refusal("--by", "stain")
    assert "p0-5 is empty" in refusal("--compare", "p0-5,p0-100")
    assert "needs two groups" in refusal("--compare", "p0-5")
    assert "with itself" in refusal("--compare", "p0-50,p00-50")
    assert "ends in .html" in refusal("-o", tmp_path / "report.pdf")
    assert "not replaced" in refusal("-o", study.location)
    (tmp_path / "train_17.png").unlink()
    assert "train_17.png" in refusal()
    update_patches(study, ids("validation")[:1], excluded=True)
    assert "too few strata" in refusal()
    update_patches(study, ids("validation") + ids("train")[1:], excluded=True)
    everything = refusal()
    assert all(why in everything for why in ("too few raters", "is empty", "no validation set"))
    assert not (tmp_path / "dots.experiment").exists()
