"""`concord score`: agreement in a study or in tables, with no window."""

from enum import StrEnum
from typing import Annotated

import typer

from napari_concord.cli._console import notice, print_json, progress_bar
from napari_concord.cli._format_options import ClassMap, ImageName, InputFormat, Pattern, class_map
from napari_concord.cli._options import (
    AGREEMENT_PANEL,
    Anchor,
    AsJson,
    Assisted,
    Classes,
    Models,
    Mpp,
    Quorum,
    RadiusUm,
    Round,
    Seed,
    SourcesArg,
    class_names,
)

app = typer.Typer()


class Analysis(StrEnum):
    """What `--with` can add."""

    KAPPA_ALL = "kappa-all"
    DISTRIBUTION = "distribution"
    CHANCE = "chance"
    RADIUS_CURVE = "radius-curve"
    ANCHOR_CHECK = "anchor-check"
    DRIFT = "drift"
    PAIRS = "pairs"
    ROUNDS = "rounds"
    INTRA_RATER = "intra-rater"
    ASSISTANCE = "assistance"
    ALL = "all"


Analyses = Annotated[
    list[Analysis] | None,
    typer.Option(
        "--with",
        metavar="ANALYSIS",
        case_sensitive=False,
        help=f"Add one of: {', '.join(Analysis)}. Can be repeated.",
    ),
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
def score(
    sources: SourcesArg,
    mpp: Mpp = None,
    radius_um: RadiusUm = None,
    anchor: Anchor = None,
    as_json: AsJson = False,
    analyses: Analyses = None,
    round: Round = None,
    assisted: Assisted = None,
    classes: Classes = None,
    merges: ClassMap = None,
    models: Models = None,
    quorum: Quorum = None,
    seed: Seed = 0,
    image: ImageName = None,
    pattern: Pattern = None,
    format: InputFormat = None,
) -> None:
    """Score each rater against an anchor, or against the majority with `--anchor consensus`."""
    from napari_concord.cli._score_sheet import ScoreSheet
    from napari_concord.formats import ReadOptions
    from napari_concord.store.sources import load_readings
    from napari_concord.store.terms import Terms, scored

    options = ReadOptions(
        mpp=mpp, image=image, pattern=pattern, format=format, rater_from_file_name=True
    )
    with progress_bar("Reading") as progress:
        loaded = load_readings(sources, options, progress)
    terms = Terms(
        anchor,
        radius_um,
        round,
        assisted,
        quorum,
        class_names(classes),
        class_map(merges),
        models or (),
    )
    with progress_bar("Scoring") as progress:
        readings, scores = scored(loaded, terms, progress)
    asked = list(Analysis) if Analysis.ALL in (analyses or ()) else analyses or []
    sheet = ScoreSheet(readings, scores, seed, asked, both_kinds=assisted is None)
    if as_json:
        print_json(sheet.to_dict())
    else:
        sheet.print()
    notice(*(f"Note: {line}" for line in (*loaded.notices, *sheet.notices)))
