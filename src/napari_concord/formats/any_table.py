"""Any table of points: with our headers or others, in any units, or with a column of votes each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_concord.formats import points_table
from napari_concord.formats.column_guesses import guessed_columns, stated_units
from napari_concord.formats.columns import constant, renamed, stacked, tidy
from napari_concord.formats.delimited import open_delimited
from napari_concord.formats.drawing import DEPTH_DROPPED
from napari_concord.formats.geometry import Axes
from napari_concord.formats.options import UNITS_UM
from napari_concord.formats.points_table import COLUMNS
from napari_concord.formats.source import Source
from napari_concord.formats.tables import Columns, Head, Positions, Table, header_key, is_numeral
from napari_concord.model.annotations import Annotations, Caveat, ColumnMapping
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

VOTES = "votes"
ROLES = (*COLUMNS.required, *COLUMNS.optional, VOTES)
# The value that each column of depth has in a flat image. ImageJ counts from 1.
_FLAT = {"z": 0, "t": 0, "depth": 0, "plane": 0, "slice": 1, "frame": 1, "ch": 1}
_ROW_NUMBERS = ("index", "id", "unnamed: 0", "__index_level_0__", "file", "line")
_AGAINST = ("0", "0.0", "no", "false")
_FOR = ("1", "1.0", "yes", "true", "x")
_CHOOSE = "Under “Columns”, say which is which."


def wanted_columns(source: Source) -> Columns:
    """The names by which the header is known. A number is no name, as any row could hold it."""
    named = {role: header_key(str(name)) for role, name in source.options.columns.items()}
    required = [named.get(axis, axis) for axis in "xy"]
    optional = [named.get(role, role) for role in COLUMNS.optional]
    return Columns(() if any(map(str.isdecimal, required)) else required, optional)


def open_text(source: Source) -> Table:
    return open_delimited(source.path, wanted_columns(source), source.progress)


def read_text(source: Source) -> Annotations:
    return read(source, open_text(source))


def mapping_for(source: Source, head: Head) -> ColumnMapping:
    """What the user says now, or else said of an earlier table with the same header."""
    options, header = source.options, [header_key(name) for name in head.names]
    if head.has_header and not options.columns:
        for earlier in options.remembered:
            if list(earlier.header) == header:
                return earlier._replace(units=options.units or earlier.units)
    return ColumnMapping(header, options.columns, options.units)


def read(source: Source, table: Table) -> Annotations:
    head, mapping = table.head, mapping_for(source, table.head)
    if mapping.columns and not source.options.columns:
        units = f", in {mapping.units}" if mapping.units else ""
        said = ", ".join(f"{role} from {listed(_list(n))}" for role, n in mapping.columns.items())
        source.notices.append(f"The columns were read as in an earlier import: {said}{units}.")
    positions, voters = _positions(source, head, mapping)
    points = table.read(positions | voters, replace(COLUMNS, unknown="?" if voters else ""))
    for name in _FLAT.keys() & positions.keys():
        depths = pd.to_numeric(points.pop(name).astype(object).fillna(_FLAT[name]), errors="coerce")
        off_plane = int((~depths.isin([0, _FLAT[name]]) & points["x"].notna()).sum())
        source.counts[DEPTH_DROPPED] = max(source.counts[DEPTH_DROPPED], off_plane)
    if "class" not in points:
        points["class"] = constant(None, len(points))
    if voters:
        raters = {key: tidy(head.names[position]) for key, position in voters.items()}
        points = _votes_as_rows(source, points, raters)
    result = points_table.checked(points, source)
    if unit_um := UNITS_UM[mapping.units or "px"]:
        _to_pixels(source, result.points, unit_um)
    if head.has_header and source.options.columns:
        result.mappings.append(mapping)
    return result


def _list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _positions(source: Source, head: Head, mapping: ColumnMapping) -> tuple[Positions, Positions]:
    """Where each role is, and each column of votes. All else is noted as unused."""
    chosen: Positions = {}
    for role, names in mapping.columns.items():
        for name in _list(names):
            for position in _named(source, head, name, several=role == VOTES):
                key = f"{VOTES} {position}" if role == VOTES else role
                if chosen.get(key) != position and position in chosen.values():
                    raise ConcordError(f"The column '{name}' was named for two things. Name one.")
                chosen[key] = position
    voters = {key: chosen.pop(key) for key in list(chosen) if key.startswith(VOTES)}
    taken = {*chosen.values(), *voters.values()}
    free = [
        "" if position in taken or header_key(name) in chosen else name
        for position, name in enumerate(head.names)
    ]
    own = Columns((), (*COLUMNS.required, *COLUMNS.optional, *_FLAT))
    positions = chosen | own.positions(free, source.path)
    if "image" not in positions and "slide" not in chosen and not source.given("image"):
        positions.pop("slide", None)  # it is then more likely the image
    if voters and "rater" in positions:
        raise ConcordError(f"{source.path} cannot have both a column of raters and their votes.")
    taken |= {*positions.values()}
    _check_roles(source, head, positions, taken, mapping)
    source.leave_unused(
        name if head.has_header else f"column {name}"
        for position, name in enumerate(head.names)
        if position not in taken and header_key(name) not in _ROW_NUMBERS
    )
    return dict(sorted(positions.items(), key=lambda item: item[1])), voters


def _named(source: Source, head: Head, name: str, several: bool) -> list[int]:
    """The columns with this name, or with this number, or that fit this wildcard."""
    keys, key = [header_key(each) for each in head.names], header_key(name)
    found = [position for position, each in enumerate(keys) if each == key]
    if not found and key.isdecimal() and 1 <= int(key[:9]) <= len(keys):
        found = [int(key) - 1]
    if not found and several and key.count("*") in (1, 2):
        wildcard = re.compile(".*".join(map(re.escape, key.split("*"))))
        found = [position for position, each in enumerate(keys) if wildcard.fullmatch(each)]
    if not found:
        raise ConcordError(f"{source.path} has no column '{name}'.", _contents(head))
    if len(found) > 1 and not several:
        raise ConcordError(f"{source.path} has two columns named '{name}'. Give one's number.")
    return found


def _contents(head: Head) -> str:
    if head.has_header:
        names = listed((name[:40] for name in head.names if name.strip()), most=20)
        return f"Its header has {names or 'no names'}."
    return f"It has no header, and its first row is {listed(c[:40] for c in head.rows[0])}."


def _check_roles(
    source: Source, head: Head, positions: Positions, taken: set[int], mapping: ColumnMapping
) -> None:
    free = ["" if position in taken else name for position, name in enumerate(head.names)]
    guesses = guessed_columns(replace(head, names=free))
    guesses = {role: name for role, name in guesses.items() if role not in positions}
    if missing := [axis for axis in "xy" if axis not in positions]:
        asked = dict.fromkeys(missing, "NAME" if head.has_header else "NUMBER") | guesses
        units = stated_units(asked[missing[0]])
        flags = _flags(asked) + (f" --units {units}" if units else "")
        if len(head.sheets) > 1 and not source.options.sheet:
            flags = f'--sheet "{head.sheet}" {flags}'
        unsaid = "It does not declare the units: add --units um or --units mm unless in pixels."
        raise ConcordError(
            f"{source.path} has no column {listed(missing)}.",
            _contents(head),
            "x runs across the image, and y down.",
            Remedy(f"Say which is which, as in: {flags}", _CHOOSE, "columns"),
            Remedy("" if units else f"\n{unsaid}", ""),
        )
    if "class" in guesses and not source.options.cell_class:
        flag = _flags({"class": guesses["class"]})
        raise ConcordError(
            f"{source.path} has no column 'class', but '{guesses['class']}' may hold the classes.",
            Remedy(
                f"If so, give {flag}; if not, name the one class with --class.",
                f"{_CHOOSE} If none holds the class, fill in “Class” under “About the files”.",
                "columns",
            ),
        )
    if not mapping.units and (units := stated_units(name := head.names[positions["x"]])):
        raise ConcordError(
            f"{source.path} has x in '{name}', which does not seem to be in pixels.",
            Remedy(f"Give --units {units}, or --units px.", "Choose the “Units”.", "units"),
        )


def _flags(columns: Mapping[str, str]) -> str:
    return " ".join(
        f"--column {role}={name}" if name.isalnum() else f'--column {role}="{name}"'
        for role, name in columns.items()
    )


def _votes_as_rows(source: Source, cells: pd.DataFrame, raters: dict[str, str]) -> pd.DataFrame:
    """A vote is yes or no, or else a class. Whoever voted on an image has read it."""
    points_table.check_positions(cells, source.path, blanks_allowed=True)
    unplaced = cells["x"].isna()
    source.counts[Caveat("Rows of votes with no position were left out")] += int(unplaced.sum())
    votes = {key: renamed(cells.pop(key), lambda v: "" if v == "NA" else v) for key in raters}
    used = {
        vote.lower() for column in votes.values() for vote in column[~unplaced].dropna().unique()
    }
    others = sorted(used - {*_FOR, *_AGAINST})
    if used.intersection(_FOR) and not all(map(is_numeral, others)):
        raise ConcordError(
            f"{source.path} has votes of yes and no beside {listed(others, 3)}. "
            f"Check that each of {listed(raters.values())} holds one rater's votes."
        )
    if are_classes := bool(others):
        source.notices.append("The votes were read as classes, since they are not all yes or no.")
    if are_classes and cells["class"].notna().any():
        source.leave_unused(["class"])
    reading = [name for name in ("image", "patch", "round", "repeat") if name in cells]
    rows = []
    for key, vote in votes.items():
        own = cells.assign(rater=constant(raters[key], len(cells)))
        own["class"] = vote if are_classes else own["class"]
        source.counts[Caveat("Blank votes were taken as no mark")] += int(vote.isna().sum())
        own = own[vote.notna()]
        against = renamed(vote.dropna(), str.lower).isin(_AGAINST) | own["x"].isna()
        own.loc[against, ["x", "y", "class"]] = np.nan
        # One row is left for a reading with no mark, and none for the other votes against.
        ordered = own.iloc[np.argsort(against.to_numpy(), kind="stable")]
        rows.append(ordered[ordered["x"].notna() | ~ordered.duplicated(["rater", *reading])])
    table = stacked(rows)
    table["class"] = table["class"].cat.remove_unused_categories()
    return table


def _to_pixels(source: Source, points: pd.DataFrame, unit_um: float) -> None:
    """Lengths are measured from the image's corner, as QuPath and ImageJ do."""
    axes, xy = Axes(first_centre=0.5, unit_um=unit_um), points[["x", "y"]].to_numpy(copy=True)
    stated = points["mpp"].to_numpy() if "mpp" in points else np.full(len(points), np.nan)
    for image, rows in points.groupby("image", observed=True).indices.items():
        info = source.options.info(str(image))
        if info.mpp_x is None:
            mpp = np.fmax.reduce(stated[rows])
            info = info._replace(mpp_x=mpp, mpp_y=mpp)
        xy[rows] = axes.to_pixels(xy[rows], info, source.path)
    points[["x", "y"]] = xy
    points_table.check_positions(points, source.path, blanks_allowed=True)
