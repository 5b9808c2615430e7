"""Marking notes, against the library's own pipeline with the same model, and on ten times as many.

python -m benchmarks.text_detection MODEL [NOTES]

The notes are NCBI's training abstracts. Times are CPU time, so that other load matters less.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import napari_concord as concord
from benchmarks.text_accuracy import abstracts
from benchmarks.timing import verdict
from napari_concord.simulate.notes import write_tasks
from napari_concord.text.notes import MarkedText
from napari_concord.text_model.codes import Codebook
from napari_concord.text_model.marking import mark_notes
from napari_concord.text_model.model_file import TextModel, load_model
from napari_concord.text_model.recipes import TextRecipe


def pipelines(model: TextModel, texts: list[str]) -> dict[str, Callable[[], object]]:
    """Each marks the texts. Unlike Concord, they give no codes."""
    network = model.network
    if model.recipe is TextRecipe.CNN:
        return {"spaCy's pipe": lambda: list(network.pipeline.pipe(texts))}
    import torch
    from transformers import PreTrainedTokenizerFast, pipeline

    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=network.tokenizer,
        model_max_length=512,
        pad_token=network.tokenizer.id_to_token(network.model.config.pad_token_id),
        model_input_names=["input_ids", "attention_mask"],
    )
    tagger = pipeline(
        "token-classification",
        network.model,
        tokenizer=tokenizer,
        aggregation_strategy="simple",
        stride=32,
        device="cpu",
    )

    def at_our_precision() -> object:
        with torch.autocast("cpu", network.dtype, enabled=network.dtype != torch.float32):
            return tagger(texts)

    return {"the pipeline": lambda: tagger(texts), f"the same in {network.dtype}": at_our_precision}


def cpu_s(job: Callable[[], object]) -> float:
    start_s = time.process_time()
    job()
    return time.process_time() - start_s


def measure(model: str, notes: str) -> None:
    """In a process of its own, for the peak of memory. The time is without loading the model."""
    import resource

    starts_s: list[float] = []
    with concord.reporting(lambda *_: starts_s.append(time.process_time()), lambda _: None):
        concord.detect_text(notes, model, Path(notes).with_name("out.jsonl"), device="cpu")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([time.process_time() - starts_s[0], peak / 1024]))


def main(path: str, count: str = "100") -> None:
    texts = [note.text for note in abstracts("train")]
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in (int(count), 10 * int(count)):
            tasks = ({"text": text} for text in islice(cycle(texts), size))
            notes = write_tasks(tasks, Path(scratch, "notes.jsonl"))
            own = [sys.executable, "-m", __spec__.name, "--measure", path, str(notes)]
            figures.append(json.loads(subprocess.check_output(own)))
            print("{:,} notes: {:.1f} s, {:.0f} MB".format(size, *figures[-1]), flush=True)
    verdict("Ten times the notes, times as long", figures[1][0] / figures[0][0], at_most=11)
    verdict("Ten times the notes, times the memory", figures[1][1] / figures[0][1], at_most=1.05)

    model, texts = load_model(Path(path), "cpu"), texts[: int(count)]
    codebook = Codebook(model.codes)
    jobs = {"Concord": lambda: list(mark_notes(model, map(MarkedText, texts), codebook))}
    jobs |= pipelines(load_model(Path(path), "cpu"), texts)
    rounds = [{name: cpu_s(job) for name, job in jobs.items()} for _ in range(2)]
    best_s = {name: min(own[name] for own in rounds) for name in jobs}
    ours_s = best_s.pop("Concord")
    for name, theirs_s in best_s.items():
        verdict(f"{ours_s:.1f} s, as a share of {name}", ours_s / theirs_s, at_most=1)


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1] == "--measure" else main(*sys.argv[1:])
