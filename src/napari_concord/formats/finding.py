"""From the files and folders that a user names to the files to read."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from napari_concord.formats import registry
from napari_concord.formats.manifest import MANIFEST, Manifest, read_manifest
from napari_concord.formats.options import ReadOptions
from napari_concord.formats.pattern import PathPattern, files_under
from napari_concord.formats.source import Source
from napari_concord.model.errors import ConcordError
from napari_concord.model.places import long_path, plain_path
from napari_concord.model.words import listed

_SHARED_SUFFIXES = (".zip", ".dcm", ".db")  # most such files are something else
_EXPORT_DEPTH = 3  # round, rater, image


def find_sources(
    paths: Iterable[str | Path], options: ReadOptions, notices: list[str]
) -> Iterator[Source]:
    """Each file once, with the names that its path gives."""
    pattern = PathPattern(options.pattern) if options.pattern else None
    manifests, seen = cache(read_manifest), set()
    for path in map(long_path, paths):
        is_folder = os.path.isdir(path)  # noqa: PTH112 (pathlib's raises on an overlong name)
        # A folder's files are rarely named after raters, so a wrong guess is not risked there.
        own = replace(options, rater_from_file_name=False) if is_folder else options
        for file in _wanted(path, pattern, options, notices) if is_folder else [path]:
            if file.name != MANIFEST and (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                yield _source(file, own, pattern, manifests)


def holds_annotations(file: Path, options: ReadOptions) -> bool:
    """Whether a file that lies in a folder is to be read, and is not an image or an archive."""
    suffix = file.suffix.lower()
    if suffix in registry.MASK_SUFFIXES:
        return bool(options.format) and suffix in registry.named(options.format or "").suffixes
    if suffix in _SHARED_SUFFIXES:
        fitting = (entry for entry in registry.FORMATS if suffix in entry.suffixes)
        return any(entry.recognises(Source(file, options)) for entry in fitting)
    return suffix in registry.SUFFIXES


def _wanted(
    folder: Path, pattern: PathPattern | None, options: ReadOptions, notices: list[str]
) -> list[Path]:
    def is_wanted(file: Path) -> bool:
        suffix = file.suffix.lower()
        if pattern is None:
            return suffix != ".txt" and holds_annotations(file, options)
        named = suffix != "" and pattern.text.lower().endswith(suffix)
        return pattern.match(file) is not None and (named or holds_annotations(file, options))

    files = {file: is_wanted(file) for file in files_under(folder) if file.name != MANIFEST}
    if projects := [file for file in files if file.suffix == ".qpproj" and pattern is None]:
        return projects  # refused, with advice on exporting
    if not any(files.values()):
        kind = f"that fits '{pattern.text}'" if pattern else "of annotations"
        raise ConcordError(f"{folder} holds no file {kind}.")
    if others := [plain_path(file) for file, wanted in files.items() if not wanted]:
        names = (os.path.relpath(file, plain_path(folder)) for file in others)
        notices.append(f"Other files in {folder} were passed over: {listed(names, most=3)}.")
    return [file for file, wanted in files.items() if wanted]


def _source(
    file: Path,
    options: ReadOptions,
    pattern: PathPattern | None,
    manifests: Callable[[Path], Manifest | None],
) -> Source:
    whole = Path(os.path.normpath(file.absolute()))
    manifest = next(filter(None, map(manifests, whole.parents[:_EXPORT_DEPTH])), None)
    if manifest and whole in manifest.empty:
        options = replace(options, allow_empty=True)
    if pattern is None:
        return Source(file, options, (manifest and manifest.pattern.match(file)) or {})
    if (fields := pattern.match(file)) is None:
        raise ConcordError(f"{file} does not fit the pattern '{pattern.text}'.")
    return Source(file, options, fields)
