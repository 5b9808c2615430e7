"""What became of raters and classes that were merged away. Files in the field still name them."""

from collections.abc import Iterable

from napari_concord.model.events import MergeClasses, MergeRaters
from napari_concord.store.events import entries
from napari_concord.store.records import Records


def current_rater_ids(study: Records) -> dict[int, int]:
    """Every id that a rater has or had → the id now."""
    with study.connection():
        merges = [entry.event for entry in entries(study, MergeRaters)]
        return _followed((each.id for each in study.raters()), merges)


def current_class_ids(study: Records) -> dict[int, int]:
    """Every id that a class has or had → the id now."""
    with study.connection():
        merges = [entry.event for entry in entries(study, MergeClasses)]
        return _followed((each.id for each in study.classes()), merges)


def _followed(
    ids: Iterable[int], newest_first: Iterable[MergeRaters | MergeClasses]
) -> dict[int, int]:
    now = {id_: id_ for id_ in ids}
    for merge in newest_first:
        if merge.into in now:
            now[merge.id] = now[merge.into]
    return now
