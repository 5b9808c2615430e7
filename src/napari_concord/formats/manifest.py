"""The note in an exported folder that lets it come back as it left."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_concord.formats.inputs import load_json
from napari_concord.formats.pages import write_json
from napari_concord.formats.pattern import PathPattern
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy

MANIFEST = "concord-export.json"
_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    """Most formats cannot say that a reading is finished, so the empty ones are listed here."""

    pattern: PathPattern
    empty: frozenset[Path]


def write_manifest(folder: Path, pattern: str, empty: Sequence[str]) -> None:
    write_json({"version": _VERSION, "pattern": pattern, "empty": empty}, folder / MANIFEST)


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib's can raise)
        return None
    content = load_json(path)
    try:
        if content["version"] > _VERSION:
            raise ConcordError(f"{path} is from a newer version. Update napari-concord.")
        empty = frozenset(folder / name for name in content["empty"])
        return Manifest(PathPattern(content["pattern"]), empty)
    except (KeyError, TypeError, AttributeError) as error:
        raise ConcordError(
            f"{path} is damaged.",
            Remedy(
                "Remove it, and give a --pattern.", "Remove it, and fill in “Pattern”.", "pattern"
            ),
        ) from error
