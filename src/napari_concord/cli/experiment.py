"""`concord experiment`: whether fewer, better raters give a better detector."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._console import notice, print_json, print_table, progress_bar
from napari_concord.cli._options import (
    DETECTOR_PANEL,
    AsJson,
    Device,
    Init,
    RecipeName,
    Steps,
    StudyArg,
)
from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.words import counted

if TYPE_CHECKING:
    from napari_concord.experiment.design import Design
    from napari_concord.experiment.results import Results

app = typer.Typer()


@app.command(rich_help_panel=DETECTOR_PANEL)
def experiment(
    location: StudyArg,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The report to write; by default in --folder."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--folder", help="Where the models are kept; by default STUDY.experiment."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option("--by", help="Score per organ, patient, slide, patch or another attribute."),
    ] = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            "--compare",
            metavar="GROUP,GROUP",
            help="Two groups to compare, in place of the paper's three pairs. Can be repeated.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option("--seeds", min=1, max=100, help="Models per group.")] = 3,
    steps: Steps = None,
    recipe: RecipeName = "default",
    init: Init = "imagenet",
    with_test: Annotated[
        bool, typer.Option("--with-test", help="Score on the test set as well.")
    ] = False,
    device: Device = "auto",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the study and show the plan; train nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a detector on each conformity group, and compare them. Run it again to resume."""
    from napari_concord.agreement.groups import PAPER_COMPARISONS
    from napari_concord.detector.recipes import named_recipe
    from napari_concord.experiment.design import design_experiment
    from napari_concord.experiment.results import store_results
    from napari_concord.report.page import check_destination
    from napari_concord.report.writing import write_report
    from napari_concord.store import Study

    chosen = named_recipe(recipe)
    chosen = replace(chosen, steps=steps or chosen.steps)
    pairs = [_pair(text) for text in compare] if compare else PAPER_COMPARISONS
    with Study(location) as study:
        design = design_experiment(study, by, pairs, with_test)
        stem = study.database.path or Path(f"study-{study.uuid[:8]}")
        folder = folder or stem.with_suffix(".experiment")
        if output:
            # The folder is yet to be made.
            check_destination(Path(output.name) if output.parent == folder else output)
        plan = _plan(design, seeds, chosen.steps)
        if dry_run:
            notice(*design.notices)
            print_json({"plan": plan}) if as_json else print(plan)
            return
        require_extra("detector", "The experiment")
        from napari_concord.detector.devices import rank_and_count
        from napari_concord.detector.training import TrainingOptions
        from napari_concord.experiment.runs import run_experiment

        if rank_and_count()[0] == 0:
            notice(plan, *design.notices)
        options = TrainingOptions(chosen, init=init, device=device)
        with progress_bar("Training") as progress:
            results = run_experiment(design, folder, options, seeds, progress, notice)
        if results is None:
            return
        store_results(study, results)
        _print(results, as_json)
        with progress_bar("Writing the report") as progress:
            written = write_report(study, output or folder / "report.html", progress=progress)
    notice(f"Wrote {written.path}.")


def _pair(text: str) -> tuple[str, str]:
    first, comma, second = text.partition(",")
    if not comma:
        raise ConcordError(f"--compare '{text}' needs two groups, as in --compare p10-100,p0-100.")
    return first, second


def _plan(design: "Design", seeds: int, steps: int) -> str:
    return (
        f"{len(design.data)} groups × {counted(seeds, 'seed')}, each trained for {steps:,} steps, "
        f"and scored on {len(design.scored):,} patches in {len(set(design.strata)):,} strata by "
        f"{design.by}."
    )


def _print(results: "Results", as_json: bool) -> None:
    from napari_concord.agreement.json_values import plain
    from napari_concord.experiment.verdicts import tests_table, verdicts

    summary, tests, found = results.summary, tests_table(results), verdicts(results)
    if as_json:
        tests = tests.assign(verdict=[each.headline for each in found])
        parts = {"groups": summary.reset_index(), "runs": results.runs, "tests": tests}
        print_json(plain({"by": results.by, **parts, "methods": results.methods}))
        return
    totals = {"mean": "mf1", "SD over seeds": "seed_sd", "patches": "patches", "hours": "hours"}
    rows = [*results.table.itertuples(), *((name, *summary[own]) for name, own in totals.items())]
    print_table((results.by, *summary.index), rows)
    header = ("first", "second", "change in mF1", "p, normal", "p, exact", "p, exact with ties")
    p_values = tests.filter(regex="^p_").map("{:.3g}".format, na_action="ignore")
    shown = tests[["first", "second", "difference"]].join(p_values)
    print_table(header, shown.itertuples(index=False), f"Wilcoxon tests, paired by {results.by}")
    for each in found:
        print(f"\n{each.headline}", *each.evidence, sep="\n  ")
