"""Whether a window can be shown, and how. Asking loads no Qt, which aborts when it cannot."""

import ctypes
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from napari_concord.model.errors import ConcordError, require_extra
from napari_concord.model.messages import Remedy
from napari_concord.plugin import opengl_probe

CHOICE = "CONCORD_OPENGL"  # "software" or "hardware", to use that one without trying it first
_LEAST_OPENGL = [2, 1]
_PROBE_WAIT_S = 120
_HARDWARE = {"QT_OPENGL": "desktop"} if sys.platform == "win32" else {}
_SOFTWARE = {
    "win32": {"QT_OPENGL": "software"},
    "linux": {"LIBGL_ALWAYS_SOFTWARE": "1", "__GLX_VENDOR_LIBRARY_NAME": "mesa"},
}.get(sys.platform, {})
_WHAT_TO_DO = {
    "win32": "Install Concord again, which brings software rendering with it. If that does not "
    "help, ask your IT department to update the graphics driver, or to allow the graphics card in "
    "Remote Desktop sessions.",
    "darwin": "Work at the Mac's own screen, or through Screen Sharing, and not over SSH.",
}.get(
    sys.platform,
    "Install Mesa and Qt's X11 libraries (on Debian or Ubuntu: libgl1 libegl1 libgl1-mesa-dri "
    "libxcb-cursor0 libxkbcommon-x11-0), and use a desktop or VNC rather than ssh -X.",
)


@dataclass(frozen=True)
class OpenGL:
    name: str
    is_fallback: bool  # the computer's own was of no use, or was not wanted


def require_window() -> None:
    """Call it before napari is imported, since it may have to choose software rendering."""
    require_display()
    choice = os.environ.get(CHOICE, "").lower()
    if choice == "hardware" or "vispy.gloo.gl" in sys.modules:  # too late to choose
        return
    if choice == "software" or find_opengl().is_fallback:
        _render_in_software()


def require_display() -> None:
    require_extra("qt", "The window")
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, variables)):
        raise ConcordError(
            "There is no display to open a window on.",
            Remedy(command="'concord score' and 'concord report' work without one.", window=""),
        )


def find_opengl() -> OpenGL:
    """The computer's own if napari can draw with it, or else the one in software."""
    try:
        if os.environ.get(CHOICE, "").lower() != "software":
            return OpenGL(_probe(_HARDWARE), is_fallback=False)
    except ConcordError:
        if not _SOFTWARE:
            raise
    return OpenGL(_probe(_SOFTWARE), is_fallback=True)


def _probe(settings: dict[str, str]) -> str:
    command = [sys.executable, "-I" if sys.flags.isolated else "-P", opengl_probe.__file__]
    try:
        done = subprocess.run(
            command,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_WAIT_S,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unusable("Trying it gave no answer.") from error
    # A driver may print too, and may crash on the way out.
    answers = [line for line in done.stdout.splitlines() if line.startswith("[[")]
    if not answers:
        said = [line for line in done.stderr.splitlines() if line and not line.startswith(" ")]
        raise _unusable(" ".join(said[-4:]) or f"Trying it crashed (code {done.returncode}).")
    level, name = json.loads(answers[0])
    if level < _LEAST_OPENGL:
        raise _unusable(f"It has only {name}.")
    return str(name)


def _unusable(why: str) -> ConcordError:
    need = "The window needs OpenGL 2.1, which could not be started on this computer."
    return ConcordError(need, why, Remedy(_WHAT_TO_DO, _WHAT_TO_DO))


def _render_in_software() -> None:
    os.environ.update(_SOFTWARE)
    os.environ[CHOICE] = "software"
    if sys.platform == "win32":
        # Qt now draws with its own Mesa, but vispy and PyOpenGL would still call Windows' OpenGL.
        # Each gets a handle of its own, since they declare the same functions differently.
        ctypes.windll.opengl32 = ctypes.WinDLL(str(_qts_mesa()))  # type: ignore[attr-defined]
        from OpenGL import platform

        # Importing it has already bound some functions, so it is set up afresh.
        fresh = type(platform.PLATFORM)()
        fresh.GL = ctypes.WinDLL(str(_qts_mesa()))
        fresh.install(vars(platform))


def _qts_mesa() -> Path:
    from qtpy import API_NAME

    binding = find_spec(API_NAME)
    for folder in (binding and binding.submodule_search_locations) or ():
        for place in ("", "Qt6/bin"):
            if (path := Path(folder, place, "opengl32sw.dll")).is_file():
                return path
    raise _unusable("Qt's opengl32sw.dll is missing.")
