"""The errors that users are meant to read."""

from collections.abc import Sequence
from importlib.util import find_spec

_EXTRA_MODULES = {
    "qt": ("PyQt6", "PySide6"),
    "detector": ("segmentation_models_pytorch",),
    "postgres": ("psycopg",),
}


class ConcordError(Exception):
    """Bad input. The message names the file, the place and the remedy; nothing was changed."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def require_extra(extra: str, needed_for: str) -> None:
    """Say how to install an optional part, without paying for its import."""
    if not any(find_spec(module) for module in _EXTRA_MODULES[extra]):
        raise ConcordError(
            f"{needed_for} needs the '{extra}' extra. In the napari-concord folder, run: "
            f'pip install ".[{extra}]"'
        )


def refuse_all(problems: Sequence[str], outcome: str, most: int = 20) -> None:
    """Raise one error that lists every problem, so that the user mends them in one go."""
    if len(problems) > 1:
        rest = [f"and {len(problems) - most:,} more"] if len(problems) > most else []
        raise ConcordError("\n  ".join([outcome, *problems[:most], *rest]))
    if problems:
        raise ConcordError(problems[0])
