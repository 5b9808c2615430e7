"""The errors that users are meant to read."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from napari_concord.model.messages import Message, Remedy

_EXTRA_MODULES = {
    "qt": ("PyQt6", "PySide6"),
    "detector": ("segmentation_models_pytorch",),
    "postgres": ("psycopg",),
    "dicom": ("highdicom",),
    "text": ("transformers",),
}


class ConcordError(Exception):
    """Bad input. The message names the file, the place and the remedy; nothing was changed."""

    def __init__(self, *parts: "str | Remedy | ConcordError") -> None:
        """Another error among the parts is quoted, and keeps its remedies."""
        quoted = (part._message if isinstance(part, ConcordError) else part for part in parts)
        self._message: Message = Message(*quoted)
        super().__init__(self._message)

    @property
    def cause(self) -> str:
        """What is wrong, without the advice that names a flag or a button."""
        return self._message.cause

    @property
    def remedies(self) -> list[Remedy]:
        """What to do about it, worded both for a command and for the window."""
        return self._message.remedies


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def message_of(error: ConcordError) -> Message:
    """An error's text with its remedies, which `str` may lose."""
    return error._message


def require_extra(extra: str, needed_for: str) -> None:
    """Say how to install an optional part, without paying for its import."""
    if any(find_spec(module) for module in _EXTRA_MODULES[extra]):
        return
    if installed_size() and extra == "detector":
        raise ConcordError(
            f"{needed_for} needs the full Concord, and this is the annotator's. Ask for the "
            "installer whose name ends in full-setup.exe; it keeps your work."
        )
    if installed_size():
        raise ConcordError(
            f"{needed_for} needs the '{extra}' extra, which the Windows installers do not hold. "
            "Install Concord with uv or pip, as the manual's page on installing says."
        )
    raise ConcordError(
        f"{needed_for} needs the '{extra}' extra. In the napari-concord folder, run: "
        f'pip install ".[{extra}]"'
    )


def installed_size() -> str:
    """Which Windows installer this came from: "annotator", "full", or empty for neither."""
    mark = Path(sys.prefix).parent / "concord-size.txt"
    return mark.read_text(encoding="utf-8") if mark.is_file() else ""


def refuse_all(problems: Sequence[str], outcome: str, most: int = 20) -> None:
    """Raise one error that lists every problem, so that the user mends them in one go."""
    if len(problems) > 1:
        rest = [f"and {len(problems) - most:,} more"] if len(problems) > most else []
        raise ConcordError(Message.joined("\n  ", [outcome, *problems[:most], *rest]))
    if problems:
        raise ConcordError(problems[0])
