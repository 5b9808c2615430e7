"""What this computer offers Concord. The report names no study, image or person."""

import os
import platform
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from importlib import import_module, metadata
from pathlib import Path

import platformdirs

from napari_concord.model.error_log import log_path
from napari_concord.model.errors import ConcordError, installed_size, require_extra
from napari_concord.model.places import can_write, can_write_in, long_path, place_warning
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.version import __version__
from napari_concord.plugin.display import CHOICE, find_opengl, require_display

_PACKAGES = ("napari", "PySide6_Essentials", "PyQt6", "vispy", "numpy", "torch", "psycopg")
_COMPILED = ("numba", "scipy.spatial", "pandas", "pyarrow", "shapely", "imagecodecs", "openslide")
_LEAST_FREE_BYTES = 500 * 10**6
_INSTALL_AGAIN = (
    "Install Concord again. If that does not help, ask your IT department whether a virus scanner "
    "or a policy blocks the files in Concord's folder."
)
_ASK_FOR_RIGHTS = "Ask your IT department for the right to write there."


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Check:
    subject: str
    found: str
    health: Health = Health.OK
    remedy: str = ""


def examine(study: Path | None = None, progress: Progress = no_progress) -> list[Check]:
    """With a study's file, its folder is checked too. The study is not opened."""
    steps: dict[str, Callable[[], Iterator[Check]]] = {
        "Versions": _versions,
        "Libraries": _libraries,
        "OpenGL": _opengl,
        "Device": _device,
        "Folders": _folders,
        **({"Study": partial(_study, study)} if study else {}),
    }
    checks: list[Check] = []
    for done, (subject, step) in enumerate(steps.items()):
        progress(done, len(steps))
        try:
            checks.extend(step())
        except Exception as error:  # a broken install can fail in any way
            checks.append(Check(subject, _named(error), Health.FAILED, _INSTALL_AGAIN))
    return checks


def report_text(checks: list[Check]) -> str:
    lines = []
    for check in checks:
        lines.append(f"{check.health:<8} {check.subject}: {check.found}")
        lines += [f"{'':<8} What to do: {check.remedy}"] * bool(check.remedy)
    lines.append(f"\nUnexpected errors are written to {log_path()}")
    home = "%USERPROFILE%" if sys.platform == "win32" else "~"
    return "\n".join(lines).replace(os.path.join(Path.home(), ""), home + os.sep)  # noqa: PTH118


def _versions() -> Iterator[Check]:
    size = f", from the {size} installer" if (size := installed_size()) else ""
    yield Check("Concord", __version__ + size)
    is_remote = os.environ.get("SESSIONNAME", "").startswith(("RDP", "ICA"))
    yield Check("System", platform.platform() + ", in a remote session" * is_remote)
    found = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    for name in _PACKAGES:
        found += [f"{name} {each.version}" for each in metadata.distributions(name=name)][:1]
    yield Check("Versions", ", ".join(found))


def _libraries() -> Iterator[Check]:
    broken = []
    for name in _COMPILED:
        try:
            import_module(name)
        except (ImportError, OSError) as error:
            broken.append(f"{name} does not load. {_named(error)}")
    if broken:
        yield Check("Libraries", " ".join(broken), Health.FAILED, _INSTALL_AGAIN)
    else:
        yield Check("Libraries", "those for scores, tables and slides all load")


def _opengl() -> Iterator[Check]:
    try:
        require_display()
    except ConcordError as error:
        remedy = "For the window, run Concord on a desktop, with its 'qt' or 'pyside' extra."
        yield Check("OpenGL", str(error), Health.WARNING, remedy)
        return
    try:
        opengl = find_opengl()
    except ConcordError as error:
        yield Check("OpenGL", error.cause, Health.FAILED, error.remedies[0].command)
        return
    if opengl.is_fallback:
        remedy = (
            "Nothing, unless the window is too slow. Then work at a computer with a graphics "
            f"driver, not over Remote Desktop, and without {CHOICE}=software."
        )
        yield Check("OpenGL", f"drawn in software ({opengl.name})", Health.WARNING, remedy)
    else:
        yield Check("OpenGL", opengl.name)


def _device() -> Iterator[Check]:
    try:
        require_extra("detector", "Detecting cells")
    except ConcordError as error:
        yield Check("Device", f"none is needed to mark and score. {error}")
        return
    from napari_concord.detector.devices import device_notices, pick_device

    found = f"the detector runs on '{pick_device()}'; there are {os.cpu_count()} processor cores"
    notices = device_notices("auto")
    yield Check("Device", found, Health.WARNING if notices else Health.OK, " ".join(notices))


def _folders() -> Iterator[Check]:
    folders = {
        "Packet work and unsent edits": platformdirs.user_data_path("napari-concord", False),
        "Settings": platformdirs.user_config_path("napari-concord"),
        "Error log": log_path().parent,
        "Temporary files": Path(tempfile.gettempdir()),
    }
    for subject, folder in folders.items():
        yield _folder(subject, folder, str(folder), _ASK_FOR_RIGHTS)


def _study(path: Path) -> Iterator[Check]:
    copy_it = "To edit the study, copy it and its images to a folder of your own."
    if not long_path(path).is_file():
        yield Check("Study", "there is no such file", Health.FAILED, "Check its path and drive.")
        return
    yield _folder("Study", path.resolve().parent, "its folder", copy_it)
    if not can_write(path):
        yield Check("Study", "its file is read-only or locked", Health.FAILED, copy_it)
    if warning := place_warning(path):
        found, _, remedy = warning.partition(" Close it")
        yield Check("Study", found, Health.WARNING, f"Close it{remedy}")


def _folder(subject: str, folder: Path, shown: str, remedy: str) -> Check:
    nearest = next(p for p in map(long_path, (folder, *folder.parents)) if os.path.lexists(p))
    if not nearest.is_dir() or not can_write_in(nearest):
        return Check(subject, f"{shown} cannot be written to", Health.FAILED, remedy)
    free = shutil.disk_usage(nearest).free
    found = f"{shown} can be written to, with {free / 1e9:,.1f} GB free"
    if free < _LEAST_FREE_BYTES:
        return Check(subject, found, Health.WARNING, "Free some space on that disk.")
    return Check(subject, found)


def _named(error: Exception) -> str:
    """The system's own words, without the file's name, which may be a patient's."""
    return f"{type(error).__name__}: {getattr(error, 'strerror', None) or error}"
