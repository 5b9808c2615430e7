"""Reading notes for a model to mark, one at a time. Spans that they already have are left."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from napari_concord.formats.inputs import MAX_TABLE_BYTES, opening
from napari_concord.formats.pattern import files_under, name_from_path
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.model.words import listed
from napari_concord.text.brat import read_whole
from napari_concord.text.notes import MarkedText
from napari_concord.text.prefill import BRAT_MARK
from napari_concord.text.prodigy import document_of, tasks_in
from napari_concord.text.pubtator import pubtator_texts
from napari_concord.text.sources import BRAT, PRODIGY, is_pubtator

SUFFIXES = (".txt", PRODIGY, ".pubtator")
_TASKS = (PRODIGY, ".json", ".ndjson")
_OF_BRAT = (BRAT, ".conf")


def note_files(paths: Sequence[Path], notices: list[str]) -> dict[Path, str]:
    """Each file, in order, with its name below the folder that was given."""
    files: dict[Path, str] = {}
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (pathlib's raises on an overlong name)
            own = path.with_suffix(".txt") if path.suffix.lower() == BRAT else path
            files.setdefault(own, name_from_path(own.stem))
            continue
        inside = [file for file in files_under(path) if file.name != BRAT_MARK]
        if not (notes := [file for file in inside if file.suffix.lower() in SUFFIXES]):
            raise ConcordError(
                f"{path} holds no notes. Those are files ending in {listed(SUFFIXES)}."
            )
        if rest := [file for file in inside if file.suffix.lower() not in (*SUFFIXES, *_OF_BRAT)]:
            notices.append(f"Files that are not text were passed over: {listed(rest, most=3)}.")
        for file in notes:
            name = file.relative_to(path).with_suffix("").as_posix()
            files.setdefault(file, name_from_path(name))
    if not files:
        raise ConcordError("No file of notes was given.")
    return files


def read_notes(files: dict[Path, str], progress: Progress) -> Iterator[MarkedText]:
    """Progress is in bytes. A file that is not there is refused before any note is given."""
    sizes = []
    for path in files:
        with opening(path, MAX_TABLE_BYTES):
            sizes.append(path.stat().st_size)
    done, total = 0, sum(sizes)

    def reached(position: int) -> None:
        progress(done + position, total)

    for (path, name), size in zip(files.items(), sizes, strict=True):
        reached(0)
        yield from _notes_in(path, name, reached)
        done += size


def _notes_in(path: Path, name: str, reached: Callable[[int], None]) -> Iterator[MarkedText]:
    if path.suffix.lower() in _TASKS:
        for _, task in tasks_in(path, reached):
            yield MarkedText(task["text"], document_of(task), fields=task)
    elif is_pubtator(path) or path.suffix.lower() == ".pubtator":
        for own, text in pubtator_texts(path, reached):
            yield MarkedText(text, own)
    elif path.suffix.lower() in (".csv", ".tsv", ".rtf", ".html", ".xml", ".pdf"):
        raise ConcordError(
            f"{path} is not a plain note. Save each note as a .txt file, or all of them as "
            'JSONL, with {"text": "…"} on each line.'
        )
    elif "\0" in (text := read_whole(path)):
        raise ConcordError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    else:
        yield MarkedText(text, name)
