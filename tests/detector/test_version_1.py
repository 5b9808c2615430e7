"""What e84d443 wrote: models, an experiment's folder, and its result in the study."""

import shutil
from pathlib import Path

import pytest

from napari_concord.detector.model_info import read_info
from napari_concord.experiment.results import evidence_of, latest_results
from napari_concord.store import Study


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/v1/detector", tmp_path / "v1")


def test_the_result_opens_whole_and_is_still_current(v1):
    with Study(v1 / "dots.concord") as study:
        results = latest_results(study)
        assert results.evidence == evidence_of(study)
    assert results.table["p0-25"].tolist() == pytest.approx([0, 0.25, 0.25, 0.5, 0.25, 0])
    assert results.summary.loc["p75-100", ["mf1", "patches", "hours"]].tolist() == [1, 2, 0.5]
    assert results.comparisons == [("p0-25", "p75-100")]


@pytest.mark.usefixtures("tiny")
def test_the_experiment_resumes_and_its_model_detects(v1, concord):
    flags = "--recipe tiny --init random --seeds 1 --steps 100 --compare p0-25,p75-100"
    assert "2 of 2 runs are done" in concord("experiment", v1 / "dots.concord", *flags.split()).err
    (model,) = v1.glob("*/p75-100*.safetensors")
    assert read_info(model).classes == ("tumor", "lymphocyte")
    done = concord("detect", v1 / "validation_20.png", "--mpp", 0.5, "--model", model)
    assert done.out.splitlines()[-1].split()[3] == "8"
