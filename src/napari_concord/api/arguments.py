"""What the public functions share in taking arguments."""

import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias, TypeVar

from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Names: TypeAlias = str | Iterable[str]
Choice = TypeVar("Choice", bound=StrEnum)
NO_SET = "none"


def path_list(paths: Paths) -> list[str | Path]:
    """As strings, since a `Path` would fold the two slashes of a database's URL into one."""
    return [
        os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def name_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def chosen(choices: type[Choice], value: str, argument: str) -> Choice:
    if value not in list(choices):
        raise ConcordError(f"{argument}={value!r} is not one of {listed(choices)}.")
    return choices(value)


def chosen_set(name: str | None) -> PatchSet | None:
    """Both None and "none" stand for no set."""
    return None if not name or name == NO_SET else chosen(PatchSet, name, "set")
