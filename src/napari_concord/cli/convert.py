"""`concord convert`: from any annotation format to another, with no study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_concord.cli import _format_options as flags
from napari_concord.cli._console import notice, print_table, progress_bar
from napari_concord.cli._options import STUDY_PANEL, Mpp
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import MAX_MPP, MIN_MPP

if TYPE_CHECKING:
    from napari_concord.formats.options import ImageLookup

app = typer.Typer()


def _list_formats(asked: bool) -> None:
    if asked:
        from napari_concord.formats import FORMATS

        rows = [
            (f.name, f.label, " ".join(f.suffixes), "yes" if f.writable else "no") for f in FORMATS
        ]
        print_table(("name", "format", "suffixes", "written too"), rows)
        raise typer.Exit


@app.command(rich_help_panel=STUDY_PANEL)
def convert(
    files: flags.FilesArg,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The file, or folder of files, to write.")
    ] = None,
    rater: flags.RaterName = None,
    image: Annotated[
        str | None,
        typer.Option("--image", help="The image's name, or its file, which gives size and offset."),
    ] = None,
    mpp: Mpp = None,
    source_format: Annotated[
        str | None, typer.Option("--from", help="The files' format; by default recognised.")
    ] = None,
    output_format: flags.OutputFormat = None,
    pattern: flags.Pattern = None,
    class_map: flags.ClassMap = None,
    allow_empty: flags.AllowEmpty = False,
    dry_run: flags.DryRun = False,
    list_formats: Annotated[
        bool,
        typer.Option("--list", callback=_list_formats, is_eager=True, help="List the formats."),
    ] = False,
) -> None:
    """Convert annotations from one tool's format to another's."""
    from napari_concord import formats
    from napari_concord.formats.registry import for_writing
    from napari_concord.formats.summary import summary

    if output:
        for_writing(output, output_format)
        if output.absolute() in [file.absolute() for file in files]:
            raise ConcordError(f"{output} is one of the files to read. Write to another name.")
    elif not dry_run:
        raise ConcordError("Name the file to write with -o, or give --dry-run.")
    image, image_info = _image_and_lookup(image)
    options = formats.ReadOptions(
        rater=rater,
        image=image,
        mpp=mpp,
        format=source_format,
        pattern=pattern,
        class_map=flags.class_map(class_map),
        image_info=image_info,
        allow_empty=allow_empty,
        rater_from_file_name=True,
    )
    with progress_bar("Reading") as progress:
        annotations = formats.read_annotations(files, options, progress)
    notice(*annotations.notices)
    if output and not dry_run:
        written = formats.WriteOptions(format=output_format, image_info=image_info)
        notice(*formats.write_annotations(annotations, output, written))
    print_table(*summary(annotations))
    notice("Nothing was written." if dry_run else f"Wrote {output}.")


def _image_and_lookup(image: str | None) -> tuple[str | None, "ImageLookup | None"]:
    """Where --image is a file, its header supplies what a study otherwise would."""
    from napari_concord.formats import ImageInfo
    from napari_concord.slides import is_image, open_slide

    if not image or not is_image(Path(image)) or not Path(image).exists():
        return image, None
    with open_slide(Path(image)) as slide:
        believable = slide.mpp and all(MIN_MPP <= size <= MAX_MPP for size in slide.mpp)
        mpp_x, mpp_y = slide.mpp if slide.mpp and believable else (None, None)
        info = ImageInfo(slide.width, slide.height, mpp_x, mpp_y, slide.bounds_offset)
    return Path(image).name, lambda name: info if name == Path(image).name else None
