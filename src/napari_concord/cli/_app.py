"""Gathers the commands, and turns bad input into one message."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, write_any_letter
from napari_concord.model.errors import ConcordError
from napari_concord.model.person import acting_as
from napari_concord.model.version import __version__


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _concord(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
    acting: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="NAME",
            help="Your name, for the study's log. Default: CONCORD_NAME, the name saved by "
            "'concord name', or your login.",
        ),
    ] = None,
) -> None:
    """Mark cells with points, and measure how well annotators agree."""
    context.with_resource(acting_as(acting))


def build_app() -> typer.Typer:
    """Each module here without an underscore adds the commands of its own `app`."""
    app = typer.Typer(
        callback=_concord,
        no_args_is_help=True,
        add_completion=False,
        # Typer's own tracebacks print local variables, which can hold a password.
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            app.add_typer(import_module(f"{__package__}.{module.name}").app)
    return app


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line, and exit."""
    write_any_letter()
    try:
        build_app()(args, prog_name="concord")
    except ConcordError as error:
        notice(f"Error: {error}")
        raise SystemExit(1) from None
