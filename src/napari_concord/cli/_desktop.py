"""What a double click runs on Windows: `concord open`, where there is no console to write to."""

import ctypes
import faulthandler
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from napari_concord.model.error_log import log_error, open_log
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window

_ERROR_IN_FRONT = 0x10 | 0x10000  # MB_ICONERROR | MB_SETFOREGROUND


def open_from_desktop(files: Sequence[str], show: Callable[[str], object]) -> int:
    """Returns the exit code, having given `show` whatever kept the window from opening."""
    try:
        from napari_concord.cli._app import build_app

        build_app()(["open", "--", *files[:1]], prog_name="concord", standalone_mode=False)
    except ConcordError as error:
        show(for_window(message_of(error)))
    except Exception as error:
        show(
            "Concord stopped with an unexpected error. Your work is safe: each marker is saved "
            f"before it is shown.\n\n{log_error(error)}\n\nRun “Concord doctor” from the Start "
            "menu (or bin\\concord.exe doctor), and send its report and that file to whoever "
            "supports you."
        )
    else:
        return 0
    return 1


def _write_to_log() -> None:
    """pythonw has no streams, which libraries do not expect. A crash leaves its trace there too."""
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    with suppress(OSError):
        sys.stderr = open_log()
        faulthandler.enable(sys.stderr)


def _message_box(text: str) -> None:
    """Windows' own, since Qt may be what failed."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, "Concord", _ERROR_IN_FRONT)


if __name__ == "__main__":
    _write_to_log()
    sys.exit(open_from_desktop(sys.argv[1:], _message_box))
