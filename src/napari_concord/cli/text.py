"""`concord text`: agreement on spans marked in notes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._console import notice, print_json, progress_bar
from napari_concord.cli._options import AGREEMENT_PANEL, AsJson
from napari_concord.model.errors import ConcordError

if TYPE_CHECKING:
    from napari_concord.text.scoring import TextScores

app = typer.Typer()

_PAGES, _TABLES = (".html", ".htm"), (".csv", ".tsv")
_PAIRS_SHOWN = 50
_PHRASES_SHOWN = 20


@app.command(rich_help_panel=AGREEMENT_PANEL)
def text(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE|FOLDER...",
            help="Prodigy JSONL files, or brat folders with one subfolder for each rater.",
        ),
    ],
    pattern: Annotated[
        str | None,
        typer.Option(help="Take rounds and raters from each path, as in 'round{round}/{rater}'."),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--as-model", metavar="RATER", help="This rater is a model. Can be repeated."),
    ] = None,
    lookup: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A table of phrase, concept and code, to add codes."),
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="Write the report (.html), or the spans with their codes (.csv). Can be repeated.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure agreement on spans marked in text, between people and against models."""
    from napari_concord.text.scoring import score_text

    for output in outputs or ():
        _check_output(output, lookup)
    with progress_bar("Comparing") as progress:
        scores = score_text(
            files, pattern=pattern, models=models or (), lookup=lookup, progress=progress
        )
    for output in outputs or ():
        _write(scores, output)
    if as_json:
        print_json(scores.to_dict())
    else:
        _print(scores)
    notice(*(f"Note: {line}" for line in scores.notices), *(f"Wrote {o}." for o in outputs or ()))
    if lookup and not outputs:
        notice("To export the spans with their concepts and codes, add -o spans.csv.")


def _check_output(output: Path, lookup: Path | None) -> None:
    if output.suffix.lower() not in (*_PAGES, *_TABLES):
        raise ConcordError(f"{output} must end in .html for the report, or in .csv for the spans.")
    if lookup and os.path.realpath(output) == os.path.realpath(lookup):
        raise ConcordError(f"{output} is the look-up table. Write the spans to another name.")
    if not os.path.isdir(output.parent):  # noqa: PTH112 (pathlib's raises on an overlong name)
        raise ConcordError(f"Cannot write {output}: there is no folder {output.parent}.")


def _write(scores: "TextScores", output: Path) -> None:
    if output.suffix.lower() in _TABLES:
        from napari_concord.formats.spreadsheet import write_csv

        write_csv(scores.spans, output, "\t" if output.suffix.lower() == ".tsv" else ",")
    else:
        from napari_concord.report.text import write_text_report

        with progress_bar("Writing the report") as progress:
            write_text_report(scores, output, progress)


def _print(scores: "TextScores") -> None:
    from napari_concord.agreement.pairs import HUMAN_HUMAN, HUMAN_MODEL
    from napari_concord.agreement.summary import PAIRS_CAVEAT
    from napari_concord.cli._score_sections import anova_table, print_frame
    from napari_concord.text.scoring import UNDEFINED

    pairs, kinds = scores.pairs, set(scores.pairs["kind"])
    rounds = ["round"] * (scores.raters["round"].nunique() > 1)
    print_frame(scores.raters[["rater", *rounds, "kind", "screens", "empty", "spans"]], "Raters")
    worst = pairs.sort_values("span_concordance", kind="stable").head(_PAIRS_SHOWN).sort_index()
    cut = f" (the {len(worst)} least concordant of {len(pairs):,} pairs; --json lists all)"
    for task in scores.tasks:
        names = {f"{task}_concordance": "concordance", f"{task}_kappa": "kappa", f"{task}_f1": "F1"}
        table = worst[["first", "second", *rounds, "screens", *names]].rename(columns=names)
        print_frame(table, f"{task.capitalize()} task{cut * (len(worst) < len(pairs))}")
    if pairs[scores.measures].isna().any(axis=None):
        print(f"\n{UNDEFINED}")

    compared = {}
    if pairs["round"].nunique() > 1 and HUMAN_HUMAN in kinds:
        compared["Pairs of people by round, mean ± SD"] = scores.by_round
    if {HUMAN_HUMAN, HUMAN_MODEL} <= kinds:
        compared["People and models, mean ± SD"] = scores.by_kind
    for title, tests in compared.items():
        print_frame(anova_table(tests), title)
    if compared:
        print(PAIRS_CAVEAT)
    elif len(pairs) > 1:
        print_frame(anova_table(scores.by_kind).iloc[:, :-1], "Mean ± SD over the pairs")

    if len(unknown := scores.unknown_phrases):
        shown = unknown.head(_PHRASES_SHOWN)
        more = f" ({len(shown)} of {len(unknown):,}; --json lists all)" * (
            len(shown) < len(unknown)
        )
        print_frame(shown, f"Phrases that the look-up table does not know{more}")
