"""The commands that set a campaign up."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli._campaign_team import print_status
from napari_concord.cli._console import notice, print_table
from napari_concord.cli._options import Seed, StudyArg
from napari_concord.model.errors import ConcordError

if TYPE_CHECKING:
    from napari_concord.store import Study

_SIZE = "A number of patches, or a share below 1."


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
    from napari_concord.campaign import sets
    from napari_concord.store import Study

    with Study(study) as opened:
        sets.split(opened, control=control, validation=validation, test=test, seed=seed, redo=redo)
        _print_sets(opened)


def controls(
    study: StudyArg,
    patches: Annotated[list[str] | None, typer.Argument(metavar="[PATCH]...")] = None,
    read_by: Annotated[
        str | None, typer.Option(help="Also every patch that this rater has finished.")
    ] = None,
) -> None:
    """Make controls of chosen patches, such as those imported with an expert's points."""
    from napari_concord.campaign.sets import make_controls
    from napari_concord.store import Study

    with Study(study) as opened:
        make_controls(opened, patches or (), read_by)
        _print_sets(opened)


def _print_sets(study: "Study") -> None:
    from collections import Counter

    from napari_concord.campaign.sets import leak_notices, sizes_text

    patches = study.patches()
    print(f"Patches: {sizes_text(Counter(patch.set for patch in patches))}.")
    notice(*leak_notices(patches))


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
    from napari_concord.campaign.guideline import add_picture
    from napari_concord.store import Study
    from napari_concord.store.classes import examples, remove_example, update_class

    if name is None and (definition is not None or picture or clear_pictures):
        raise ConcordError("Name the class: concord campaign guide STUDY CLASS --definition …")
    with Study(study) as opened:
        if name is not None:
            with opened.transaction():
                class_id = opened.cell_class(name).id
                if definition is not None:
                    update_class(opened, class_id, definition=definition.strip())
                for old in examples(opened) if clear_pictures else ():
                    if old.class_id == class_id:
                        remove_example(opened, old.id)
                for path in picture or ():
                    add_picture(opened, class_id, path, caption)
        owners = [each.class_id for each in examples(opened)]
        rows = [(c.name, owners.count(c.id), c.definition or None) for c in opened.classes()]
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
) -> None:
    """Deal the queues. Run it again for new patches, raters or rules; omitted rules stay."""
    from napari_concord.campaign.plan import Plan, campaign_of
    from napari_concord.campaign.planning import plan_campaign
    from napari_concord.store import Study

    rules = {"control_rate": control_rate, "onboarding": onboarding, "repeat_rate": repeat_rate}
    rules = {name: value for name, value in (rules | {"seed": seed}).items() if value is not None}
    with Study(study) as opened:
        old = campaign_of(opened.settings)
        chosen = replace(old.plan if old else Plan(), **rules, **_scheme(readers))  # type: ignore[arg-type]
        plan_campaign(opened, chosen, raters or (), anchor, prefill)
        print_status(opened)


def _scheme(readers: str | None) -> dict[str, object]:
    from napari_concord.campaign.plan import Scheme

    named = {"blind": Scheme.BLIND, "all": Scheme.EVERYONE}
    if readers is None:
        return {}
    if readers.lower() in named:
        return {"scheme": named[readers.lower()]}
    if readers.isdecimal() and len(readers) < 10:
        return {"scheme": Scheme.READERS, "readers": int(readers)}
    raise ConcordError(f"--readers is 'blind', 'all' or a number, not '{readers}'.")
