"""The file that unexpected errors are written to, for whoever mends them."""

import platform
import re
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TextIO

import platformdirs

from napari_concord.model.version import __version__

_MOST_BYTES = 2**20
_PASSWORDS = (r"(password=)[^&\s]*", r"(://[^:/@\s]*:)\S*(?=@)")


def log_path() -> Path:
    return platformdirs.user_log_path("napari-concord", appauthor=False) / "errors.log"


def open_log() -> TextIO:
    """To add to. A full log makes way for a new one, and is kept until that is full too."""
    path = log_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # there is none yet, or another window has it open
        if path.stat().st_size > _MOST_BYTES:
            path.replace(path.with_suffix(".old.log"))
    return path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")


def log_error(error: BaseException) -> str:
    """Write its traceback, with no variables and no password. Returns a sentence saying where."""
    when = datetime.now().astimezone().isoformat(" ", "seconds")
    python = f"Python {platform.python_version()}, {platform.system()} {platform.release()}"
    trace = "".join(traceback.format_exception(error))
    for password in _PASSWORDS:
        trace = re.sub(password, r"\1***", trace)
    try:
        with open_log() as log:
            log.write(f"\n{when}  Concord {__version__}, {python}\n{trace}")
    except OSError as failure:
        return f"The details could not be written to {log_path()}: {failure.strerror}."
    return f"The details are in {log_path()}."
