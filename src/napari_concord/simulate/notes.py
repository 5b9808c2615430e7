"""Simulated clinical notes, and simulated raters who mark the signs and symptoms in them."""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Task = dict[str, Any]
"""One screen as Prodigy exports it."""

_FINDINGS = (
    *(("gait ataxia", "SIGN"), ("ataxic", "SIGN"), ("resting tremor", "SIGN")),
    *(("left facial droop", "SIGN"), ("Déjerine sign", "SIGN"), ("brisk reflexes", "SIGN")),
    *(("headache", "SYMPTOM"), ("double vision", "SYMPTOM"), ("numb feet", "SYMPTOM")),
)
_OPENINGS = ("reports", "was seen with", "has a history of", "now shows")


def simulate_notes(screens: int, seed: int = 0) -> Iterator[Task]:
    """Distinct lines of notes with their true spans. About a third have none."""
    rng = random.Random(seed)
    for number in range(1, screens + 1):
        text = f"Patient {seed}-{number} {rng.choice(_OPENINGS)} "
        spans: list[dict[str, object]] = []
        for phrase, label in rng.sample(_FINDINGS, rng.randrange(3)):
            text += " and " * bool(spans)
            spans.append({"start": len(text), "end": len(text) + len(phrase), "label": label})
            text += phrase
        yield {"text": text + ("." if spans else "no complaints."), "spans": spans}


def mark_spans(
    tasks: Iterable[Task], labels: Sequence[str], error: float, seed: int
) -> Iterator[Task]:
    """A rater's answers. Each of four errors has the chance `error`.

    They are: missing a span, dropping its first word, picking its label at random, and marking
    the screen's first word.
    """
    rng = random.Random(seed)
    for task in tasks:
        text, spans = task["text"], []
        for true in task.get("spans", ()):
            start, end, label = true["start"], true["end"], true["label"]
            if rng.random() < error:
                continue
            if rng.random() < error:
                start += text[start : end - 1].find(" ") + 1
            if rng.random() < error:
                label = rng.choice(labels)
            spans.append({"start": start, "end": end, "label": label})
        if rng.random() < error and all(span["start"] for span in spans):
            first_word = text.partition(" ")[0]
            spans.insert(0, {"start": 0, "end": len(first_word), "label": rng.choice(labels)})
        yield task | {"spans": spans, "answer": task.get("answer", "accept")}


def write_tasks(tasks: Iterable[Task], path: Path) -> Path:
    """Write Prodigy's JSONL, making the folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(task) + "\n" for task in tasks)
    return path
