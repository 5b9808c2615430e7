"""Where the build keeps things, and how it runs its tools."""

import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
LOCKS = HERE / "locks"
BUILD = ROOT / "build" / "installer"
DIST = ROOT / "dist"
SITE = Path("python/Lib/site-packages")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
VERSION = PROJECT["version"]
PYTHON = "3.13"
FOR_WINDOWS = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON)
SIZES = ("annotator", "full")


def setup_file(size: str) -> Path:
    return DIST / f"Concord-{VERSION}-{size}-setup.exe"


def portable_file(size: str) -> Path:
    return DIST / f"Concord-{VERSION}-{size}-portable.zip"


def run(*command: object, given: str | None = None) -> str:
    """A tool's output. Its errors go to the terminal, and end the build."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, cwd=ROOT)
    if done.returncode:
        sys.exit(f"{done.stdout}\nFailed: {' '.join(words)}")
    return done.stdout


def uv(*arguments: object, given: str | None = None) -> str:
    return run(sys.executable, "-m", "uv", "--quiet", "--no-config", *arguments, given=given)


def install_locked(lock: str, target: Path) -> None:
    """The Windows wheels that a lock names, and only if their checksums match."""
    options = "--no-deps", "--require-hashes", "--only-binary", ":all:", "--link-mode", "copy"
    where = "--python", sys.executable, "--target", target
    uv("pip", "install", *FOR_WINDOWS, *options, *where, "-r", LOCKS / f"{lock}.txt")


def locked_lines(lock: str) -> list[str]:
    lines = (LOCKS / f"{lock}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]
