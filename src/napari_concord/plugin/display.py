"""Whether a window can be shown. Asking loads no Qt, which aborts when it finds no screen."""

import os
import sys

from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.messages import Remedy


def require_window() -> None:
    require_extra("qt", "The window")
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, variables)):
        raise ConcordError(
            "There is no display to open a window on.",
            Remedy(command="'concord score' and 'concord report' work without one.", window=""),
        )
