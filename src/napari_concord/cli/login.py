"""`concord login`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._options import STUDY_PANEL, AsJson, StudyArg
from napari_concord.cli._study import print_frame, working_on
from napari_concord.model.access import Role
from napari_concord.model.errors import ConcordError

_group = typer.Typer(
    no_args_is_help=True, help="Give people their own logins to a study on PostgreSQL."
)
app = typer.Typer()
app.add_typer(_group, name="login", rich_help_panel=STUDY_PANEL)

_ROLE = "An annotator has only their queue. A reviewer reads everything, and adjudicates."
_OUTPUT = "Make a password, and write it with the address to this file, for you to hand over."


@_group.command("list")
def list_(study: StudyArg, as_json: AsJson = False) -> None:
    """Show who has a login, with their role and address."""
    with working_on(study, "Reading") as opened:
        table = opened.logins()
    print_frame(table, as_json)


@_group.command()
def add(
    study: StudyArg,
    person: str,
    role: Annotated[Role, typer.Option(case_sensitive=False, help=_ROLE)] = Role.ANNOTATOR,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=_OUTPUT)] = None,
) -> None:
    """Give a person a login, or a new role and password. No password is ever printed.

    Without -o, the password is asked for unseen, or is the first line of a pipe.
    """
    password = None if output else _asked_password(person)
    with working_on(study) as opened:
        address = opened.add_login(person, role=role, password=password, path=output)
    print(f"'{person}' ({role}) opens the study as {address}")
    if output:
        print(f"The password is in {output}. Hand that file over, and then delete it.")


@_group.command()
def revoke(study: StudyArg, person: str) -> None:
    """End a person's access at once. Their work stays in the study."""
    with working_on(study) as opened:
        opened.revoke_login(person)
    print(f"Revoked the login of '{person}'.")


def _asked_password(person: str) -> str:
    if sys.stdin.isatty():
        question = f"Password for {person}"
        return str(typer.prompt(question, hide_input=True, confirmation_prompt=True, err=True))
    if password := sys.stdin.readline().rstrip("\r\n"):
        return password
    raise ConcordError("No password was given. Pipe one in, or have one written to a file with -o.")
