"""Reading files, folders and DataFrames of annotations, all or nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats import any_table, points_table, registry
from napari_concord.formats.columns import constant
from napari_concord.formats.finding import find_sources
from napari_concord.formats.joining import joined
from napari_concord.formats.options import UNITS_UM, ReadOptions
from napari_concord.formats.source import Source
from napari_concord.formats.tables import Head, table_of
from napari_concord.model.annotations import Annotations, Caveat, ColumnMapping
from napari_concord.model.errors import ConcordError, message_of, require_extra
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.units import checked_mpp
from napari_concord.model.words import listed

Paths = str | Path | Iterable[str | Path]
_STEPS_PER_FILE = 100
# What indexing a parsed document raises where it is not laid out as its format says.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError)


def read_annotations(
    paths: Paths, options: ReadOptions | None = None, progress: Progress = no_progress
) -> Annotations:
    """The points in files and folders of any known formats. All bad files are refused at once."""
    return _read_all(paths, options or ReadOptions(), progress, _require_points)


def read_regions(paths: Paths, options: ReadOptions | None = None) -> pd.DataFrame:
    """The rectangles that files drew, whoever drew them: image, name, x, y, width, height."""
    options = replace(options or ReadOptions(), rater="anyone", allow_empty=True)
    regions = _read_all(paths, options, no_progress, _only_regions).regions
    rectangle = ["image", "x", "y", "width", "height"]
    return regions[["image", "name", *rectangle[1:]]].drop_duplicates(rectangle, ignore_index=True)


def check_table(table: pd.DataFrame, options: ReadOptions | None = None) -> Annotations:
    """Check a DataFrame laid out as the points table. Messages count its rows from 0."""
    source = Source(Path("The DataFrame"), options or ReadOptions())
    _check_options(source.options)
    content = any_table.read(source, table_of(table, source.path))
    return joined([_labelled(content, source)], source.options, _notices([source]))


def _read_all(
    paths: Paths,
    options: ReadOptions,
    progress: Progress,
    require: Callable[[Annotations, Source], Annotations],
) -> Annotations:
    _check_options(options)
    notices: list[str] = []
    sources = list(
        find_sources([paths] if isinstance(paths, str | Path) else paths, options, notices)
    )
    if not sources:
        raise ConcordError("No file of annotations was given.")
    contents, failures, total = [], {}, len(sources) * _STEPS_PER_FILE
    for position, source in enumerate(sources):
        start = position * _STEPS_PER_FILE
        progress(start, total)
        # The copy shares the source's notices, and takes the parsed document with it when it goes.
        working = replace(source, progress=_share(progress, start, total))
        try:
            contents.append(_labelled(require(_read(working), source), source))
        except ConcordError as error:
            failures[source.path] = error
    if failures:
        raise _refusal(failures, len(sources))
    progress(total, total)
    return joined(contents, options, notices + _notices(sources))


def _share(progress: Progress, start: int, total: int) -> Progress:
    return lambda done, size: progress(start + _STEPS_PER_FILE * done // max(size, 1), total)


def _check_options(options: ReadOptions) -> None:
    if options.mpp is not None:
        checked_mpp(options.mpp, "The image")
    if options.format:
        registry.named(options.format)
    if options.units not in (None, *UNITS_UM):
        raise ConcordError(f"There are no units '{options.units}'. Use one of {listed(UNITS_UM)}.")
    for role, names in options.columns.items():
        if role not in any_table.ROLES:
            roles = listed(any_table.ROLES, most=len(any_table.ROLES))
            raise ConcordError(f"No column can be named for '{role}'. Name one for any of {roles}.")
        if role != any_table.VOTES and not isinstance(names, str):
            raise ConcordError(f"Name one column for '{role}', by its header or its number.")


def _read(source: Source) -> Annotations:
    label = "an annotation file"
    try:
        entry = registry.for_reading(source)
        label = entry.label
        if entry is not registry.TABLE:
            source.counts[f"Files read as {label}"] += 1
        if entry.extra:
            require_extra(entry.extra, f"Reading {source.path}")
        if source.options.units and not entry.takes_units:
            source.notices.append(f"{label} declares its own units, so those given were not used.")
        return entry.read(source)
    except _MALFORMED as error:
        cause = "its layout is not as expected"
        if isinstance(error, KeyError):
            cause = f"{error} is missing"
        elif isinstance(error, ValueError):
            cause = str(error)
        raise ConcordError(
            f"{source.path}{source.place} cannot be read as {label}: {cause}. "
            "Export it again from the tool that made it."
        ) from error


def _require_points(content: Annotations, source: Source) -> Annotations:
    if content.points.empty:
        found = [
            f"{Message(text).cause}: {n:,}."
            for text, n in source.counts.items()
            if n and "Files" not in text
        ]
        advice = "Leave it out; or, if its rater finished and found nothing,"
        remedy = Remedy(
            f"{advice} give --allow-empty.", f"{advice} tick “Empty files count”.", "allow_empty"
        )
        raise ConcordError(f"{source.path} holds no points.", *found, remedy)
    return content


def _only_regions(content: Annotations, source: Source) -> Annotations:
    if content.regions.empty:
        raise ConcordError(f"{source.path} holds no upright rectangle that is larger than a cell.")
    return replace(content, points=content.points.iloc[:0].copy())


def _labelled(content: Annotations, source: Source) -> Annotations:
    points = content.points
    own = [str(number) for number in points["round"].unique()] if "round" in points else []
    if given := source.replacement("round", own):
        if not given.isdecimal() or not 1 <= int(given) <= points_table.MAX_ROUND:
            raise ConcordError(f"{source.path} cannot be in round {given}. Rounds count from 1.")
        points["round"] = np.int32(given)
        content.regions["round"] = content.polygons["round"] = np.int32(given)
    points["file"] = constant(str(source.path), len(points))
    return content


def _notices(sources: list[Source]) -> list[str]:
    counts: Counter[str] = Counter()
    files = defaultdict(list)
    for source in sources:
        counts.update(source.counts)
        for notice in dict.fromkeys(source.notices):
            files[notice].append(source.path)
    notices = [_with_count(text, count) for text, count in counts.items() if count]
    for notice, paths in files.items():
        named = len(sources) > 1 and not isinstance(notice, Caveat)
        notices.append(Message(f"{listed(paths, most=3)}:", notice) if named else notice)
    if unused := list({name: None for source in sources for name in source.unused}):
        remedy = Remedy(
            "If one holds the class, name it with --column class=NAME.",
            "If one holds the class, choose it under “Columns”.",
            "columns",
        )
        notices.append(Caveat(f"Columns or fields that were not used: {listed(unused)}.", remedy))
    return notices


def _with_count(text: str, count: int) -> str:
    if isinstance(text, Caveat):
        return Caveat(f"{text.cause}: {count:,}.", *text.remedies)
    return f"{text}: {count:,}."


def _refusal(failures: dict[Path, ConcordError], total: int) -> ConcordError:
    """Name every bad file, giving a cause that several share only once."""
    if total == 1:
        return next(iter(failures.values()))
    by_cause = defaultdict(list)
    for path, error in failures.items():
        by_cause[str(error).replace(str(path), "")].append(path)
    lines = [f"{len(failures):,} of {total:,} files cannot be read, so none was taken."]
    for first, *others in by_cause.values():
        lines.append(Message("-", message_of(failures[first])))
        lines += [f"  Likewise {path}" for path in others]
    return ConcordError(Message.joined("\n", lines))


def first_table(
    paths: Iterable[str | Path], options: ReadOptions
) -> tuple[Head, ColumnMapping] | None:
    """The top of the first file, if it is read as any table, and the mapping that would apply."""
    source = next(find_sources(paths, options, []), None)
    with suppress(*_MALFORMED):
        if source and (open_table := registry.for_reading(source).open_table):
            head = open_table(source).head
            return head, any_table.mapping_for(source, head)
    return None
