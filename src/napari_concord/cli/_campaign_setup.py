"""The commands that set a campaign up."""

from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._campaign_team import print_status
from napari_concord.cli._console import print_table, progress_bar
from napari_concord.cli._options import Seed, StudyArg
from napari_concord.model.errors import ConcordError

_SIZE = "A number of patches, or a share below 1."
_LEAST = "Give everyone at least so many controls."


def setup(
    study: StudyArg,
    raters: Annotated[list[str], typer.Argument(metavar="RATER...", help="The annotators.")],
    anchor: Annotated[str, typer.Option(help="The expert who reads every control.")],
    min_controls: Annotated[int, typer.Option(min=0, help=_LEAST)] = 20,
    pass_mark: Annotated[
        float | None, typer.Option(help="Have everyone pass a test first, such as with 0.7.")
    ] = None,
) -> None:
    """Start a blind campaign in one step, with the usual choices, and list what is left to do."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        with progress_bar("Setting up"):
            shares = opened.campaign.set_up(
                raters, anchor=anchor, min_controls=min_controls, pass_mark=pass_mark
            )
        if shares.each:
            print(opened.campaign.precision(shares.each))
        if pass_mark is not None:
            print(opened.qualification.preview())
        print()
        print_status(opened.campaign.status())


def split(
    study: StudyArg,
    control: Annotated[
        float | None, typer.Option(help=f"{_SIZE} By default a tenth, up to 150.")
    ] = None,
    validation: Annotated[float, typer.Option(help=_SIZE)] = 0.1,
    test: Annotated[float, typer.Option(help=_SIZE)] = 0.0,
    seed: Seed = 0,
    redo: Annotated[
        bool, typer.Option("--redo", help="Also split afresh what nobody has read or been sent.")
    ] = False,
) -> None:
    """Give each patch a set, keeping patients and slides together. The rest is for training."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Splitting"):
        sizes = opened.campaign.split(
            control=control, validation=validation, test=test, seed=seed, redo=redo
        )
    print(f"Patches: {sizes}.")


def controls(
    study: StudyArg,
    patches: Annotated[list[str] | None, typer.Argument(metavar="[PATCH]...")] = None,
    read_by: Annotated[
        str | None,
        typer.Option(
            help="Also what this rater has finished, but for validation and test patches."
        ),
    ] = None,
) -> None:
    """Make controls of chosen patches, such as those imported with an expert's points."""
    from napari_concord.api.study import Study

    with Study(study) as opened, progress_bar("Making controls"):
        sizes = opened.campaign.make_controls(patches or (), read_by=read_by)
    print(f"Patches: {sizes}.")


def guide(
    study: StudyArg,
    name: Annotated[str | None, typer.Argument(metavar="[CLASS]")] = None,
    definition: Annotated[str | None, typer.Option(help="What counts as this class.")] = None,
    picture: Annotated[
        list[Path] | None, typer.Option(help="Add a reference picture; may be repeated.")
    ] = None,
    caption: Annotated[str, typer.Option(help="Text under the new pictures.")] = "",
    clear_pictures: Annotated[
        bool, typer.Option("--clear-pictures", help="Remove the pictures that the class has.")
    ] = False,
) -> None:
    """Show the guideline, or set a class's definition and reference pictures."""
    from napari_concord.api.study import Study
    from napari_concord.api.study_base import store_of
    from napari_concord.api.transaction import all_or_nothing

    if name is None and (definition is not None or picture or clear_pictures):
        raise ConcordError("Name the class: concord campaign guide STUDY CLASS --definition …")
    with Study(study) as opened:
        if name is not None:
            with all_or_nothing(store_of(opened)):
                if definition is not None:
                    opened.change_class(name, definition=definition)
                opened.add_class_pictures(
                    name, picture or (), caption=caption, replace=clear_pictures
                )
        classes = opened.classes()[["class", "pictures", "definition"]]
    rows = [(own, pictures, text or None) for own, pictures, text in classes.to_numpy()]
    print_table(["Class", "Pictures", "Definition"], rows)


def plan(
    study: StudyArg,
    raters: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RATER]...", help="Who joins; at first, by default, all people."),
    ] = None,
    anchor: Annotated[str | None, typer.Option(help="The rater who reads every control.")] = None,
    control_rate: Annotated[
        float | None,
        typer.Option(help="The chance of a control next; at first 0.1."),
    ] = None,
    onboarding: Annotated[
        int | None, typer.Option(help="How many controls open each queue; at first 0.")
    ] = None,
    repeat_rate: Annotated[
        float | None, typer.Option(help="The share of patches that come twice; at first 0.")
    ] = None,
    readers: Annotated[
        str | None,
        typer.Option(
            metavar="blind|all|K",
            help="Who reads a patch: as its set says (the default), everyone, or K raters.",
        ),
    ] = None,
    prefill: Annotated[
        bool | None,
        typer.Option("--prefill/--no-prefill", help="Whether raters get a model's proposals."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Fix the order, which is otherwise unpredictable.")
    ] = None,
    min_controls: Annotated[int | None, typer.Option(min=0, help=_LEAST)] = None,
) -> None:
    """Deal the queues. Run it again for new patches, raters or rules; omitted rules stay."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.campaign.plan(
            raters or (),
            anchor=anchor,
            control_rate=control_rate,
            onboarding=onboarding,
            repeat_rate=repeat_rate,
            readers=readers,
            prefill=prefill,
            seed=seed,
            min_controls=min_controls,
        )
        if min_controls:
            print(opened.campaign.precision(min_controls))
        print_status(opened.campaign.status())


def prefill(
    study: StudyArg, offered: Annotated[bool, typer.Option("--on/--off", show_default=False)]
) -> None:
    """Say whether raters get a model's proposals, without dealing the queues again."""
    from napari_concord.api.study import Study

    with Study(study) as opened:
        opened.campaign.offer_prefill(offered)
    print(f"Pre-fill is {'on' if offered else 'off'}.")
