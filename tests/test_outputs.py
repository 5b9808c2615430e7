"""No command writes over a study, a packet, an image or one of its own inputs."""

import shutil
from pathlib import Path

import pytest
import typer

from napari_concord import Study
from napari_concord.cli._app import build_app
from napari_concord.detector.model_info import SHIPPED_MODEL

V1 = Path(__file__).parent / "fixtures" / "v1"
STUDY, PACKET, MODEL = "study.concord", "packet.concord-packet", "m.safetensors"
# Each command that writes, with its flag if that is not -o: its arguments, its output's suffix,
# and one of its inputs.
WRITERS = {
    "adjudication --log": (STUDY, ".csv", STUDY),
    "adjudication --minutes": (STUDY, ".html", STUDY),
    "audit": (STUDY, ".csv", STUDY),
    "backup": (STUDY, ".concord", STUDY),
    "campaign packets": (STUDY, "", STUDY),
    "campaign results": (PACKET, ".concord-results", PACKET),
    "convert": ("in --format table", ".csv", "in/points.csv"),
    "counts": ("in/points.csv --mpp 0.5", ".csv", "in/points.csv"),
    "detect": (f"train-slide.png --mpp 0.5 --format table --model {MODEL}", ".csv", MODEL),
    "experiment": (STUDY, ".html", STUDY),
    "export": (f"{STUDY} --format table", ".csv", "train-slide.png"),
    "learn": (f"{STUDY} --from {MODEL}", ".safetensors", MODEL),
    "login add": (f"{STUDY} alice", ".txt", STUDY),
    "payroll": (STUDY, ".csv", STUDY),
    "release save": (f"{STUDY} first", "", STUDY),
    "report": ("in/points.csv --mpp 0.5", ".html", "in/points.csv"),
    "sheet": (f"{STUDY} train-slide.png --by image", ".html", STUDY),
    "text": ("notes.jsonl --lookup lookup.csv", ".csv", "lookup.csv"),
    "text-detect": (f"notes.jsonl --model {MODEL}", ".jsonl", "notes.jsonl"),
    "text-train": ("notes.jsonl --recipe cnn", ".safetensors", "notes.jsonl"),
    "train": (f"{STUDY} --init {MODEL}", ".safetensors", MODEL),
}  # fmt: skip


def commands_with_output(command, *path):
    if any("-o" in parameter.opts for parameter in command.params):
        yield " ".join(path)
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands_with_output(inner, *path, name)


def test_every_command_with_an_output_is_tried():
    assert set(commands_with_output(typer.main.get_command(build_app()))) <= set(WRITERS)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = shutil.copytree(V1, tmp_path_factory.mktemp("outputs") / "work")
    with Study(folder / STUDY) as study:  # which migrates it
        study.sign_release("first")
    (folder / "in").mkdir()
    (folder / "in" / "points.csv").write_text("rater,image,x,y,class\na,i,1,1,c\nb,i,1,1,c\n")
    (folder / "lookup.csv").write_text("phrase,concept,code\nlung,Lung,1\n")
    task = '{"text": "lung", "answer": "accept", "_annotator_id": "%s", "spans": [%s]}\n'
    span = '{"start": 0, "end": 4, "label": "SITE"}'
    (folder / "notes.jsonl").write_text(task % ("a", span) + task % ("b", span))
    shutil.copy(SHIPPED_MODEL, folder / MODEL)
    return folder


@pytest.mark.parametrize("command", WRITERS)
def test_no_output_replaces_work(command, originals, tmp_path, monkeypatch, concord):
    arguments, suffix, own_input = WRITERS[command]
    name, _, flag = command.partition(" --")
    words = [*name.split(), *arguments.split(), f"--{flag or 'output'}"]
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))
    # Under the suffix that the command wants, so that only the content can tell.
    for number, work in enumerate(dict.fromkeys([STUDY, PACKET, own_input])):
        (output := Path(f"{number}{suffix}")).hardlink_to(work)
        error = concord(*words, output, ok=False).err
        assert any(reason in error for reason in ("not replaced", "exist")), error
        assert output.samefile(work)
        assert output.read_bytes() == (originals / work).read_bytes()
