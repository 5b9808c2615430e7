"""`concord experiment`: whether fewer, better raters give a better detector."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from napari_concord.model.errors import ConcordError

if TYPE_CHECKING:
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
    from napari_concord.api.report import write_report
    from napari_concord.api.study import Study
    from napari_concord.model.outputs import check_output
    from napari_concord.render.html import check_destination

    design: dict[str, Any] = {"by": by, "seeds": seeds, "steps": steps, "recipe": recipe}
    design |= {"compare": [_pair(text) for text in compare]} if compare else {}
    with Study(location) as study:
        folder = folder or study.experiment_folder
        if output:
            check_output(output)
            check_destination(output, folder_to_come=folder)
        if dry_run:
            with progress_bar("Checking"):
                plan = study.plan_experiment(with_test=with_test, **design)
            print_json({"plan": plan}) if as_json else print(plan)
            return
        with progress_bar("Training"):
            results = study.experiment(
                folder, init=init, with_test=with_test, device=device, **design
            )
        if results is None:
            return
        _print(results, as_json)
        report = output or folder / "report.html"
        with progress_bar("Writing the report"):
            write_report(study, report)
    notice(f"Wrote {report}.")


def _pair(text: str) -> tuple[str, str]:
    first, comma, second = text.partition(",")
    if not comma:
        raise ConcordError(f"--compare '{text}' needs two groups, as in --compare p10-100,p0-100.")
    return first, second


def _print(results: "Results", as_json: bool) -> None:
    from napari_concord.agreement.json_values import json_value
    from napari_concord.experiment.verdicts import tests_table, verdicts

    summary, tests, found = results.summary, tests_table(results), verdicts(results)
    if as_json:
        tests = tests.assign(verdict=[each.headline for each in found])
        tables = {"groups": summary.reset_index(), "runs": results.runs, "tests": tests}
        print_json(json_value({"by": results.by, **tables, "methods": results.methods}))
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
