"""Training a text annotator, and marking new notes with it."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from napari_concord.agreement.intervals import APPROXIMATE_BELOW
from napari_concord.api.arguments import Names, Paths, chosen, name_list, path_list
from napari_concord.api.text import check_text_target
from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.messages import Remedy
from napari_concord.model.progress import no_progress
from napari_concord.model.reporting import current_progress, tell
from napari_concord.model.words import counted
from napari_concord.text.corpus import read_corpus
from napari_concord.text.lookup import read_lookup
from napari_concord.text.majority import VotedDocument, voted_documents
from napari_concord.text.new_notes import note_files, read_notes
from napari_concord.text.notes import MarkedText
from napari_concord.text.raters import among
from napari_concord.text_model.codes import Codebook
from napari_concord.text_model.marking import mark_notes
from napari_concord.text_model.model_file import TextModel, load_model
from napari_concord.text_model.recipes import DEFAULT_ENCODER, TextRecipe
from napari_concord.text_model.splitting import has_spans, held_apart, without_repeats
from napari_concord.text_model.training import TextSettings, train
from napari_concord.text_model.writing import NotesFormat, span_fields, write_notes

File = str | os.PathLike[str]

MAX_EPOCHS = 1000
_SPAN_COLUMNS = (
    "note start end text label score code concept guess guessed_from long_form".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class TextTraining:
    """What `train_text` did. The figures are by exact spans, on the validation documents."""

    labels: list[str]
    training_documents: int
    validation_documents: int
    spans: int  # that it learnt from
    unlearnt: dict[str, int]  # how many it could not, by cause
    epochs: float
    seconds: float
    f1: float  # with the labels as one
    low: float  # of its 95% interval, which is NaN under three documents
    high: float
    precision: float
    recall: float
    label_f1: float  # where span and label must both agree
    right_code: float  # the share among rightly found spans; NaN if they have no codes


def train_text(
    paths: Paths,
    output: File,
    *,
    validation: Paths = (),
    recipe: str = "transformer",
    encoder: File | None = None,
    rater: str | None = None,
    pattern: str | None = None,
    models: Names = (),
    assisted: Names = (),
    document_key: str | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: str = "auto",
) -> TextTraining:
    """Learn to mark spans from the files that `score_text` reads, and write the model.

    It learns from the people's majority, or from one `rater`. Without `validation` files, a fifth
    of the documents are held apart. `recipe` is "transformer", whose `encoder` is a name on the
    Hugging Face hub or a folder, or "cnn". After an interruption, the same call resumes.
    """
    require_extra("text", "Training a text model")
    settings = _settings(recipe, encoder, epochs, minutes, seed)
    files, held_files, target = path_list(paths), path_list(validation), Path(output)
    check_text_target(target, [*files, *held_files])

    model_names, declared = name_list(models), name_list(assisted)

    def documents(given: list[str | Path], is_whole: bool) -> list[VotedDocument]:
        own = list(map(Path, given))
        corpus = read_corpus(
            own, pattern, model_names, no_progress, declared, document_key, is_whole
        )
        tell(*corpus.notices)
        if rater and not is_whole and not among([rater], corpus.readings["rater"].unique()):
            tell(f"The validation files have no rater '{rater}', so their majority is taken.")
            return voted_documents(corpus)
        return voted_documents(corpus, rater)

    known = documents(files, True)
    _check_spans(known)
    split = (known, documents(held_files, False)) if held_files else held_apart(known, seed)
    notices: list[str] = []
    training, held = without_repeats(split, notices)
    _check_spans(training)
    tell(*notices, *_caveats(training, held))
    outcome = asdict(train(training, held, target, settings, minutes, device, current_progress()))
    outcome |= {"training_documents": len(training), "validation_documents": len(held)}
    return TextTraining(**outcome.pop("accuracy"), **outcome)


def _settings(
    recipe: str, encoder: File | None, epochs: int | None, minutes: float | None, seed: int
) -> TextSettings:
    kind = chosen(TextRecipe, recipe.lower(), "recipe")
    if kind is TextRecipe.CNN and encoder:
        raise ConcordError(
            "The convolutional recipe has no encoder.",
            Remedy("Leave out --encoder or --recipe.", "", "encoder"),
        )
    if epochs is not None and not 1 <= epochs <= MAX_EPOCHS:
        raise ConcordError(f"The epochs must number from 1 to {MAX_EPOCHS:,}, not {epochs}.")
    if minutes is not None and not 0 < minutes < math.inf:
        raise ConcordError(f"The minutes must be a number above 0, not {minutes:g}.")
    if not 0 <= seed < 2**32:
        raise ConcordError(f"The seed must lie from 0 to {2**32 - 1:,}, not {seed}.")
    name = "" if kind is TextRecipe.CNN else os.fspath(encoder or DEFAULT_ENCODER)
    return TextSettings(kind, name, epochs, seed)


def _check_spans(documents: list[VotedDocument]) -> None:
    if any(map(has_spans, documents)):
        return
    if any(note.disputed for own in documents for note in own.notes):
        raise ConcordError(
            "There are no spans to learn from: no span was marked by most of its raters.",
            Remedy("Learn from one of them with --rater.", "", "rater"),
        )
    raise ConcordError(
        "There are no spans to learn from. Check that they were saved and exported, and that "
        "most raters marked them."
    )


def _caveats(training: list[VotedDocument], held: list[VotedDocument]) -> Iterator[str]:
    if disputed := sum(len(note.disputed) for own in (*training, *held) for note in own.notes):
        yield (
            "Spans that exactly half of their raters marked are neither taught nor counted: "
            f"{disputed:,}."
        )
    if assisted := sum(own.assisted for own in held):
        yield (
            f"Corrections of a pre-fill are among the validation documents ({assisted:,} of "
            f"{len(held):,}), which flatters the F1."
        )
    if not any(map(has_spans, held)):
        yield "The validation documents have no spans, so the F1 says nothing."
    elif len(held) < APPROXIMATE_BELOW:
        yield f"With {counted(len(held), 'validation document')}, the F1 is only approximate."


@dataclass(frozen=True)
class TextDetection:
    """How much `detect_text` wrote."""

    notes: int
    spans: int
    codes: int  # spans with a code
    guesses: int  # those whose code is a guess


def detect_text(
    paths: Paths,
    model: File,
    output: File,
    *,
    lookup: File | None = None,
    format: str = "jsonl",
    least_sure_first: bool = False,
    guess: bool = True,
    device: str = "auto",
) -> TextDetection:
    """Mark the notes in text, JSONL and PubTator files or folders, and write them to `output`.

    `format` is "jsonl", which `score_text` reads, or "prodigy", "doccano" or "brat" (a folder), for
    people to correct. `lookup` is a table of phrase, concept and code. With `guess`, a phrase that
    is not known takes the code of the nearest one that is.
    """
    require_extra("text", "Marking text")
    layout, target = chosen(NotesFormat, format.lower(), "format"), Path(output)
    given, notices = path_list(paths), list[str]()
    files = note_files(list(map(Path, given)), notices)
    if layout is not NotesFormat.BRAT:
        if target.suffix.lower() != ".jsonl":
            folder = Remedy("For a folder, give --format brat.", "", "format")
            raise ConcordError(f"{target} must end in .jsonl.", folder)
        check_text_target(target, [*files, model, lookup])
    progress, position = current_progress(), [0, 1]

    def reached(done: int, total: int) -> None:
        position[:] = done, total

    loaded, codebook = _opened(model, lookup, device)
    tell(*notices)
    notes = read_notes(files, reached)
    marked = mark_notes(loaded, notes, codebook, guess, lambda: progress(*position))
    tally = dict.fromkeys(("notes", "spans", "codes", "guesses", "trained_on"), 0)

    def counting() -> Iterator[MarkedText]:
        for note in marked:
            tally["notes"] += 1
            tally["trained_on"] += note.trained_on
            tally["spans"] += len(note.spans)
            tally["codes"] += sum(span.code is not None for span in note.spans)
            tally["guesses"] += sum(span.guessed_from is not None for span in note.spans)
            yield note
        if not tally["notes"]:
            raise ConcordError(f"There are no notes in {next(iter(files))}.")

    tell(*write_notes(counting(), target, layout, Path(model).stem, least_sure_first))
    if known := tally.pop("trained_on"):
        tell(
            f"The model learnt from {known:,} of these {counted(tally['notes'], 'note')}, so it "
            "will look better on those than it is."
        )
    return TextDetection(**tally)


def mark_text(
    texts: str | Iterable[str],
    model: File,
    *,
    lookup: File | None = None,
    guess: bool = True,
    device: str = "auto",
) -> pd.DataFrame:
    """As `detect_text`, for notes in memory: a row for each span, with `note` counted from 0."""
    require_extra("text", "Marking text")
    notes = [MarkedText(text) for text in ([texts] if isinstance(texts, str) else texts)]
    if wrong := [number for number, note in enumerate(notes) if not isinstance(note.text, str)]:
        raise ConcordError(f"Note {wrong[0]} is {notes[wrong[0]].text!r:.40}, which is not text.")
    loaded, codebook = _opened(model, lookup, device)
    progress, done = current_progress(), list[MarkedText]()
    for note in mark_notes(loaded, notes, codebook, guess, lambda: progress(len(done), len(notes))):
        done.append(note)
    rows = [
        {"note": number} | span_fields(span, note.text)
        for number, note in enumerate(done)
        for span in note.spans
    ]
    table = pd.DataFrame(rows, columns=_SPAN_COLUMNS)
    return table.assign(guess=table["guessed_from"].notna())


def _opened(model: File, lookup: File | None, device: str) -> tuple[TextModel, Codebook]:
    notices: list[str] = []
    table = read_lookup(Path(lookup), notices) if lookup else None
    loaded = load_model(Path(model), device)
    tell(*notices)
    return loaded, Codebook(loaded.codes, table)
