"""Training on a few simulated notes, marking others, and scoring the result, with no network."""

import json
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_concord
from napari_concord import ConcordError
from napari_concord.model.errors import Cancelled
from napari_concord.simulate.notes import mark_spans, simulate_notes, write_tasks
from napari_concord.text_model import model_file
from napari_concord.text_model.model_file import CHECKPOINT, MODEL, read_arrays, write_arrays

LABELS = ("SIGN", "SYMPTOM")
AWKWARD = [
    "",
    "\ufeffPatient 😀 reports headache.\r\nPatient 👩‍⚕️ now shows gait\r\nataxia.\r\n",
    " \n",
    "Patient 1 reports double vision and " * 60,
]


def coded(tasks):
    for task in tasks:
        words = [task["text"][span["start"] : span["end"]] for span in task["spans"]]
        spans = [s | {"kb_id": f"C-{w}"} for s, w in zip(task["spans"], words, strict=True)]
        yield task | {"spans": spans}


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    def refuse(*_):
        raise AssertionError("A connection was opened.")

    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text_model")
    for seed, rater in enumerate("ab"):
        tasks = mark_spans(simulate_notes(60), LABELS, 0.03, seed)
        write_tasks(coded(tasks), folder / "raters" / f"{rater}.jsonl")
    model = folder / "signs.safetensors"
    done = napari_concord.train_text(folder / "raters", model, recipe="cnn", epochs=8)
    return folder / "raters", model, done


@pytest.fixture
def encoder(tmp_path):
    """A tiny BERT with random weights."""
    from transformers import BertConfig, BertModel, BertTokenizer

    texts = " ".join(task["text"].lower().rstrip(".") for task in simulate_notes(40))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(texts.split()))]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(tmp_path / "encoder")
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained("encoder")
    return tmp_path / "encoder"


def test_from_two_raters_to_a_model_and_its_verdict(trained, concord):
    raters, model, done = trained
    assert (done.training_documents, done.validation_documents) == (48, 12)
    assert 0.8 < done.f1 <= done.high
    assert done.low <= done.f1
    assert done.right_code > 0.9
    err = concord("text-detect", raters / "a.jsonl", "--model", model, "-o", "m.jsonl").err
    assert "learnt from 48 of these 60 notes" in err
    assert [t["text"] for t in lines("m.jsonl")] == [t["text"] for t in lines(raters / "a.jsonl")]
    found = concord("text", raters, "m.jsonl", "--as-model", "m", "--json").json
    assert all(pair[task]["f1"] > 0.8 for pair in found["pairs"] for task in ("span", "code"))
    assert found["non_inferiority"][0]["patches"] == 12


def test_every_format_keeps_the_offsets_and_comes_back_as_assisted(trained):
    _, model, _ = trained
    Path("new").mkdir()
    for number, text in enumerate(AWKWARD):
        Path(f"new/{number}.txt").write_bytes(text.encode())
    outputs = {"jsonl": "m.jsonl", "prodigy": "p.jsonl", "doccano": "d.jsonl", "brat": "b"}
    for layout, output in outputs.items():
        napari_concord.detect_text("new", model, output, format=layout)
    tasks = lines("m.jsonl")
    assert [task["text"] for task in tasks] == AWKWARD
    phrases = [[task["text"][s["start"] : s["end"]] for s in task["spans"]] for task in tasks]
    assert {"headache", "gait\r\nataxia"} <= set(phrases[1])
    assert (phrases[0], phrases[2], phrases[3].count("double vision")) == ([], [], 60)
    assert all(0 < span["score"] <= 1 for task in tasks for span in task["spans"])
    for task in lines("p.jsonl"):
        for span in task["spans"]:
            first, last = (task["tokens"][span[key]] for key in ("token_start", "token_end"))
            assert (first["start"], last["end"]) == (span["start"], span["end"])

    scores = napari_concord.score_text(outputs.values(), models="m")
    assert set(scores.pairs["kind"]) == {"assisted–assisted", "assisted–model"}
    assert set(scores.pairs["label_f1"]) == set(scores.pairs["span_concordance"]) == {1}
    assert napari_concord.mark_text(AWKWARD, model)["text"].tolist() == [*phrases[1], *phrases[3]]

    napari_concord.detect_text("new", model, "sorted.jsonl", least_sure_first=True)
    assert lines("sorted.jsonl") == sorted(tasks, key=lambda task: task["meta"]["certainty"])


@pytest.mark.parametrize("recipe", ["cnn", "transformer"])
def test_an_interrupted_run_resumes_to_the_same_model(recipe, request):
    write_tasks(simulate_notes(10), Path("a.jsonl"))
    encoder = request.getfixturevalue("encoder") if recipe == "transformer" else None
    options, notices = {"recipe": recipe, "encoder": encoder, "epochs": 1, "device": "cpu"}, []

    def stop(done, total):
        if done > total / 3:
            raise Cancelled

    with pytest.raises(Cancelled), napari_concord.reporting(stop):
        napari_concord.train_text("a.jsonl", "resumed", **options)
    assert not Path("resumed").exists()
    assert read_arrays(Path("resumed.checkpoint.safetensors"), CHECKPOINT)[1]["position"]["updates"]
    with napari_concord.reporting(notify=notices.append):
        resumed = napari_concord.train_text("a.jsonl", "resumed", **options)
    whole = napari_concord.train_text("a.jsonl", "whole", **options)
    assert any(notice.startswith("Resuming") for notice in notices)
    assert repr(replace(resumed, seconds=0)) == repr(replace(whole, seconds=0))
    one, other = (read_arrays(Path(name), MODEL)[0] for name in ("resumed", "whole"))
    assert all(np.array_equal(one[name], other[name]) for name in other)
    assert not list(Path().glob("*checkpoint*"))


def test_a_transformer_fits_its_time_and_needs_nothing_but_its_file(encoder, concord):
    write_tasks(simulate_notes(10), Path("a.jsonl"))
    words = ("text-train", "a.jsonl", "--encoder", encoder, "-o", "m.safetensors")
    outcome = concord(*words, "--minutes", "1e-9")
    assert "To fit the time, the run was shortened to 0.2 of 50 epochs" in outcome.err
    assert "On 2 validation documents, span F1 is" in outcome.out
    (encoder / "model.safetensors").rename(encoder / "pytorch_model.bin")
    assert "It needs config.json, model.safetensors" in concord(*words, ok=False).err
    shutil.rmtree(encoder)

    before = napari_concord.mark_text(AWKWARD, "m.safetensors")
    weights, stored = read_arrays(Path("m.safetensors"), MODEL)
    stored["settings"]["config"] |= {
        "attn_implementation": "example/kernel",
        "auto_map": {"AutoModelForTokenClassification": "example--code.Model"},
    }
    write_arrays(Path("m.safetensors"), MODEL, weights, stored)
    assert napari_concord.mark_text(AWKWARD, "m.safetensors").equals(before)


def test_an_encoder_that_cannot_be_fetched(concord, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    write_tasks(simulate_notes(10), Path("a.jsonl"))
    err = concord("text-train", "a.jsonl", "--encoder", "no/such", "-o", "m", ok=False).err
    assert "The encoder 'no/such' cannot be fetched" in err
    assert "--recipe cnn" in err
    assert [path.name for path in Path().iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([("one",), ("two",)], "There are no spans to learn from"),
        ([("ataxic", (0, 6, "A"))], "There is only one document"),
        ([("ataxic", (0, 3, "A")), ("tremor", (1, 6, "A"))], "none of the 1 .*not whole words: 1"),
    ],
)
def test_notes_that_teach_nothing(jsonl, tasks, message):
    with pytest.raises(ConcordError, match=message):
        napari_concord.train_text(jsonl("a.jsonl", *tasks), "m.safetensors")


def test_a_damaged_model_is_refused(trained, concord, monkeypatch):
    raters, model, _ = trained
    whole = model.read_bytes()
    flipped = whole[:-9000] + bytes([whole[-9000] ^ 1]) + whole[-8999:]
    for content in (b"", whole[:1000], whole[:-1], flipped):
        Path("m").write_bytes(content)
        err = concord("text-detect", raters, "--model", "m", "-o", "out.jsonl", ok=False).err
        assert "m is damaged, or is not a model made by concord text-train" in err
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(ConcordError, match="is a version 1 text model"):
        napari_concord.mark_text("x", model)
    assert not Path("out.jsonl").exists()
