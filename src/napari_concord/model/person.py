"""Whose name a study's log records. It is what the person says, and nothing verifies it."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import platformdirs

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.names import checked_name

NAME_VARIABLE = "CONCORD_NAME"
_given: ContextVar[str | None] = ContextVar("given_name", default=None)


def person_name() -> str:
    """The name that was given, or else the login. Nobody is ever asked."""
    return given_name() or _login()


def given_name() -> str | None:
    """From `acting_as`, the environment or the saved setting, in that order."""
    if name := _given.get() or os.environ.get(NAME_VARIABLE, "").strip():
        return checked_name(name, "person")
    with suppress(OSError, ValueError, ConcordError):  # a spoilt setting must not lock a study
        return checked_name(_setting().read_text("utf-8-sig"), "person")
    return None


def remember_name(name: str) -> str:
    """Save it for this login on this computer. Returns it as saved."""
    name, path = checked_name(name, "person"), _setting()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {path.parent}: {error.strerror}.") from error
    with replacing(path) as draft:
        draft.write_text(f"{name}\n", "utf-8")
    return name


@contextmanager
def acting_as(name: str | None) -> Iterator[None]:
    """For the studies that are opened meanwhile. None changes nothing."""
    token = _given.set(_given.get() if name is None else checked_name(name, "person"))
    try:
        yield
    finally:
        _given.reset(token)


def _setting() -> Path:
    return platformdirs.user_config_path("napari-concord") / "name.v1.txt"


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container, whose user has no name
        return "unknown"
