"""Two people against each other, and each against a model, on summaries of neurology trials.

python -m benchmarks.text_neuro FOLDER [--recipe transformer] [--folds 5]

Each summary is marked by the model of the fold that left it out. FOLDER keeps the folds' results,
so an interrupted run goes on.
"""

import argparse
import json
import random
from pathlib import Path

import napari_concord as concord
from benchmarks.text_accuracy import TEXT_DATA
from napari_concord.simulate.notes import write_tasks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipe", default="cnn")
    parser.add_argument("--folds", type=int, default=5)
    given = parser.parse_args()
    people = sorted((TEXT_DATA / "neuro").glob("*.jsonl"))
    tasks = [json.loads(line) for file in people for line in file.read_bytes().splitlines()]
    trials = sorted({task["nct_id"] for task in tasks})
    random.Random(0).shuffle(trials)

    outputs = [given.folder / f"fold{fold}" / "marked.jsonl" for fold in range(given.folds)]
    for fold, output in enumerate(outputs):
        if not output.exists():
            held, model = trials[fold :: given.folds], output.with_name("model.safetensors")
            rest = (task for task in tasks if task["nct_id"] not in held)
            training = write_tasks(rest, output.with_name("training.jsonl"))
            own = [task for task in tasks if task["nct_id"] in held]
            validation = write_tasks(own, output.with_name("validation.jsonl"))
            concord.train_text(training, model, validation=validation, recipe=given.recipe)
            notes = ({"text": text} for text in dict.fromkeys(task["text"] for task in own))
            concord.detect_text(write_tasks(notes, output.with_name("notes.jsonl")), model, output)
    marked = given.folder / "model.jsonl"
    marked.write_bytes(b"".join(output.read_bytes() for output in outputs))

    scores = concord.score_text([*people, marked], models="model")
    print(scores.pairs.round(3).to_string(), scores.intervals.round(3).to_string(), sep="\n")
    print(scores.non_inferiority.drop(columns="text").round(3).to_string())


if __name__ == "__main__":
    main()
