"""The list of everything that is bundled, with its licence and the place of that licence's text."""

import re
import shutil
import sys
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path
from typing import Any

from installer.places import SITE, VERSION

_FOLDER = "licences"
_ABOUT = "about.txt"
_IS_LICENCE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_DEEPEST = 110  # characters, in site-packages
_PREFACE = f"""\
Concord {VERSION} is under the BSD 3-Clause licence. It comes with the programs and libraries
below, each under its own licence. The texts are in the files named, from this folder.

Qt and PySide6 are used under the GNU LGPL, version 3. They are unchanged, and are loaded from
python\\Lib\\site-packages\\PySide6, where you may put another build in their place. Their source is
at https://download.qt.io/official_releases/, and the notices of the code that Qt itself includes
are at https://doc.qt.io/qt-6/licenses-used-in-qt.html. That folder also holds opengl32sw.dll,
which is Mesa (MIT) with LLVM (NCSA). The other libraries under the LGPL are unchanged and can be
replaced likewise; the source of each is at its address below.
"""
# Texts that no bundled package carries, from the Debian or Ubuntu machine that builds.
_FROM_SYSTEM = {
    "Qt": (
        "Qt: LGPL-3.0-only, which adds to the text of the GPL",
        ("/usr/share/common-licenses/LGPL-3", "/usr/share/common-licenses/GPL-3"),
    ),
    "NSIS": (
        "NSIS, in Concord.exe and the installer: Zlib",
        ("/usr/share/doc/nsis-common/copyright",),
    ),
}


def keep_conda_licence(record: dict[str, Any], part: Path) -> None:
    folder = part / _FOLDER / record["name"]
    folder.mkdir(parents=True)
    if (texts := Path(record["extracted_package_dir"], "info", "licenses")).exists():
        shutil.copytree(texts, folder, dirs_exist_ok=True)
    about = f"{record['name']} {record['version']}: {record['license']}"
    (folder / _ABOUT).write_text(about, encoding="utf-8")


def move_nested_licences(site: Path) -> None:
    """torch keeps those of its parts so deep that Windows could not unpack them."""
    for folder in site.glob("*.dist-info"):
        texts = sorted(path for path in folder.rglob("*") if path.is_file())
        if deep := [path for path in texts if len(str(path.relative_to(site))) > _DEEPEST]:
            with (folder / "LICENSES-OF-PARTS.txt").open("wb") as together:
                for path in deep:
                    together.write(f"\n==== {path.relative_to(folder)}\n\n".encode())
                    together.write(path.read_bytes())
                    path.unlink()
            for path in sorted(folder.rglob("*"), reverse=True):
                if path.is_dir() and not any(path.iterdir()):
                    path.rmdir()


def write_list(tree: Path) -> None:
    launcher = distribution("distlib")
    own = {"distlib": ("distlib's launcher, in bin\\concord.exe: PSF-2.0", _texts(launcher))}
    for name, (about, texts) in (_FROM_SYSTEM | own).items():
        (folder := tree / _FOLDER / name).mkdir(parents=True)
        (folder / _ABOUT).write_text(about, encoding="utf-8")
        for text in texts:
            shutil.copyfile(text, folder / f"{Path(text).stem}.txt")
    entries = [
        "\n    ".join([about, *(str(text.relative_to(tree)).replace("/", "\\") for text in texts)])
        for about, texts in sorted(_entries(tree), key=lambda entry: entry[0].lower())
    ]
    listing = "\n".join([_PREFACE, *entries, ""])
    (tree / "LICENCES.txt").write_text(listing, encoding="utf-8", newline="\r\n")


def _entries(tree: Path) -> Iterator[tuple[str, list[Path]]]:
    for about in tree.glob(f"{_FOLDER}/*/{_ABOUT}"):
        texts = [path for path in about.parent.rglob("*") if path.is_file() and path != about]
        yield about.read_text(encoding="utf-8"), sorted(texts)
    for package in distributions(path=[str(tree / SITE)]):
        if not (texts := _texts(package)):
            sys.exit(f"{package.name} comes without the text of its licence.")
        heading = f"{package.name} {package.version}: {_licence(package)}"
        yield f"{heading}\n    https://pypi.org/project/{package.name}/{package.version}/", texts


def _texts(package: Distribution) -> list[Path]:
    listed = [Path(str(file.locate())) for file in package.files or ()]
    listed += [path.with_name("LICENSES-OF-PARTS.txt") for path in listed if path.name == "WHEEL"]
    return sorted(
        path
        for path in listed
        if (_IS_LICENCE.search(path.name) or "licenses" in path.parts)
        and path.suffix not in (".py", ".pyc", ".pyi")
        and path.is_file()
    )


def _licence(package: Distribution) -> str:
    """The `License` field may hold the whole text, so a name from elsewhere comes first."""
    about = package.metadata
    classes = [c for c in about.get_all("Classifier", []) if c.startswith("License ::")]
    field = about.get("License", "").strip()
    return (
        about.get("License-Expression")
        or (field if len(field) < 70 else "")
        or ", ".join(each.split(" :: ")[-1] for each in classes)
        or "as in its text"
    )
