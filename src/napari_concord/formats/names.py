"""One spelling for each rater and class."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import pandas as pd

from napari_concord.formats.columns import renamed, tidy
from napari_concord.model.names import folded
from napari_concord.model.words import listed


def spellings(names: Iterable[str]) -> list[list[str]]:
    """The groups of names that share a key, each in the order given."""
    groups = defaultdict(list)
    for name in names:
        groups[folded(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def unified(column: pd.Series, notices: list[str]) -> pd.Series:
    """Give names that differ only in case or spacing their commonest spelling."""
    if not spellings(column.cat.categories):
        return column
    commonest, counts = {}, column.value_counts().to_dict()
    for kept, *others in spellings(sorted(counts, key=lambda name: (-counts[name], name))):
        commonest.update(dict.fromkeys(others, kept))
        notices.append(f"The {column.name} {listed(others)} was read as '{kept}'.")
    return renamed(column, lambda name: commonest.get(name, name))


def mapped(classes: pd.Series, class_map: Mapping[str, str], notices: list[str]) -> pd.Series:
    """Rename classes as the user asked, in any case."""
    if not class_map:
        return classes
    present = set(map(folded, classes.cat.categories))
    if unused := [name for name in class_map if folded(name) not in present]:
        notices.append(f"No point has the class {listed(unused)}, so it was not mapped.")
    targets = {folded(old): tidy(new) for old, new in class_map.items()}
    return renamed(classes, lambda name: targets.get(folded(name)) or name)
