"""Writes the locked lists. `python -m installer.lock --upgrade` also moves to newer releases."""

import json
import sys
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installer.places import (
    BUILD,
    FOR_WINDOWS,
    LOCKS,
    PROJECT,
    PYTHON,
    locked_lines,
    run,
    uv,
)

_HEADING = "# Written by `make installer-lock`.\n"
# PySide6's other half holds a web browser and modules under the GPL. From 6.10 on, Qt needs the
# ICU of Windows, which Wine lacks, so the window could not be tested.
_QT = "PySide6-Essentials<6.10"
# The oldest napari that is supported, which `make test` has run longest.
_NAPARI = "napari<0.10"
# Concord uses none of these, and the C runtime is part of Windows.
_UNUSED_FROM_CONDA = {"pip", "tk", "tzdata", "ca-certificates", "python_abi", "vc", "ucrt"}
_TESTS = ["pytest", "pytest-qt", "hypothesis"]


def requirements(size: str) -> list[str]:
    """What pyproject.toml asks for, as that size bundles it."""
    extras = ["postgres", "dicom", *(["detector"] if size == "full" else [])]
    optional = [each for extra in extras for each in PROJECT["optional-dependencies"][extra]]
    # With pip, a user can put a CUDA build of torch in place of the bundled one.
    return [*PROJECT["dependencies"], *optional, _QT, _NAPARI, *(["pip"] * (size == "full"))]


def unlocked() -> list[str]:
    """The requirements that the locked lists do not meet."""
    lacking = set()
    for size, locks in (("annotator", ["annotator"]), ("full", ["annotator", "detector"])):
        pins = dict(line.split()[0].split("==") for lock in locks for line in locked_lines(lock))
        for wanted in map(Requirement, requirements(size)):
            version = pins.get(canonicalize_name(wanted.name))
            if not version or version not in wanted.specifier:
                lacking.add(str(wanted))
    return sorted(lacking)


def _resolved(wanted: list[str], keeping: list[str]) -> list[str]:
    """One line for each package, with the checksums of its Windows wheels."""
    preferred = BUILD / "preferred.txt"
    preferred.write_text("\n".join(line.split()[0] for line in keeping), encoding="utf-8")
    options = "pip", "compile", "-", *FOR_WINDOWS, "--python", sys.executable, "--only-binary=:all:"
    # uv keeps the versions that it finds in its output file, wherever they still fit.
    uv(*options, "--no-annotate", "--no-header", "-o", preferred, given="\n".join(wanted))
    (detailed := BUILD / "pylock.toml").unlink(missing_ok=True)
    uv(*options, "-c", preferred, "-o", detailed, given="\n".join(wanted))
    return [
        " --hash=sha256:".join(
            [f"{each['name']}=={each['version']}", *(w["hashes"]["sha256"] for w in each["wheels"])]
        )
        for each in tomllib.loads(detailed.read_text(encoding="utf-8"))["packages"]
    ]


def _conda_packages() -> list[dict[str, str]]:
    options = "--dry-run", "--json", "--yes", "--platform", "win-64", "--override-channels"
    plan = run("micromamba", "create", *options, "-c", "conda-forge", "-p", BUILD / "unmade",
               f"python={PYTHON}")  # fmt: skip
    return sorted(json.loads(plan)["actions"]["LINK"], key=lambda each: each["name"])


def _write(lock: str, lines: list[str]) -> None:
    (LOCKS / f"{lock}.txt").write_text(_HEADING + "\n".join(lines) + "\n", encoding="utf-8")


def main(upgrade: bool) -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    names = () if upgrade else ("annotator", "detector", "tests")
    kept = [line for name in names for line in locked_lines(name)]
    tested = _resolved([*requirements("full"), *_TESTS], kept)
    full = _resolved(requirements("full"), tested)
    annotator = _resolved(requirements("annotator"), tested)
    _write("annotator", annotator)
    _write("detector", [line for line in full if line not in annotator])
    _write("tests", [line for line in tested if line not in full])
    if upgrade:
        lines = {
            each["name"]: f"{each['name']}={each['version']}={each['build']} {each['sha256']}"
            for each in _conda_packages()
        }
        _write("python", [lines[name] for name in lines if name not in _UNUSED_FROM_CONDA])
        _write("wine", [lines["ucrt"]])


if __name__ == "__main__":
    main(upgrade="--upgrade" in sys.argv)
