"""Marked notes as Concord scores them, and as Prodigy, doccano and brat open them."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

from napari_concord.model.files import file_name, new_folder, replacing
from napari_concord.model.places import long_path
from napari_concord.model.words import listed
from napari_concord.text.doccano import holds_spans
from napari_concord.text.notes import MarkedText, Span
from napari_concord.text.prefill import BRAT_NOTE, PREFILLED_BY, TRAINED_ON, write_brat_mark
from napari_concord.text_model.words import split_words

Task = dict[str, Any]

# What a task said about an earlier reading of the note.
_OF_A_READING = (
    *("text", "data", "spans", "tokens", "label", "labels", "entities", "relations", "Comments"),
    *("answer", "accept", "cats", "meta", PREFILLED_BY, TRAINED_ON),
)
_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_NAME_BYTES = 150


class NotesFormat(StrEnum):
    JSONL = "jsonl"
    PRODIGY = "prodigy"
    DOCCANO = "doccano"
    BRAT = "brat"


def write_notes(
    notes: Iterable[MarkedText], path: Path, layout: NotesFormat, model: str, least_sure_first: bool
) -> list[str]:
    """Nothing is at `path` until all is written. Returns notices."""
    notices: list[str] = []
    with (new_folder if layout is NotesFormat.BRAT else replacing)(path) as draft:
        tasks: Iterable[Task] = (task_of(note, model) for note in notes)
        if least_sure_first:
            tasks = _by_certainty(tasks, draft.parent)
        if layout is NotesFormat.BRAT:
            _write_brat(tasks, draft, model, least_sure_first, notices)
            return notices
        if layout is NotesFormat.PRODIGY:
            tasks = map(_with_tokens, tasks)
        elif layout is NotesFormat.DOCCANO:
            tasks = _for_doccano(tasks, notices)
        with draft.open("wb") as file:
            file.writelines(map(_line, tasks))
    return notices


def task_of(note: MarkedText, model: str) -> Task:
    kept = {
        key: value
        for key, value in note.fields.items()
        if key == "_input_hash"
        or not (key in _OF_A_READING or key[:1] == "_" or holds_spans(value))
    }
    meta = dict(own) if isinstance(own := note.fields.get("meta"), dict) else {}
    meta.pop(TRAINED_ON, None)
    meta |= {"document": note.name} if note.name else {}
    meta |= {PREFILLED_BY: model, "certainty": round(note.certainty, 4)}
    meta |= {TRAINED_ON: True} if note.trained_on else {}
    spans = [span_fields(span, note.text) for span in note.spans]
    return {"text": note.text, "spans": spans, "meta": meta} | kept


def span_fields(span: Span, text: str) -> Task:
    fields = {
        "start": span.start,
        "end": span.end,
        "label": span.label,
        "score": round(span.score, 4),
        "text": text[span.start : span.end],
        "code": span.code,
        "concept": span.concept,
        "guess": None if span.code is None else span.guessed_from is not None,
        "guessed_from": span.guessed_from,
        "long_form": span.long_form,
    }
    return {key: value for key, value in fields.items() if value is not None}


def _line(task: Task) -> bytes:
    return json.dumps(task).encode() + b"\n"


def _by_certainty(tasks: Iterable[Task], folder: Path) -> Iterator[Task]:
    """They wait on the output's own disk, so that memory holds only their order."""
    with tempfile.TemporaryFile(dir=long_path(folder)) as waiting:
        places = []
        for task in tasks:
            places.append((task["meta"]["certainty"], waiting.tell()))
            waiting.write(_line(task))
        for _, place in sorted(places):
            waiting.seek(place)
            yield json.loads(waiting.readline())


def _with_tokens(task: Task) -> Task:
    """Prodigy would otherwise cut its own, and refuse a span that does not fit them."""
    text, words = task["text"], split_words(task["text"])
    line_ends = (found.span() for found in re.finditer("\n", text))
    places = sorted([*zip(words.starts, words.ends, strict=True), *line_ends])
    tokens = [
        {"text": text[start:end], "start": start, "end": end, "id": number}
        | {"ws": text[end : end + 1] in (" ", "\t", "\xa0")}
        for number, (start, end) in enumerate(places)
    ]
    starting = {start: number for number, (start, _) in enumerate(places)}
    ending = {end: number for number, (_, end) in enumerate(places)}
    spans = [
        span | {"token_start": starting[span["start"]], "token_end": ending[span["end"]]}
        for span in task["spans"]
    ]
    return task | {"spans": spans, "tokens": tokens}


def _for_doccano(tasks: Iterable[Task], notices: list[str]) -> Iterator[Task]:
    """doccano keeps every other key as metadata, and exports it beside the text."""
    empty = 0
    for task in tasks:
        if not task["text"]:
            empty += 1
            continue
        spans = [[span["start"], span["end"], span["label"]] for span in task.pop("spans")]
        yield task.pop("meta") | task | {"label": spans}
    if empty:
        notices.append(f"Empty notes were left out, since doccano refuses them: {empty:,}.")


def _write_brat(
    tasks: Iterable[Task], folder: Path, model: str, numbered: bool, notices: list[str]
) -> None:
    taken: set[str] = set()
    types: dict[str, str] = {}
    trained_on = []
    for number, task in enumerate(tasks, start=1):
        own = task["meta"].get("document")
        name = file_name(own) if isinstance(own, str) and own else f"note-{number:06}"
        name = name.encode()[:_NAME_BYTES].decode(errors="ignore")
        name = f"{number:06}-{name}" if numbered else name  # brat lists documents by name
        while name.casefold() in taken:
            name += f"-{number:06}"
        taken.add(name.casefold())
        trained_on += [name] * (TRAINED_ON in task["meta"])
        lines = []
        for count, span in enumerate(task["spans"], start=1):
            kind = types.setdefault(span["label"], re.sub(r"[^\w-]", "_", span["label"]))
            lines += _standoff(count, span, kind, model)
        (folder / f"{name}.txt").write_bytes(task["text"].encode())
        (folder / f"{name}.ann").write_bytes("".join(lines).encode())
    sections = [
        "[entities]",
        *sorted(set(types.values())),
        "[relations]",
        "[events]",
        "[attributes]",
    ]
    (folder / "annotation.conf").write_bytes("\n".join([*sections, ""]).encode())
    write_brat_mark(folder, model, trained_on)
    if changed := [label for label, kind in types.items() if kind != label]:
        notices.append(
            f"brat takes no spaces or signs in a label, so {listed(changed)} became "
            f"{listed(map(types.get, changed))}."
        )


def _standoff(number: int, span: Task, kind: str, model: str) -> list[str]:
    """As in brat itself, a span over several lines has a fragment on each."""
    parts = list(_LINE.finditer(span["text"]))
    offsets = ";".join(f"{span['start'] + p.start()} {span['start'] + p.end()}" for p in parts)
    remark = f"{BRAT_NOTE} {model}, score {span['score']:.2f}"
    if "code" in span:
        remark += f", code {span['code']}" + " (a guess)" * span["guess"]
    return [
        f"T{number}\t{kind} {offsets}\t{' '.join(part[0] for part in parts)}\n",
        f"#{number}\tAnnotatorNotes T{number}\t{' '.join(remark.split())}\n",
    ]
