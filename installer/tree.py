"""The folder that the installer and the portable ZIP both hold."""

import hashlib
import io
import json
import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from installer import licences
from installer.icon import write_icon
from installer.places import (
    BUILD,
    HERE,
    LOCKS,
    ROOT,
    SITE,
    VERSION,
    install_locked,
    locked_lines,
    run,
    uv,
)

_QT_MODULES = "Core Gui Widgets OpenGL OpenGLWidgets Svg SvgWidgets Network PrintSupport Test Xml"
# Qt's other modules are not used, and some are under the GPL alone.
_QT_KEPT = {
    *(name for m in _QT_MODULES.split() for name in (f"Qt6{m}.dll", f"Qt{m}.pyd")),
    *("opengl32sw.dll", "pyside6.abi3.dll", "plugins", "support"),
}
_QT_PLUGINS_KEPT = {"platforms", "styles", "imageformats", "iconengines"}
_UNUSED_IN_PYTHON = (
    *("Library", "Scripts", "Tools", "bin", "conda-meta", "etc", "include", "libs", "share"),
    *("Lib/test", "Lib/idlelib", "Lib/tkinter", "Lib/turtledemo", "Lib/ensurepip", "*.pdb"),
    *("DLLs/_tkinter.pyd", "DLLs/_test*.pyd", "DLLs/*.pdb", "Lib/venv", "Lib/site-packages/*"),
    "**/__pycache__",
)
_UNUSED_IN_PACKAGES = (
    *("bin", ".lock", "**/tests", "**/_tests", "**/*.lib", "**/*.pdb", "*/include", "*.chm"),
    *("PySide6/plugins/imageformats/qpdf.dll", "pythonwin", "isapi", "adodbapi", "win32comext"),
    # Completion stubs and a debugger for napari's console, whose paths are the longest of all.
    *("jedi/third_party/django-stubs", "jedi/third_party/typeshed/stubs"),
    "debugpy/_vendored/pydevd/pydevd_attach_to_process",
    # Arrow over a network, and OpenMP's rival as numba's scheduler, whose DLL is not bundled.
    *("pyarrow/*flight*.dll", "pyarrow/_flight*.pyd", "numba/np/ufunc/tbbpool*"),
    # Codecs whose DLLs their wheel leaves out, and builds for other Pythons.
    *("imagecodecs/_jpegxs.pyd", "imagecodecs/_heif.pyd", "imagecodecs/_jetraw.pyd"),
    "vispy/**/*.cp31[012]-win_amd64.pyd",
    # Sources, and other packages' sample pictures.
    *("**/*.c", "**/*.cpp", "**/*.pyx", "pydicom/data/test_files", "PIL/_avif*.pyd"),
    *(f"skimage/data/*.{suffix}" for suffix in ("png", "jpg", "npz", "npy", "tif", "gif")),
)
_COMMAND = "from napari_concord.cli import main\nif __name__ == '__main__':\n    main()\n"


def assemble(size: str) -> Path:
    """Only this package is built anew each time. What a lock names is kept until that changes."""
    tree = _emptied(BUILD / size)
    parts = [_kept("python", _python), _kept("annotator", _packages)]
    for part in [*parts, *([_kept("detector", _packages)] if size == "full" else [])]:
        shutil.copytree(part, tree, copy_function=os.link, dirs_exist_ok=True)
    _add_concord(tree)
    _add_launchers(tree)
    (tree / "concord-size.txt").write_text(size, encoding="utf-8")
    licences.write_list(tree)
    return tree


def fetch_from_conda(lock: str, prefix: Path) -> list[dict[str, Any]]:
    """Unpack a lock's Windows packages, and return conda's record of each."""
    checksums = dict(line.split() for line in locked_lines(lock))
    shutil.rmtree(prefix, ignore_errors=True)
    options = "--quiet", "--yes", "--no-deps", "--always-copy", "--platform", "win-64"
    channel = "--override-channels", "-c", "conda-forge"
    run("micromamba", "create", *options, *channel, "-p", prefix, *checksums)
    records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
    records = [record for record in records if record["name"] != "pip"]  # which comes unasked
    found = {f"{r['name']}={r['version']}={r['build']}": r["sha256"] for r in records}
    if found != checksums:
        sys.exit(f"Not as in {lock}.txt: {sorted(found.items() ^ checksums.items())}")
    return records


def _kept(lock: str, make: Callable[[str, Path], None]) -> Path:
    recipe = (LOCKS / f"{lock}.txt", Path(__file__), Path(licences.__file__))
    key = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()
    part, stamp = BUILD / "parts" / lock, BUILD / "parts" / f"{lock}.key"
    if not stamp.exists() or stamp.read_text() != key:
        print(f"Fetching what {lock}.txt names", flush=True)
        stamp.unlink(missing_ok=True)
        make(lock, _emptied(part))
        _compile(part)
        stamp.write_text(key)
    return part


def _python(lock: str, part: Path) -> None:
    python = part / "python"
    for record in fetch_from_conda(lock, python):
        licences.keep_conda_licence(record, part)
    # Outside an activated conda environment, nothing looks in Library/bin.
    for library in python.glob("Library/bin/*.dll"):
        if not (python / library.name).exists():
            library.rename(python / "DLLs" / library.name)
    _remove(python, _UNUSED_IN_PYTHON)


def _packages(lock: str, part: Path) -> None:
    install_locked(lock, site := part / SITE)
    _remove(site, _UNUSED_IN_PACKAGES)
    for path in site.glob("PySide6/*"):
        if path.name not in _QT_KEPT and not path.match("*.py") and not path.match("*140*.dll"):
            _delete(path)
    for path in site.glob("PySide6/plugins/*"):
        if path.name not in _QT_PLUGINS_KEPT:
            _delete(path)
    licences.move_nested_licences(site)


def _add_concord(tree: Path) -> None:
    part = _emptied(BUILD / "parts" / "concord")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", part, ROOT)
    with zipfile.ZipFile(next(part.glob("*.whl"))) as wheel:
        wheel.extractall(part / SITE)
    _compile(part)
    shutil.copytree(part / SITE, tree / SITE, dirs_exist_ok=True)


def _add_launchers(tree: Path) -> None:
    """Both find Python beside themselves, so the folder can be moved."""
    write_icon(icon := BUILD / "concord.ico")
    values = f"-DOUT={tree / 'Concord.exe'}", f"-DICON={icon}", f"-DVERSION={VERSION}"
    run("makensis", "-V2", "-WX", *values, HERE / "launcher.nsi")
    # The form in which pip installs a command: distlib's launcher, a #! line and a zipped script.
    with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), _COMMAND)
    start = (files("distlib") / "t64.exe").read_bytes()
    line = b"#!<launcher_dir>\\..\\python\\python.exe -I\r\n"
    (tree / "bin").mkdir()
    (tree / "bin" / "concord.exe").write_bytes(start + line + script.getvalue())


def _compile(part: Path) -> None:
    """For a quick first start. By hash, since a ZIP does not keep a file's time exactly."""
    options = "-q", "-j0", "-s", part, "--invalidation-mode", "unchecked-hash"
    run(sys.executable, "-W", "ignore", "-m", "compileall", *options, "-x", "py312_intr", part)


def _remove(folder: Path, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        for path in list(folder.glob(pattern)):
            _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
