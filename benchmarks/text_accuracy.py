"""Span F1 and right codes on the NCBI disease corpus.

python -m benchmarks.text_accuracy MODEL [--recipe cnn] [--on validation]

MODEL is trained first if it is not there. Tune with `--on validation` only.
"""

import argparse
import time
from pathlib import Path

import napari_concord as concord
from benchmarks.timing import verdict
from napari_concord.model.progress import no_progress
from napari_concord.text.corpus import read_corpus
from napari_concord.text.majority import voted_documents
from napari_concord.text.notes import MarkedText
from napari_concord.text_model.codes import Codebook
from napari_concord.text_model.marking import mark_notes
from napari_concord.text_model.model_file import load_model
from napari_concord.text_model.validation import accuracy

TEXT_DATA = Path(__file__).parents[2] / "shared" / "data" / "text"
NCBI = TEXT_DATA / "ncbi"
GOALS = {"transformer": 0.82, "cnn": 0.76}


def abstracts(name: str) -> list[MarkedText]:
    corpus = read_corpus([NCBI / f"{name}.txt"], None, (), no_progress)
    return [note for document in voted_documents(corpus) for note in document.notes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--recipe", choices=GOALS, default="transformer")
    parser.add_argument("--on", choices=["validation", "test"], default="test")
    given = parser.parse_args()
    if not given.model.exists():
        start_s = time.process_time()
        done = concord.train_text(
            NCBI / "train.txt", given.model, validation=NCBI / "validation.txt", recipe=given.recipe
        )
        print(f"Trained in {(time.process_time() - start_s) / 60:.1f} CPU-minutes: {done}")

    model, notes = load_model(given.model), abstracts(given.on)
    marked = mark_notes(model, notes, Codebook(model.codes))
    found = accuracy([[note] for note in notes], marked)
    print(f"On {len(notes)} {given.on} abstracts: {found}")
    verdict(f"Span F1, {model.recipe}", found.f1, at_least=GOALS[model.recipe])
    verdict("Right code, among rightly found spans", found.right_code, at_least=0.78)


if __name__ == "__main__":
    main()
