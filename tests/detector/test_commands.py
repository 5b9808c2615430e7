import pandas as pd
import pytest

from napari_concord.detector.model_info import read_info
from napari_concord.model import errors
from napari_concord.model.entities import Kind, State
from napari_concord.model.points import Origin
from napari_concord.store import create_study, history
from napari_concord.store.classes import update_class


@pytest.fixture
def with_dots(monkeypatch, dot_detector):
    from napari_concord.detector import inference

    monkeypatch.setattr(inference, "open_detector", lambda *_: dot_detector())


@pytest.mark.usefixtures("with_dots")
def test_detect_counts_and_writes_each_image(concord, tmp_path, dots):
    (folder := tmp_path / "images").mkdir()
    drawn = dots(200, 100)
    drawn.save(folder / "Zoë 李.png")
    dots(16, 16).save(folder / "bare.png")
    printed = concord("detect", folder, "--mpp", 0.5, "-o", tmp_path / "p.csv").out.splitlines()
    lymphocytes, cells = drawn.labels.sum(), len(drawn.labels)
    tumor = cells - lymphocytes
    expected = [tumor, lymphocytes, cells, "0.005", cells * 200, f"{lymphocytes / tumor:.3f}"]
    assert printed[2].split()[2:] == list(map(str, expected))
    assert printed[3].split() == ["bare.png", "0", "0", "0", "0.000", "0", "–"]
    table = pd.read_csv(tmp_path / "p.csv")
    assert table.groupby("image")["x"].count().to_dict() == {"Zoë 李.png": cells, "bare.png": 0}
    assert table[["rater", "kind", "mpp"]].drop_duplicates().values.tolist() == [
        ["dots", "model", 0.5]
    ]


@pytest.mark.usefixtures("with_dots")
def test_in_a_study_the_model_becomes_a_rater_once(concord, study, tmp_path):
    concord("detect", study.location, "--set", "control", "-o", tmp_path / "p.csv")
    model = study.rater("dots")
    (reading,) = study.readings(rater_id=model.id)
    assert (model.kind, reading.state) == (Kind.MODEL, State.FINISHED)
    points = history.points_of(study, reading)
    assert {*points["origin"]} == {Origin.ACCEPTED}
    assert {*points["model_id"]} == {model.id}
    assert len(pd.read_csv(tmp_path / "p.csv")) == len(points)
    concord("detect", study.location)
    assert len(readings := study.readings(rater_id=model.id)) == 6
    assert reading in readings
    scores = concord("score", study.location, "--json").json["raters"]
    assert {each["rater"]: each["mf1"] for each in scores}["dots"] == 1


@pytest.mark.usefixtures("with_dots")
def test_a_class_that_the_study_lacks_must_be_mapped(concord, study):
    update_class(study, 1, name="Tumour")
    update_class(study, 2, name="immune")
    assert "--map lymphocyte=CLASS" in concord("detect", study.location, ok=False).err
    assert "no class 'x'" in concord("detect", study.location, "--map", "x=immune", ok=False).err
    assert len(study.raters()) == 1
    for target, class_ids in (("immune", {1, 2}), ("none", {1})):
        concord("detect", study.location, "--map", f"lymphocyte={target}")
        reading = study.readings(rater_id=study.rater(f"dots (lymphocyte={target})").id)[0]
        assert {*history.points_of(study, reading)["class_id"]} == class_ids


@pytest.mark.usefixtures("tiny")
def test_a_group_trains_a_model_that_detect_takes(concord, study, tmp_path):
    model = tmp_path / "lab.safetensors"
    flags = ("--recipe", "tiny", "--init", "random", "--steps", 2, "--group", "p50-100")
    assert "2 steps on 2 patches" in concord("train", study.location, "-o", model, *flags).out
    concord("detect", study.location, "--model", model, "--set", "test")
    assert study.raters()[-1].name == read_info(model).rater_name(model)


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("detect train_0.png", "train_0.png has no pixel size"),
        ("detect gone.png --mpp 0.5", "gone.png"),
        ("detect train_0.png --mpp 0.5 --device cuda:99", "no device 'cuda:99'"),
        ("detect train_0.png --mpp 0.5 --model train_1.png", "not a model"),
        ("detect train_0.png --mpp 0.5 -o nowhere/p.csv", "Cannot write"),
        ("detect train_0.png dots.concord", "one study alone"),
        ("detect empty.concord", "has no patches"),
        ("train empty.concord -o m.safetensors", "no finished readings"),
        ("train dots.concord -o dots.concord", "must end in .safetensors"),
        ("train dots.concord -o m.safetensors --recipe best", "'default', 'paper'"),
        ("train dots.concord -o m.safetensors --minutes 0", "above 0"),
        ("train dots.concord -o m.safetensors --device tpu", "no device 'tpu'"),
    ],
)
def test_bad_input_gets_one_message(concord, study, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    create_study("empty.concord", ["tumor"]).close()
    outcome = concord(*command.split(), ok=False)
    assert cause in outcome.err
    assert (outcome.out, outcome.err.count("\n")) == ("", 1)
    assert not list(tmp_path.glob("m.*"))


def test_without_the_extra_it_says_how_to_install(concord, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert "pip install" in concord("detect", "a.png", ok=False).err


@pytest.mark.long
def test_two_processes_train_one_model_and_share_out_the_images(study, tiny, torchrun, tmp_path):
    model = tmp_path / "m.safetensors"
    images = [str(path) for path in sorted(tmp_path.glob("*.png"))]
    printed = torchrun(f"""
import os
from pathlib import Path
import torch
from napari_concord.cli._app import build_app
from napari_concord.detector import in_images, processes, training
from napari_concord.detector.recipes import RECIPES, Architecture, Recipe

def note(text):
    with Path({str(tmp_path)!r}, "rank" + os.environ["RANK"]).open("a") as file:
        print(text, file=file)

def fit(fitting, *args, fit=training._fit):
    fit(fitting, *args)
    note(sum(weights.sum().item() for weights in fitting.network.parameters()))

def finding_in(image, *args, finding_in=in_images._finding_in):
    note(image.name)
    return finding_in(image, *args)

def concord(*args):
    build_app()([*args, "--device", "cpu"], standalone_mode=False)
    torch.distributed.barrier()

training._fit, in_images._finding_in, RECIPES["tiny"] = fit, finding_in, {tiny!r}
model, study = {str(model)!r}, {study.location!r}
with processes.process_group(torch.device("cpu")):
    concord("train", study, "-o", model, "--recipe", "tiny", "--init", "random")
    concord("detect", *{images}, "--mpp", "0.5", "--model", model, "-o", model + ".csv")
    concord("detect", study, "--model", model)
""")
    first, second = ((tmp_path / f"rank{rank}").read_text().split() for rank in (0, 1))
    assert first[0] == second[0]  # each saw its own crops, so only shared gradients explain it
    assert (len(first[1:]), len({*first[1:], *second[1:]})) == (3, 6)
    assert read_info(model).recipe["processes"] == 2
    assert pd.read_csv(f"{model}.csv")["image"].nunique() == 6
    assert len(study.readings(rater_id=study.raters()[-1].id)) == 6
    assert (printed.count("Wrote"), printed.count("test_5.png")) == (1, 2)
