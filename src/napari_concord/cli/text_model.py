"""`concord text-train` and `concord text-detect`: a model that marks spans in notes."""

import math
from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import cell, notice, print_json, progress_bar
from napari_concord.cli._options import AsJson, Device, Seed
from napari_concord.cli._text_options import (
    TEXT_MODEL_PANEL,
    AssistedText,
    DocumentKey,
    Lookup,
    SpanFiles,
    SpanPattern,
    TextModels,
)
from napari_concord.model.words import counted

app = typer.Typer()


@app.command("text-train", rich_help_panel=TEXT_MODEL_PANEL)
def text_train(
    files: SpanFiles,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="MODEL", help="The model, as model.safetensors."),
    ],
    validation: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Measure the model on these; by default on a fifth of the rest. Can be repeated.",
        ),
    ] = None,
    recipe: Annotated[
        str, typer.Option(help="transformer, or cnn, which is quicker and needs no download.")
    ] = "transformer",
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FOLDER",
            help="The pretrained transformer, on huggingface.co or here; by default DistilBERT.",
        ),
    ] = None,
    rater: Annotated[
        str | None, typer.Option(help="Learn from this rater, and not from the majority.")
    ] = None,
    pattern: SpanPattern = None,
    models: TextModels = None,
    assisted: AssistedText = None,
    document_key: DocumentKey = None,
    epochs: Annotated[int | None, typer.Option(help="Passes through the notes.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Shorten the run to fit this time.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train a model to mark spans. After an interruption, the same command resumes."""
    from napari_concord.agreement.json_values import json_value
    from napari_concord.api.text_model import train_text

    with progress_bar("Training"):
        done = train_text(
            files,
            output,
            validation=validation or (),
            recipe=recipe,
            encoder=encoder,
            rater=rater,
            pattern=pattern,
            models=models or (),
            assisted=assisted or (),
            document_key=document_key,
            epochs=epochs,
            minutes=minutes,
            seed=seed,
            device=device,
        )
    if as_json:
        print_json(json_value(done))
    else:
        bounds = f"95% interval {done.low:.3f}–{done.high:.3f}"
        print(
            f"Learnt {counted(done.spans, 'span')} with {counted(len(done.labels), 'label')} from "
            f"{counted(done.training_documents, 'document')}, in {done.seconds / 60:.1f} minutes.\n"
            f"On {counted(done.validation_documents, 'validation document')}, span F1 is "
            f"{cell(done.f1)} ({'too few for an interval' if math.isnan(done.low) else bounds}), "
            f"with precision {cell(done.precision)} and recall {cell(done.recall)}."
        )
        if len(done.labels) > 1:
            print(f"Where the label must agree too, F1 is {cell(done.label_f1)}.")
        if not math.isnan(done.right_code):
            print(f"Of the rightly found spans, {done.right_code:.0%} have the right code.")
    notice(f"Wrote {output}. It may hold phrases from the notes, so guard it as you do those.")


@app.command("text-detect", rich_help_panel=TEXT_MODEL_PANEL)
def text_detect(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE|FOLDER...", help="Notes, as .txt files, JSONL or PubTator files."
        ),
    ],
    model: Annotated[Path, typer.Option(help="A model from `concord text-train`.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .jsonl file, or for brat a new folder.")
    ],
    lookup: Lookup = None,
    format: Annotated[
        str,
        typer.Option(help="jsonl for `concord text`; prodigy, doccano or brat, to be corrected."),
    ] = "jsonl",
    least_sure_first: Annotated[
        bool,
        typer.Option("--least-sure-first", help="Begin with the notes that it is least sure of."),
    ] = False,
    guess: Annotated[
        bool, typer.Option(help="Give an unknown phrase the code of the nearest known one.")
    ] = True,
    device: Device = "auto",
) -> None:
    """Mark spans in new notes, with a score and a code for each."""
    from napari_concord.api.text_model import detect_text

    with progress_bar("Marking"):
        done = detect_text(
            files,
            model,
            output,
            lookup=lookup,
            format=format,
            least_sure_first=least_sure_first,
            guess=guess,
            device=device,
        )
    codes = f" Spans with a code: {done.codes:,}, of which guessed: {done.guesses:,}."
    notice(
        f"Wrote {output}, with {counted(done.spans, 'span')} in {counted(done.notes, 'note')}."
        + codes * bool(done.codes)
    )
