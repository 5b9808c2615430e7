"""`concord patch`."""

from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, SetOption, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import counted

_group = typer.Typer(no_args_is_help=True, help="List, add, change and remove a study's patches.")
app = typer.Typer()
app.add_typer(_group, name="patch", rich_help_panel=STUDY_PANEL)

PatchesArg = Annotated[list[str], typer.Argument(metavar="PATCH...")]


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show the patches, the excluded ones too."""
    with working_on(study, "Reading") as opened:
        table = opened.patches(with_excluded=True)
    if not as_json:
        pairs = table["attributes"].map(lambda own: ", ".join(map("=".join, own.items())))
        table = table.assign(attributes=pairs)
    print_frame(table, as_json)


@_group.command()
def add(
    study: StudyArg,
    image: str,
    x: int,
    y: int,
    width: int,
    height: int,
    patch_set: SetOption = None,
) -> None:
    """Add a rectangle of an image, in its pixels, as a patch."""
    with working_on(study) as opened:
        name = opened.add_patch(image, x, y, width, height, set=patch_set)
    print(f"Added {name}.")


@_group.command()
def change(
    study: StudyArg,
    patches: PatchesArg,
    patch_set: Annotated[
        str | None, typer.Option("--set", help="control, train, validation, test or none.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also move patches that are in another set.")
    ] = False,
    excluded: Annotated[
        bool | None,
        typer.Option("--exclude/--include", help="Out of queues, scores and exports, or back in."),
    ] = None,
    attribute: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="With no value, remove it. Can be repeated."),
    ] = None,
) -> None:
    """Put patches in a set, exclude them, or give them attributes. The queues follow."""
    pairs = [each.partition("=") for each in attribute or ()]
    if not all(sign for _, sign, _ in pairs):
        raise ConcordError("--attribute looks like NAME=VALUE, such as scanner=A.")
    if patch_set is None and excluded is None and not pairs:
        raise ConcordError("Say what to change: --set, --exclude, --include or --attribute.")
    with working_on(study) as opened:
        count = opened.change_patches(
            patches,
            set=patch_set and patch_set.lower(),
            excluded=excluded,
            attributes={name: value for name, _, value in pairs},
            replace_set=replace,
        )
    print(f"Changed {counted(count, 'patch')}.")


@_group.command()
def unusable(
    study: StudyArg,
    patch: str,
    rater: Annotated[str, typer.Option(help="Whose reading it is.")],
    reason: Annotated[str, typer.Option(help="Why they cannot read it.")],
    round: Annotated[int | None, typer.Option(min=1, help="By default the current one.")] = None,
) -> None:
    """Flag a patch as unusable for one rater. Their reading then counts nowhere."""
    with working_on(study) as opened:
        opened.flag_unusable(patch, rater, reason, round=round)
    print(f"Flagged {patch}.")


@_group.command()
def remove(study: StudyArg, patches: PatchesArg) -> None:
    """Remove patches that nobody has begun. A whole image leaves the study; its file stays."""
    with working_on(study, "Removing") as opened:
        count = opened.remove_patches(patches)
    print(f"Removed {counted(count, 'patch')}.")


@_group.command()
def pixel_size(
    study: StudyArg,
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...")],
    mpp: Annotated[float, typer.Option(help="The true pixel size, in µm per pixel.")],
) -> None:
    """Correct the pixel size of images. Points stay on their pixels, and are scored anew."""
    with working_on(study) as opened:
        count = opened.set_pixel_size(images, mpp)
    print(f"Corrected the pixel size of {counted(count, 'image')}.")
