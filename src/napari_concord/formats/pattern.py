"""Finding the files in folders, and taking names from their paths."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from napari_concord.formats.columns import tidy
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import name_in
from napari_concord.model.places import long_path
from napari_concord.model.words import listed

MAX_FILES = 200_000
_MAX_WILDCARDS = 4  # in one part of a path; matching slows with each


class PathPattern:
    """A pattern such as `{rater}/{image}.geojson`, matched against the end of a path.

    `*` stands for any text within one name. Where a name could be split in several ways, the
    earlier field takes the shorter text.
    """

    def __init__(self, text: str, fields: Collection[str] = ("rater", "image", "round")) -> None:
        self.text = text
        parts = text.replace("\\", "/").removeprefix("./").strip("/").split("/")
        self.fields = re.findall(r"\{([^{}/]*)\}", text)
        if set(self.fields) - set(fields) or len(set(self.fields)) < len(self.fields):
            raise ConcordError(
                f"The pattern '{text}' may name each of {listed(f'{{{f}}}' for f in fields)} "
                "once, and nothing else in braces."
            )
        if any(part.count("{") + part.count("*") > _MAX_WILDCARDS for part in parts):
            raise ConcordError(f"The pattern '{text}' has too many wildcards in one name.")
        self._parts = [re.compile(_expression(part), re.IGNORECASE | re.DOTALL) for part in parts]

    def match(self, path: Path) -> dict[str, str] | None:
        """The fields' values, or None if the path does not fit."""
        names = Path(os.path.normpath(path.absolute())).parts[-len(self._parts) :]
        found = [part.fullmatch(name) for part, name in zip(self._parts, names, strict=False)]
        if len(names) < len(self._parts) or not all(found):
            return None
        return {
            k: name_from_path(v) for match in found if match for k, v in match.groupdict().items()
        }


def _expression(part: str) -> str:
    def piece(token: str) -> str:
        if token == "{round}":
            return "(?P<round>[0-9]{1,6})"
        if re.fullmatch(r"\{\w+\}", token):
            return f"(?P<{token[1:-1]}>.+?)"
        # A final ".*" is one suffix, so that "a.png.json" gives the image "a.png".
        return {"*": ".*?", ".*": r"\.[^.]*"}.get(token) or re.escape(token)

    return "".join(map(piece, re.split(r"(\{\w+\}|\.\*$|\*)", part)))


def name_from_path(part: str) -> str:
    """Undo `file_name`, but leave a percent sign that it did not write."""
    part = os.fsencode(part).decode(errors="replace")
    return tidy(name_in(part))


def files_under(folder: Path) -> list[Path]:
    """Every file below a folder, in order, without hidden files and Office's lock files."""

    def refuse(error: OSError) -> None:
        raise ConcordError(f"Cannot read {error.filename}: {error.strerror}.")

    files: list[Path] = []
    for parent, folders, names in os.walk(root := long_path(folder, always=True), onerror=refuse):
        own = folder / Path(parent).relative_to(root)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [long_path(own / name) for name in names if not name.startswith((".", "~$"))]
        if len(files) > MAX_FILES:
            raise ConcordError(f"{folder} holds more than {MAX_FILES:,} files. Name a subfolder.")
    return sorted(files)
