"""`python -m installer.build [SIZE…]` writes each size's installer and portable ZIP to dist/.

If SIGN names a command, it is run on each of our programs, and must sign that file in place.
"""

import os
import shlex
import sys
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from installer.dlls import missing_libraries
from installer.lock import unlocked
from installer.places import BUILD, DIST, HERE, SIZES, VERSION, portable_file, run, setup_file
from installer.tree import assemble

_MAX_PATH = 259
_FOLDER_ROOM = 100  # C:\Users\…\AppData\Local\Programs\Concord, with a long name
_ANNOTATOR_MOST_BYTES = 350_000_000
_SIGN = os.environ.get("SIGN", "")


def build(sizes: Sequence[str]) -> None:
    trees = {size: assemble(size) for size in sizes}
    for tree in trees.values():
        if missing := missing_libraries(tree):
            sys.exit(f"Neither bundled nor known as part of Windows: {dict(missing)}")
        _sign(tree / "Concord.exe")
    print("Compressing", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            (size, pool.submit(write, size, tree, sorted(filter(Path.is_file, tree.rglob("*")))))
            for write in (_write_setup, _write_zip)
            for size, tree in trees.items()
        ]
    for size, job in jobs:
        size_bytes = (made := job.result()).stat().st_size
        print(f"dist/{made.name}: {size_bytes / 1e6:.0f} MB")
        if size == "annotator" and size_bytes >= _ANNOTATOR_MOST_BYTES:
            sys.exit(f"That is not under {_ANNOTATOR_MOST_BYTES / 1e6:.0f} MB.")


def _write_setup(size: str, tree: Path, files: list[Path]) -> Path:
    longest = max((str(path.relative_to(tree)) for path in files), key=len)
    if (room := _MAX_PATH - 1 - len(longest)) < _FOLDER_ROOM:
        sys.exit(f"{longest} leaves only {room} characters for the folder to install in.")
    values = {
        "OUT": setup_file(size),
        "TREE": tree,
        "ICON": BUILD / "concord.ico",
        "VERSION": VERSION,
        "SIZE": size,
        "SIZE_KB": sum(path.stat().st_size for path in files) // 1024,
        "LONGEST_FOLDER": room,
        **({"SIGN": _SIGN} if _SIGN else {}),
    }
    defined = [f"-D{name}={value}" for name, value in values.items()]
    run("makensis", "-V2", "-WX", *defined, HERE / "setup.nsi")
    _sign(setup_file(size))
    return setup_file(size)


def _write_zip(size: str, tree: Path, files: list[Path]) -> Path:
    path = portable_file(size)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, "Concord" / file.relative_to(tree))
    return path


def _sign(program: Path) -> None:
    if _SIGN:
        run(*shlex.split(_SIGN), program)


if __name__ == "__main__":
    sizes = sys.argv[1:] or SIZES
    if not set(sizes) <= set(SIZES):
        sys.exit(f"The sizes are {' and '.join(SIZES)}.")
    if lacking := unlocked():
        sys.exit(f"The locked lists lack {', '.join(lacking)}. Run `make installer-lock`.")
    DIST.mkdir(exist_ok=True)
    build(sizes)
